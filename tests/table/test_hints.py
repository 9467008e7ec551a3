"""Following hints, and a judge's review of its own games."""

import numpy as np
import pytest

from patience_agents import RecordedGame, compare, load_agent, review_game
from patience_agents.players.following import Follower
from patience_agents.practice.table import PracticeTable
from patience_gym import Position
from patience_gym.config import GameConfig

BEFORE_THE_DEAD_END = "AC>f 2C>f TS>JH 3C>f TD>cell 7D>cell 6H>cell 4C>f QH>KC 5H>6C 8D>9C 5C>f 5H>gap 6C>f"


def hint(table):
    return table.hinter.advise(table.current.start, table.played, table.adviser).move


def follow_hints(table, most=300):
    while not table.is_over and len(table.played) < most:
        table.play(hint(table))
    return table


@pytest.mark.parametrize(
    ("game", "deal", "adviser"),
    [("Klondike-v0", 50, None), ("Yukon-v0", 13, None), ("UpAndUpStock-v0", 1, "ppo-mlp")],
)
def test_following_the_hints_ends_the_game(game, deal, adviser):
    table = PracticeTable(game, {"deal": deal})
    table.adviser = adviser and load_agent(adviser, game)
    assert follow_hints(table).legal == ["end"]


def test_following_a_hinter_that_would_circle_ends_the_game():
    table = PracticeTable("AcesUp-v0", {"position": Position(["AC", "AD 2H", "AH AS", ""], "3C 4C 5C 6C")})
    table.adviser = lambda view: next((move for move in view.moves if move[-1].isdigit()), view.moves[0])
    assert follow_hints(table).legal == ["end"]


def test_the_hints_are_the_planners_own_game():
    own = compare({"planner": "planner"}, "Klondike-v0", [1]).game("planner", 1)
    assert follow_hints(PracticeTable("Klondike-v0", {"deal": 1})).played == list(own.moves)


def test_a_hint_is_the_same_after_an_undo_and_with_none_asked_before():
    followed = follow_hints(PracticeTable("Klondike-v0", {"deal": 50}), 30)
    line = list(followed.played)
    for count in range(29, 0, -4):
        followed.go_to(count)
        assert hint(followed) == line[count]
        followed.play(next(move for move in followed.legal if move != line[count]))
        if not followed.is_over:
            assert hint(followed) in followed.legal
        followed.go_to(count)
        assert hint(followed) == line[count]
        assert PracticeTable("Klondike-v0", {"deal": 50}).hinter.advise({"deal": 50}, line[:count]).move == line[count]


def test_a_persons_own_circling_does_not_use_up_the_advisers_moves():
    table = PracticeTable("FreeCell-v0", {"deal": 1}, {"cells": 3})
    table.adviser = load_agent("greedy", "FreeCell-v0", {"cells": 3})
    for move in [*BEFORE_THE_DEAD_END.split()[:3], "TS>cell"]:
        table.play(move)
    before = hint(table)
    for move in ["TS>JH", "TS>cell"] * 40:
        table.play(move)
    assert hint(table) == before != "resign"


def test_a_game_that_the_solver_wins_is_not_resigned():
    table = PracticeTable("FreeCell-v0", {"deal": 1}, {"cells": 3})
    for move in BEFORE_THE_DEAD_END.split():
        table.play(move)
    assert "No card is unseen, and the solver would go on" in table.respond("hint")
    assert follow_hints(table).is_won


def test_nor_is_one_in_which_a_card_can_still_be_turned_up():
    """4H can move only once 5S has come back from its foundation."""
    piles = ["<KD> 4H", "6H", "", "", "", "", "", "", "", "", "", "AS 2S 3S 4S 5S"]
    placed = {card.strip("<>") for pile in piles for card in pile.split()}
    rest = [rank + suit for rank in "A23456789TJQK" for suit in "CDHS" if rank + suit not in placed]
    piles[2] = f"<{'> <'.join(card for card in rest if card != '9C')}> 9C"
    table = PracticeTable("Klondike-v0", {"position": Position(piles)}, {"shortcuts": False})
    assert follow_hints(table, 2).played == ["5S>6H", "4H>5S"]


def test_an_agent_of_your_own_keeps_its_state_along_the_game_and_its_figures_get_it():
    class Counting:
        def predict(self, observations, state, action_masks):
            return action_masks.argmax(axis=1), 1 if state is None else state + 1

        def values(self, observations, state):
            return [state or 0]

        def probabilities(self, observations):
            return np.ones((len(observations), 18))

    game = RecordedGame("AcesUp-v0", {"deal": 0}, ["deal"] * 3)
    opinions = review_game(game, {"mine": Counting()}).opinions["mine"]
    assert [opinion.value for opinion in opinions] == [0, 1, 2, 3]
    assert all(opinion.probabilities for opinion in opinions)

    follower = Follower(Counting(), GameConfig.of("AcesUp-v0"))
    assert [follower.opinion({"deal": 0}, ["deal"] * count).value for count in (3, 3, 1, 2)] == [3, 3, 1, 2]


@pytest.mark.parametrize("avoid_loops", [True, False])
@pytest.mark.parametrize(
    ("judge", "game", "deals"),
    [
        ("planner", "AcesUp-v0", range(10)),
        ("planner", "Klondike-v0", [1, 7]),
        ("planner", "UpAndUpStock-v0", [0]),
        ("rollout", "Golf-v0", [0]),
        ("ppo", "Golf-v0", [0]),
    ],
)
def test_a_judge_finds_no_cost_in_its_own_moves(judge, game, deals, avoid_loops):
    result = compare({judge: judge}, game, deals, {"avoid_loops": avoid_loops})
    for deal in deals:
        played = result.game(judge, deal)
        review = review_game(played, {"judge": judge})
        assert [opinion.choice for opinion in review.opinions["judge"]] == [*played.moves, None]
        assert review.worst is None


def test_better_than_dealing_is_never_to_slide_a_lone_card():
    result = compare({"greedy": "greedy"}, "AcesUp-v0", 10)
    costly = []
    for deal in range(10):
        game = result.game("greedy", deal)
        turns = review_game(game, {"planner": "planner"}).turns
        costly += [(moment, turn) for moment, turn in zip(game.moments, turns, strict=False) if turn.cost]
    assert costly
    for moment, turn in costly:
        is_a_move_to_a_gap = turn.best[-1].isdigit()
        assert not is_a_move_to_a_gap or len(moment.position.piles[int(turn.best[0]) - 1]) > 1


def test_the_idle_moves_of_a_lost_game_cost_nothing():
    game = compare({"greedy": "greedy"}, "Klondike-v0", [2]).game("greedy", 2)
    review = review_game(game, {"planner": "planner"})
    lost_from = review.values.index(0)
    assert len(game.moves) - lost_from > 10
    assert not any(review.values[lost_from:])


def test_where_nothing_is_hidden_only_a_lower_final_score_costs_anything():
    """The planner's outcomes come in eighths."""
    game = compare({"greedy": "greedy"}, "UpAndUp-v0", [2]).game("greedy", 2)
    costs = review_game(game, {"planner": "planner"}).to_frame().cost
    assert costs.any()
    assert (8 * costs).tolist() == pytest.approx((8 * costs).round().tolist())
