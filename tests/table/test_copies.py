"""Spider and Forty Thieves, whose cards have copies: in pictures, at the table and in replies."""

import json
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from controllers import SPIDER, ask, laid_out, new_controller, settled, spider

from helpers import play, with_unseen_reversed
from patience_agents import RecordedGame, pysol_deck, rules
from patience_agents.practice.table import PracticeTable
from patience_agents.reports.board import Board
from patience_agents.reports.replay import _boards
from patience_gym import GAMES, Position
from patience_gym.cards import RANKS
from patience_gym.engine.render import slot_scene
from patience_gym.rendering.picture import draw
from patience_gym.rendering.shapes import Label
from patience_gym.wrappers import TextGame

THIEVES = "forty_thieves:FortyThieves-v0"
HEARTS = " ".join(f"{rank}H" for rank in RANKS[:0:-1])  # from the king to the two

# Piles 1 and 2 each have a 7H for the 8C, and so has pile 5, where it is not in a run.
RUNS = spider("<KC> 9C 7H 6H 5H", "<QC> 7H", "8C", "6C", "7H 2C", "", "9H", "", "8H 7C 6C")


def thieves(*piles, waste, built=()):
    """The cards that are not named are the stock."""
    places = [*piles, *[""] * (10 - len(piles)), waste, *built, *[""] * (8 - len(built))]
    rest = Counter(GAMES["Spider-v0"].pack.names) - Counter(" ".join(places).split())
    return Position(places, list(rest.elements()))


WASTE = thieves("3H", "2D 9S", "KD AS", "5C 2H", waste="AS 4C 2H", built=("AH", "AH"))
STARTS = {SPIDER: RUNS, THIEVES: WASTE}


def after(game, position, *moves):
    env = gym.make(game, render_mode="ansi", observation="compact", avoid_loops=False, on_illegal="raise")
    env.reset(options={"position": position})
    for move in moves:
        play(env, move)
    return env


@pytest.mark.parametrize(
    ("game", "position", "move", "marked"),
    [
        (SPIDER, RUNS, "1>3", {(2, 1), (2, 2), (2, 3)}),
        (SPIDER, RUNS, "9>gap:2", {(5, 0), (5, 1)}),
        (SPIDER, spider(HEARTS, "KC AH"), "2>1", {("suit 5", 0)}),
        (THIEVES, WASTE, "w>1", {(0, 1)}),
        (THIEVES, WASTE, "4>f", {(11, 1)}),
        (THIEVES, WASTE, "deal", {(10, 3)}),
    ],
)
def test_the_last_move_marks_its_own_cards_and_not_their_copies(game, position, move, marked):
    env = after(game, position, move)
    assert slot_scene(env.unwrapped.engine, 0).arrived == marked
    assert env.render().count("*") == len(marked)
    assert _boards(RecordedGame(game, {"position": position}, [move]))[-1].scene.arrived == marked


def test_a_deal_that_completes_a_suit_marks_that_and_the_other_piles():
    position = spider(HEARTS, *["KC", "QC"] * 2, *["JC", "TC"] * 2, stock="AH 2C 2C 2C 3C 3C 3C 4C 4C 4C")
    env = after(SPIDER, position, "deal")
    assert env.render().splitlines()[0] == "removed suits: . . . . KH* . . ."
    assert env.render().count("*") == 10


def test_removed_suits_show_and_other_missing_cards_are_counted():
    lines = after(SPIDER, Position([HEARTS, "KC", *[""] * 8])).render().splitlines()
    assert lines[0] == "removed suits: KC KC KC . KH KH KH ."
    assert "discarded 13" in lines[-1]


def test_every_rank_of_a_very_tall_pile_shows_in_a_frame():
    def frame(height):
        names = [f"{rank}{suit}" for suit in "CHCH" for rank in RANKS][:height]
        return draw(slot_scene(after(SPIDER, spider(" ".join(names))).unwrapped.engine, 0), fixed_size=True)

    short, tall = frame(1), frame(45)
    assert short[:2] == tall[:2]
    ranks = [shape for shape in tall.shapes if isinstance(shape, Label) and shape.x == 21]
    assert len(ranks) == 45
    assert min(label.size for label in ranks) >= 9
    assert (np.diff([label.y for label in ranks]) > [label.size for label in ranks[:-1]]).all()


def test_a_long_waste_takes_two_rows_of_a_frame_of_the_same_size():
    frames = [draw(slot_scene(after(THIEVES, WASTE, *["deal"] * n).unwrapped.engine, 0), True) for n in (0, 61)]
    assert frames[0][:2] == frames[1][:2]
    assert min(shape.width for shape in frames[1].shapes if hasattr(shape, "width")) >= 15


@pytest.mark.parametrize("game", STARTS)
def test_a_page_is_sent_nothing_that_depends_on_the_unseen_cards_or_on_which_copy_is_which(game):
    controller = new_controller(game, deal=4)
    ask(controller, "seen", shown=True)
    for _ in range(12):
        ask(controller, "move", move=controller.table.legal[0])
    position = with_unseen_reversed(controller.table.env)
    assert position != controller.table.env.position
    twin = Board(controller.table.config, position)
    legal = list(map(twin.action, controller.table.legal))
    drawn = [board.as_json(legal, {}, True) | {"arrived": None} for board in (controller._board, twin)]
    assert json.dumps(drawn[0]) == json.dumps(drawn[1])


@pytest.mark.parametrize(
    ("game", "move", "reason"),
    [
        (SPIDER, "5>3", "7H cannot go on 8C. The cards on 7H do not move with it. Cards move together only if"),
        (SPIDER, "2>7", "7H cannot go on 9H. A card goes only on the next rank up."),
        (SPIDER, "1>2:1", "5H cannot go on 7H. A card goes only on the next rank up."),  # 1>2 takes two cards.
        (SPIDER, "9>3:3", "8H cannot go on 8C."),
        (SPIDER, "5>4", "No card that can leave pile 5 goes on 6C. A card goes only on the next rank up."),
        (SPIDER, "1>6", "Pile 6 is empty. To move to an empty pile, write 1>gap."),
        (SPIDER, "6>1", "Pile 6 is empty."),
        (SPIDER, "1>gap:4", "9C cannot go to an empty pile. The cards on 9C do not move with it."),
        (SPIDER, "1>gap:5", "A face-down card cannot move."),
        (SPIDER, "1>gap:0", "A move takes at least one card."),
        (SPIDER, "3>gap", "To move a whole pile to an empty one would change nothing."),
        (SPIDER, "3>gap:2", "Pile 3 has fewer than 2 cards."),
        (SPIDER, "11>gap", "There is no pile 11"),
        (SPIDER, "w>3", "This game has no waste."),
        (SPIDER, "1>f", "This game has no foundation."),
        (SPIDER, "resign", "You cannot resign while a move removes cards, deals, or shows a card."),
        (SPIDER, "7H on 8C", "That could mean 2>3 or 1>3. Type one of those."),
        (SPIDER, "KC>gap", "No KC is showing."),
        (SPIDER, "7C on 8H", "8H is covered."),
        (THIEVES, "waste to 3", "2H cannot go on AS. A card goes only on the next rank up, in the same suit."),
        (THIEVES, "2>1", "9S cannot go on 3H."),
        (THIEVES, "2>gap:2", "2D cannot go to an empty pile. 2D lies under 9S."),
        (THIEVES, "1>f", "3H cannot go to the foundation. A foundation starts with an ace."),
        (THIEVES, "4C>f", "4C lies under 2H."),
        (THIEVES, "resign", "while a move plays to a foundation, takes from the stock or waste, or shows a card."),
    ],
)
def test_a_refusal_names_the_rule(game, move, reason):
    table = PracticeTable(game, {"position": STARTS[game]})
    assert reason in table.respond(move)
    assert not table.played


def test_spider_says_why_it_does_not_deal_and_when_it_is_cut_off():
    table = PracticeTable(SPIDER, {"position": spider("KC", stock="AC AC AC 2C 2C 2C 3C 3C 3C 4C")})
    assert table.respond("deal") == "Every pile must have a card before a deal."
    assert "4,000 steps" in rules(SPIDER)
    table.take_up(table.new_game({"position": RUNS})._replace(line=("9>gap", "6>9") * 2000, played=3999))
    assert not table.is_over
    assert "Cut off after 4,000 moves" in table.respond("6>9")


def answer(game, reply):
    env = TextGame(gym.make(game))
    env.reset(options={"position": STARTS[game]})
    return env.step(reply)[0].splitlines()[0]


@pytest.mark.parametrize(
    ("game", "reply", "move"),
    [
        (SPIDER, "Move: 1 > gap : 3", "1>gap:3"),
        (SPIDER, "I will play 1>3:3 now.", "1>3"),
        (SPIDER, "8C on 9H", "3>7"),
        (SPIDER, "Put the 8♣ on pile 7.", "3>7"),
        (SPIDER, "Play the 8♣ on pile 3.", "3>7"),  # That is where it lies.
        (SPIDER, "I'll move the 7♥ from pile 1 onto the 8♣.", "1>3"),
        (SPIDER, "Move the run 7♥-6♥-5♥ (pile 1) to the empty pile.", "1>gap:3"),
        (SPIDER, "Move 7C 6C onto 8C.", "9>3"),
        (SPIDER, "Move the 6H to pile 8.", "1>gap:2"),
        (SPIDER, "Move the top two cards from pile 9 to an empty column.", "9>gap:2"),
        (SPIDER, "Move the 6C in pile 4 to the 7H.", "4>2"),
        (SPIDER, "Play the 5♥ on the 6♣ in pile 9.", "1>9"),
        (THIEVES, "I'll play w>1.", "w>1"),
        (THIEVES, "Waste to foundation", "w>f"),
        (THIEVES, "Move the top card of the waste to an empty pile.", "w>gap"),
        (THIEVES, "Play the 2♥ from the waste on the A♥.", "w>f"),
        (THIEVES, "Ace of spades to the foundation.", "3>f"),
    ],
)
def test_a_reply_that_fits_one_legal_move_plays_it(game, reply, move):
    assert answer(game, reply) == f"You played {move}."


@pytest.mark.parametrize(
    ("game", "reply", "reason"),
    [
        (SPIDER, "I'll put 7H on 8C.", "ambiguous: it could mean 2>3 or 1>3."),
        (SPIDER, "Move: 5H on 6C", "ambiguous: it could mean 1>4 or 1>9."),
        (SPIDER, "Move the 7H in pile 5 onto the 8C.", "The cards on 7H do not move with it."),
        (SPIDER, "Move the 5H to pile 2.", "5H cannot go on 7H."),  # 1>2 is legal, and moves other cards.
        (SPIDER, "Put the 8C on pile 4.", "8C cannot go on 6C."),  # Its one legal move is to pile 7.
        (SPIDER, "Move one card from pile 1 to pile 2.", "5H cannot go on 7H."),
        (SPIDER, "Move the top card of pile 1 to pile 2.", "5H cannot go on 7H."),
        (SPIDER, "Move the run from pile 1 to the empty pile.", "chooses no move"),  # 1>gap would move one card.
        (THIEVES, "2H on 3H", "ambiguous: it could mean 4>1 or w>1."),
    ],
)
def test_a_reply_that_fits_several_moves_or_none_gets_the_reason(game, reply, reason):
    assert reason in answer(game, reply)


def test_a_drop_moves_the_cards_that_were_dragged_or_none():
    controller = new_controller(SPIDER, position=RUNS)
    assert "5♥ cannot go on 7♥." in ask(controller, "drop", card="0:4", place=1)["message"]["text"]
    assert "by itself" in ask(controller, "drop", card="0:4", place="suit 1")["message"]["text"]
    state = ask(controller, "drop", card="1:1", place=2)
    assert state["message"]["text"] == "Last move: 7♥ (pile 2) to 8♣. Turned up: Q♣."
    assert state["board"]["arrived"] == ["1:0", "2:1"]


def test_a_run_stays_in_the_empty_pile_that_it_was_dropped_on():
    controller = new_controller(SPIDER, position=RUNS)
    (x,) = (slot.x for slot in laid_out(controller.state)["slots"] if slot.place == 7)
    layout = laid_out(ask(controller, "drop", card="0:3", place=7))
    assert controller.table.played == ["1>gap:2"]
    assert [card.name for card in layout["cards"] if card.x == x and card.place == 5] == ["6H", "5H"]


def test_clicks_prefer_a_cards_own_suit():
    controller = new_controller(SPIDER, position=spider("<KC> 6H", "7C", "7H", "9C 8H", "9H", "JH TH", "JC"))
    clicks = controller.state["board"]["clicks"]
    assert (clicks["3:1"], "5:1" in clicks, "0:1" in clicks) == (4, False, False)
    ask(controller, "drop", card="0:1", place=None)
    assert controller.table.played == ["1>3"]


def up_to(rank):
    return [" ".join(one + suit for one in RANKS[: RANKS.index(rank) + 1]) for suit in "CDHS" * 2]


@pytest.mark.parametrize(
    ("game", "position"),
    [
        (SPIDER, Position(["KH QH JH", "TH 9H 8H 7H 6H 5H", "4H 3H", "2H AH", *[""] * 6])),
        (THIEVES, thieves("KC KD KH", "KS KS", waste="KC KD KH", built=up_to("Q"))),
    ],
)
def test_a_game_that_is_as_good_as_won_finishes_itself(game, position):
    controller = new_controller(game, position=position)
    while controller.state["can_finish"]:
        ask(controller, "finish")
    assert controller.state["ending"]["won"]


def test_a_hint_says_that_a_move_takes_a_suit_off():
    controller = new_controller(SPIDER, hints=lambda view: view.moves[0], position=Position([HEARTS, "AH", *[""] * 8]))
    ask(controller, "hint")
    assert settled(controller)["hint"]["reason"].startswith("That takes cards off the table")


def test_a_game_from_a_deck_is_saved_and_taken_up(tmp_path):
    first = new_controller(SPIDER, deck=pysol_deck(24, SPIDER), saves_in=tmp_path)
    assert ask(first, "move", move="deal")["source"] == "your deck"
    first.close()
    second = new_controller(SPIDER, saves_in=tmp_path)
    ask(second, "resume")
    assert second.table.env.position == first.table.env.position
    ask(second, "deal", number="24", pysol=True)
    assert second.table.current.start == first.table.current.start
