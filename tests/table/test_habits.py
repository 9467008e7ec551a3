"""What a person who plays patience expects of a table."""

import re

import pytest
from controllers import ACES, ask, drop, laid_out, named, new_controller, settled

from patience_agents import RecordedGame, load_agent, review_game, rules
from patience_agents.practice.guides import rule_blocks
from patience_agents.practice.lessons import GOAL, LESSONS
from patience_agents.practice.table import PracticeTable, by_hand
from patience_gym import Position, register
from patience_gym.cards import NAMES
from patience_gym.config import GameConfig
from patience_gym.games import AcesUp

NOTATION = r"[\w♣♦♥♠][>+]\w|A23456789TJQK|`end`|\b[2-9TJQKA][CDHS]\b|\w_\w"


def klondike(*piles, waste="", stock="", built=("", "", "", ""), seen=None):
    """Every card that is not named lies face down under the first pile."""
    named = " ".join([*piles, waste, stock, *built]).split()
    hidden = [f"<{name}>" for name in NAMES if name not in named]
    piles = [" ".join([*hidden, piles[0]]), *piles[1:], *[""] * (7 - len(piles))]
    return Position([*piles, waste, *built], stock, seen=len(stock.split()) if seen is None else seen)


def up_to(rank):
    """Return foundations that are built up to a rank."""
    ranks = "A23456789TJQK".partition(rank)[0] + rank
    return [" ".join(one + suit for one in ranks) for suit in "CDHS"]


def test_klondike_is_dealt_by_hand_with_three_cards_fanned():
    controller = new_controller("Klondike-v0", deal=11)
    state = ask(controller, "move", move="deal")
    layout = laid_out(state)
    waste = [card for card in layout["cards"] if card.place == 7]
    assert [card.name for card in waste] == list(controller.table.env.position.piles[7][-4:])
    assert waste[0].x == waste[1].x < waste[2].x < waste[3].x
    assert waste[3].x + layout["card_size"][0] < min(slot.x for slot in layout["slots"] if slot.group == "foundation")
    assert {"planner", "ppo"} <= set(state["agents"])

    assert (state["shows_seen"], layout["known"]) == (False, [])
    shown = ask(controller, "seen", shown=True)
    assert [card.name for card in laid_out(shown)["known"]] == list(controller.table.env.position.piles[7])


def test_shortcuts_are_kept_if_they_are_asked_for_or_an_agent_was_made_for_them():
    own = load_agent("greedy", "Klondike-v0")
    for arguments in ({"options": {"shortcuts": True}}, {"agents": {"mine": own}}, {"hints": own}):
        state = settled(new_controller("Klondike-v0", deal=11, **arguments))
        assert (state["shows_seen"], len(laid_out(state)["known"])) == (None, 24)


def test_a_hint_says_what_the_planner_is_dealing_for():
    table = PracticeTable(by_hand(GameConfig.of("Klondike-v0")), {"deal": 11})
    reasons = []
    for _ in range(20):
        move, reason = table.hinter.advise(table.current.start, table.played)
        reasons.append(reason)
        table.play(move)
    assert "looks through the whole stock first" in reasons[0]
    assert any(re.search(r"deals until it can play \w+[♣♦♥♠] to", reason) for reason in reasons)


@pytest.mark.parametrize(
    ("game", "position"),
    [
        ("Klondike-v0", klondike("KC QH", "KD", waste="QS QC KH", stock="QD KS", built=up_to("J"))),
        ("AcesUp-v0", Position(["AC", "AD 9H 4H", "AH", "AS"])),
    ],
)
def test_a_game_that_is_as_good_as_won_finishes_itself(game, position):
    controller = new_controller(game, position=position)
    assert controller.state["played"] == 0
    while controller.state["can_finish"]:
        ask(controller, "finish")
    assert controller.state["ending"]["won"]


@pytest.mark.parametrize(
    ("game", "position"),
    [
        ("Klondike-v0", klondike("KC", "KD", "KH", built=up_to("Q"))),  # KS is face down.
        ("Klondike-v0", klondike("KC", "KD", "KH", stock="KS", built=up_to("Q"), seen=0)),
        ("Klondike-v0", klondike("QC KC", "KD QD", "KH QH", "KS QS", built=up_to("J"))),  # It needs a choice.
        ("AcesUp-v0", Position(["4H AC", "AD 9H", "AH", "AS"])),
    ],
)
def test_no_other_game_offers_to(game, position):
    controller = new_controller(game, position=position)
    assert not controller.state["can_finish"]
    assert ask(controller, "finish")["played"] == 0


def test_one_click_plays_a_card_with_only_one_sensible_move():
    position = klondike("8S 7H", "8C", "2S", "AD", "3C", "4D", "9D", waste="QH", built=("AC 2C", "", "", "AS"))
    controller = new_controller("Klondike-v0", position=position)
    # 7H already lies on an eight, 3C has two moves, QH has none, and an ace goes nowhere but up.
    clicks = {"AD": 9, "2S": 11, "8S": 6, "8C": 6}
    assert controller.state["board"]["clicks"] == {named(controller, name): place for name, place in clicks.items()}
    assert new_controller("AcesUp-v0", position=ACES).state["board"]["clicks"] == {"0:1": "discard", "1:1": "discard"}


@pytest.mark.parametrize("game", ["TriPeaks-v0", "Golf-v0", "Pyramid-v0"])
def test_in_the_clearing_games_that_is_every_move_but_a_pair(game):
    controller = new_controller(game, deal=3)
    clicked = 0
    while not controller.state["ending"]:
        board = controller.state["board"]
        single = [move for move in board["moves"] if ">" in move["name"]]
        paired = {card for move in board["moves"] if "+" in move["name"] for card in move["routes"]}
        assert {named(controller, move["name"][:2]) for move in single} <= board["clicks"].keys()
        assert not paired & board["clicks"].keys()
        if single:
            card = named(controller, single[0]["name"][:2])
            ask(controller, "drop", card=card, place=board["clicks"][card])
            assert controller.table.played[-1] == single[0]["name"]
            clicked += 1
        else:
            ask(controller, "move", move=board["moves"][0]["name"])
    assert clicked > 1


def test_a_card_leaves_a_foundation_only_if_it_is_put_somewhere():
    controller = new_controller("Klondike-v0", position=klondike("3H", built=("AC 2C", "", "", "")))
    assert named(controller, "2C") not in controller.state["board"]["clicks"]
    assert drop(controller, "2C", None)["played"] == 0
    assert drop(controller, "2C", 0)["played"] == 1


def test_the_rule_sheet_is_in_cards_and_words(env_id):
    sheet = " ".join(rule_blocks(by_hand(GameConfig.of(env_id))))
    assert len(sheet) > 300
    assert not re.search(f"{NOTATION}|shortcuts", sheet)


@pytest.mark.parametrize("hints", [None, "rollout"])
def test_hints_and_refusals_are_in_cards_and_words(hints):
    controller = new_controller("AcesUp-v0", hints=hints, options={"lone_moves": True}, position=ACES)
    ask(controller, "hint")
    reason = settled(controller)["hint"]["reason"]
    assert re.search("would go on: |“", reason)
    strict = new_controller("AcesUp-v0", options={"lone_moves": False}, position=ACES)
    refusal = drop(strict, "AH", 3)["message"]["text"]
    assert "Without lone moves" in refusal
    assert not re.search(NOTATION, reason + refusal)


def test_a_variants_sheet_has_the_rules_that_it_changed():
    @register
    class Undocumented(AcesUp):
        id = "Undocumented-v0"

        def can_shift(self, table, source, target):
            """Nothing moves to a gap."""
            return False

    sheet = rules("Undocumented-v0")
    assert "Where it differs from Aces Up:\n- Nothing moves to a gap.\n\n" in sheet
    assert "- Nothing moves to a gap." in rule_blocks(GameConfig.of("Undocumented-v0"))
    assert "differs" not in rules("AcesUp-v0")


def test_another_game_can_be_chosen_and_the_first_is_kept():
    controller = new_controller("AcesUp-v0", {"mine": lambda view: view.moves[0]}, position=ACES)
    ask(controller, "move", move="1>x")
    ask(controller, "game", name="Klondike-v0")
    state = settled(controller)
    assert (state["title"], state["shows_seen"], "mine" in state["agents"]) == ("Klondike", False, False)
    assert ask(controller, "move", move="deal")["played"] == 1
    assert "Unknown game" in ask(controller, "game", name="this:Game-v0")["message"]["text"]
    ask(controller, "game", name="AcesUp-v0")
    assert (controller.table.played, settled(controller)["opinions"][0]["choice"]) == (["1>x"], "2>x")


@pytest.mark.parametrize("number", LESSONS)
def test_a_lesson_states_the_goal_and_its_hints_teach_it(number):
    controller = new_controller("AcesUp-v0", hints=lambda view: view.moves[-1], lesson=number)
    assert controller.state["lesson"]["goal"] == controller.table.heading().splitlines()[1] == GOAL
    for _ in LESSONS[number].line:
        ask(controller, "move", move=ask(controller, "hint")["hint"]["move"])
    assert controller.state["lesson"]["moral"]


@pytest.mark.parametrize("moves", ["3>4 2>x", "2>4 3>x 4>x"])
def test_the_third_lesson_is_learned_by_either_way(moves):
    table = PracticeTable("AcesUp-v0", {"lesson": 3})
    assert table.respond("hint").startswith("Hint: 3>4.")
    *_, last = map(table.respond, moves.split())
    assert "Lesson complete. A gap is for uncovering cards" in last


def test_a_page_lists_no_disagreement_between_moves_that_are_as_good():
    class Indifferent:
        def predict(self, observations, action_masks):
            return action_masks.argmax(axis=1), None

        def action_values(self, observations):
            return [[0.5001] + [0.5] * 17]

    game = RecordedGame("AcesUp-v0", {"position": ACES}, ["1>x"])
    review = review_game(game, {"judge": Indifferent(), "last": lambda view: view.moves[-1]})
    assert (len(review.disagreements), review.as_json()["disagreements"]) == (2, [])


def test_a_failed_review_says_so_in_place_of_its_result():
    def fails_at_the_start(view):
        assert "1>x" not in view.moves, "no idea"
        return view.moves[0]

    controller = new_controller("AcesUp-v0", {"mine": fails_at_the_start}, position=ACES)
    ask(controller, "move", move="1>x")
    ask(controller, "review")
    state = settled(controller)
    assert state["review"]["failure"].startswith("The review failed: AssertionError: no idea")
    assert (state["review"]["figures"], state["notices"]) == (None, [])
    ask(controller, "choose", agents=["planner"])
    review = settled(controller)["review"]
    assert (review["failure"], review["figures"]["judge"]) == (None, "planner")
