"""The table for a page, with no browser."""

import json
import random
import re
import sys
import threading

import numpy as np
import pytest
from controllers import ACES, ask, drop, laid_out, new_controller, settled

from patience_agents import Player, compare, evaluate, load_agent, open_table, pysol_deck
from patience_agents.practice.controller import STALE
from patience_agents.reports.board import with_symbols
from patience_gym import Position
from patience_gym.cards import NAMES

# Between them, these have every kind of move and every sort of layout.
GAMES = [
    ("AcesUp-v0", {}),
    ("Fortunes-v0", {}),
    ("FiringSquad-v0", {}),
    ("UpAndUpStock-v0", {}),
    ("Klondike-v0", {}),
    ("Klondike-v0", {"shortcuts": True}),
    ("FreeCell-v0", {}),
    ("Yukon-v0", {}),
    ("TriPeaks-v0", {}),
    ("Pyramid-v0", {}),
    ("black_hole:BlackHole-v0", {}),
    ("Spider2Suits-v0", {}),
    ("forty_thieves:FortyThieves-v0", {}),
]


def wander(controller, moves, seed=0):
    """Yields at each position of a game of random moves."""
    choose = random.Random(seed).choice
    for _ in range(moves):
        yield controller.state
        if not (legal := [move["name"] for move in controller.state["board"]["moves"] if move["name"] != "resign"]):
            return
        ask(controller, "move", move=choose(legal))


@pytest.mark.parametrize(("game", "options"), GAMES)
def test_every_legal_move_has_a_gesture_that_makes_it(game, options):
    controller = new_controller(game, options=options, deal=2)
    tried = 0
    for state in wander(controller, 25):
        moves = state["board"]["moves"]
        assert [move["name"] for move in moves] == [name for name in controller.table.legal if name != "end"]
        for move in moves:
            assert move["routes"] or move["name"] in ("deal", "resign")  # These name no card.
            for card, places in move["routes"].items():
                tried += 1
                assert ask(controller, "drop", card=card, place=places[-1])["played"] == state["played"] + 1
                # The stock's card, dropped on the waste, makes a pair if it can.
                assert move["name"] in (controller.table.played[-1], "deal")
                ask(controller, "undo")
                if controller._board.in_words(controller._board.find(card).place) != "the foundation":
                    assert ask(controller, "drop", card=card, place=None)["played"] == state["played"] + 1
                    ask(controller, "undo")
    assert tried


@pytest.mark.parametrize(("game", "options"), GAMES)
def test_any_other_drop_is_refused_with_a_reason(game, options):
    controller = new_controller(game, options=options, deal=1)
    chance = random.Random(0)
    for state in wander(controller, 6):
        cards = [f"{card.place}:{card.height}" for card in laid_out(state)["cards"] if card.name]
        for _ in range(25):
            card = chance.choice(cards)
            slot = chance.choice(laid_out(state)["slots"])
            is_legal = any(slot.place in move["routes"].get(card, ()) for move in state["board"]["moves"])
            builds = any(">f" in move["name"] and card in move["routes"] for move in state["board"]["moves"])
            if is_legal or (slot.group == "foundation" and builds):
                continue
            after = ask(controller, "drop", card=card, place=slot.place)
            assert (after["version"], after["message"]["kind"]) == (state["version"], "problem")
            assert not re.search("Type |rules say why", after["message"]["text"])


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("AcesUp-v0", {}),
        ("UpAndUpStock-v0", {}),
        ("Klondike-v0", {}),
        ("Klondike-v0", {"shortcuts": True}),
        ("TriPeaks-v0", {}),
        ("Pyramid-v0", {}),
    ],
)
def test_no_unseen_card_is_in_the_state(game, options):
    controller = new_controller(game, "greedy", options=options, deal=4)
    ask(controller, "seen", shown=True)
    table = controller.table
    for _ in wander(controller, 8):
        ask(controller, "hint")
        text = json.dumps(
            settled(controller) | {"rules": None, "games": None}, ensure_ascii=False
        )  # Spider2Suits has a 2S
        position = table.env.position
        unseen = {card for pile, down in zip(position.piles, position.down, strict=False) for card in pile[:down]}
        unseen |= {*position.stock[max(position.seen, table.game.rules.STOCK_FACE_UP) :]}
        named = {card for card in NAMES if card in text or with_symbols(card) in text}
        assert unseen
        assert named
        assert not named & unseen


@pytest.mark.parametrize(
    ("position", "card", "place", "rule"),
    [
        (ACES, "2:0", "discard", "A♥ cannot be discarded. Another pile must show a higher card"),
        (ACES, "0:0", 3, "only a pile's top card moves"),
        (ACES, "0:1", 2, "4♥ cannot go on A♥. A card may move only to an empty pile."),
        (ACES, "0:1", "stock", "from a pile to the stock"),
        (ACES, "stock:2", 3, "not showing"),
        (ACES, "0:2", 3, "not showing"),
        (ACES, "0:1", 9, "no such place"),
        (Position(["AC 4H", "AD 9C", "AH 2S", "AS"], "2C 3C 4C 5C"), "1:1", None, "9♣ cannot be discarded"),
    ],
)
def test_a_refused_drop_names_its_rule(position, card, place, rule):
    assert (
        rule in ask(new_controller("AcesUp-v0", position=position), "drop", card=card, place=place)["message"]["text"]
    )


def test_a_person_gets_every_legal_move():
    controller = new_controller("AcesUp-v0", position=ACES)
    table = controller.table
    for move in ["3>4", "4>3"] * 20:
        assert move in [listed["name"] for listed in controller.state["board"]["moves"]]
        ask(controller, "move", move=move)
    assert len(table.played) == 40
    assert not any(moment.illegal for moment in table.recording().moments)


def test_a_card_stays_in_the_cell_that_it_was_dropped_in():
    def cells(state):
        """Return the card in each cell, from left to right."""
        cards = {card.place: card.name for card in laid_out(state)["cards"]}
        slots = sorted(laid_out(state)["slots"], key=lambda slot: slot.x)
        return [cards.get(slot.place) for slot in slots if slot.group == "cell"]

    controller = new_controller("FreeCell-v0", deal=1)
    first, second = (pile[-1] for pile in controller.table.env.position.piles[:2])
    drop(controller, first, 10)
    assert cells(drop(controller, second, 11)) == [None, None, first, second]
    assert cells(ask(controller, "undo")) == [None, None, first, None]
    assert cells(ask(controller, "redo")) == [None, None, first, second]
    ask(controller, "restart")
    assert cells(ask(controller, "move", move=f"{second}>cell")) == [second, None, None, None]


@pytest.mark.parametrize(
    "message",
    [
        None,
        b"\xff{",
        b"[" * 4000,
        {"type": "undo"},
        {"type": "undo", "version": "2"},
        {"type": "undo", "version": 2, "more": 1},
        {"type": "__init__", "version": 2},
        {"type": "review", "version": 2, "played_by": "greedy"},
        {"type": "move", "version": 2},
        {"type": "jump", "version": 2, "number": -1},
        {"type": "drop", "version": 2, "card": "0:1", "place": True},
        {"type": "choose", "version": 2, "agents": ["greedy"] * 3},
        {"type": "undo", "version": 1},
    ],
    ids=lambda message: str(message)[:50],
)
def test_a_stale_or_malformed_message_changes_nothing(message):
    controller = new_controller("AcesUp-v0", position=ACES)
    before = ask(controller, "move", move="1>x")
    answer = controller.receive(message)
    assert answer == STALE if message == {"type": "undo", "version": 1} else "malformed" in answer
    assert (controller.state is before, before["version"]) == (True, 2)


def test_a_page_cannot_load_an_agent_that_was_not_offered():
    state = ask(new_controller("AcesUp-v0"), "choose", agents=["this:s"])
    assert (state["chosen"], "Unknown agent" in state["message"]["text"], "this" in sys.modules) == ([], True, False)


def test_deals_by_number():
    controller = new_controller("Klondike-v0", deal=0)
    assert ask(controller, "deal", number=" 1,234 ", pysol=False)["source"] == "deal 1234"
    ask(controller, "deal", number="#00024", pysol=True)
    assert controller.table.current.start == {"deck": pysol_deck(24)}
    for number, pysol in (("-1", False), ("9" * 30, False), ("1.5", False), ("", True), ("ms", True)):
        assert ask(controller, "deal", number=number, pysol=pysol)["message"]["kind"] == "problem"
    assert controller.state["source"] == "PySolFC's deal #00024"


def test_play_goes_on_while_the_hint_waits():
    may_answer = threading.Event()

    def slow(view):
        may_answer.wait(60)
        return view.moves[0]

    controller = new_controller("AcesUp-v0", hints=slow, position=ACES)
    assert "compiling" in ask(controller, "hint")["notices"][0]
    assert ask(controller, "move", move="1>x")["played"] == 1
    may_answer.set()
    assert settled(controller)["hint"] is None  # it was for the position before
    ask(controller, "hint")
    assert settled(controller)["hint"]["move"] == controller.table.legal[0]


def test_opening_a_page_prepares_the_hints_and_shows_none():
    controller = new_controller("AcesUp-v0", position=ACES)
    assert "compiling" in ask(controller, "open")["notices"][0]
    assert settled(controller)["hint"] is None
    assert ask(controller, "hint")["notices"] == ["Finding a hint…"]


def test_a_row_of_piles_keeps_its_room_so_that_the_next_row_stays_still():
    def last_pile(state):
        return state["board"]["layouts"]["narrow"]["slots"][-1]

    piles = ["2C 9C 5D", "4D", "KC", "KD", "KH", "KS", "JC", "JD", "JH", "JS"]
    controller = new_controller("UpAndUp-v0", position=Position(piles))
    before = last_pile(controller.state)
    assert before.y > laid_out(controller.state)["slots"][-1].y  # On a phone, it is in a second row.
    assert last_pile(ask(controller, "move", move="1>2")) == before


@pytest.mark.parametrize(("game", "agent"), [("UpAndUpStock-v0", "ppo"), ("Klondike-v0", "planner")])
def test_an_agent_plays_as_it_does_in_evaluation(game, agent):
    controller = new_controller(game, agent, deal=3)
    ask(controller, "let", agent=agent, plays_on=False)
    assert settled(controller)["played"] == 1
    ask(controller, "let", agent=agent, plays_on=True)
    assert settled(controller)["ending"]
    moves = evaluate(agent, game, [3], controller.table.config.rule_options, keep_moves=True).moves[0]
    assert list(controller.table.current.line) == [controller.table.game.moves[move] for move in moves]


def test_a_persons_move_takes_over():
    controller = new_controller("AcesUp-v0", "greedy", deal=3)
    controller.coach.delay = 600
    settled(controller)
    assert ask(controller, "let", agent="greedy", plays_on=True)["player"] == "greedy"
    assert ask(controller, "move", move="deal")["player"] is None
    assert settled(controller)["played"] == 2


class Mine:
    value_unit = "points"

    def predict(self, observations, action_masks):
        return action_masks.argmax(axis=1), None

    def action_values(self, observations):
        return observations[:, :1] + np.arange(18)


def test_the_figures_are_the_agents_own():
    planner = load_agent("planner", "AcesUp-v0")
    moves = planner.game.moves
    mine = Player(Mine(), preprocess=lambda observations: observations * 0 + 100)
    ours, own = settled(new_controller("AcesUp-v0", {"ours": planner, "own": mine}, position=ACES))["opinions"]
    assert ours["action_values"] == {
        move: value for move, value in zip(moves, planner.action_values(ACES)[0], strict=True) if value == value
    }
    assert (ours["value"], ours["unit"]) == (planner.values(ACES)[0], "chance of winning")
    assert own["action_values"] == {move: 100 + moves.index(move) for move in ours["action_values"]}
    assert (own["probabilities"], own["value"], own["unit"], own["choice"]) == (None, None, "points", "1>x")


@pytest.mark.parametrize("algorithm", ["MaskablePPO", "DQN"])
def test_a_stable_baselines_model_shows_its_figures(algorithm):
    import gymnasium as gym
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN

    model = (DQN if algorithm == "DQN" else MaskablePPO)("MlpPolicy", gym.make("AcesUp-v0"), seed=0)
    (opinion,) = settled(new_controller("AcesUp-v0", model, position=ACES))["opinions"]
    if algorithm == "DQN":
        assert opinion["value"] == max(opinion["action_values"].values())
    else:
        assert sum(opinion["probabilities"].values()) == pytest.approx(1, abs=1e-5)
        assert max(opinion["probabilities"], key=opinion["probabilities"].get) == opinion["choice"]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (lambda view: 1 / 0, "ZeroDivisionError"),
        (lambda observation, mask: 2, "illegal move. A♥ cannot be discarded"),
        (type("Flat", (Mine,), {"values": lambda self, observations: [1, 2]})(), "shape (1,)"),
    ],
)
def test_an_agent_that_fails_says_why_and_the_table_goes_on(agent, cause):
    controller = new_controller("AcesUp-v0", {"bad": agent}, position=ACES)
    settled(controller)
    ask(controller, "let", agent="bad", plays_on=True)
    assert cause in settled(controller)["message"]["text"]
    assert ask(controller, "move", move="1>x")["played"] == 1


def test_a_review_survives_playing_on_from_its_worst_choice():
    result = compare({"random": "random", "planner": "planner"}, "AcesUp-v0", 1)
    game, agents = result.for_review(0, "random", "planner")
    controller = new_controller(game, agents, played_by="random")
    figures = settled(controller)["review"]["figures"]
    assert (figures["judge"], figures["compared"]) == ("planner", ["random", "planner"])
    assert ask(controller, "jump", number=figures["worst"])["review"]["at"] == figures["worst"]
    assert ask(controller, "move", move=figures["turns"][figures["worst"]]["best"])["review"]["at"] is None
    assert ask(controller, "jump", number=len(game.moves))["ending"]
    assert controller.table.env.position == game.moments[-1].position


def test_python_reads_and_sets_a_widgets_position():
    table = open_table("AcesUp-v0", deal=1, hints="greedy")
    table.position = ACES
    table.play("1>x")
    assert (table.position.piles[0], table.game.moves, table.state["played"]) == (("AC",), ["1>x"], 1)
    with pytest.raises(ValueError, match="has 4 piles"):
        table.position = Position(["AC"])
    with pytest.raises(ValueError, match="AC cannot be discarded"):
        table.play("1>x")
    assert table.game.moments[-1].position == table.position


def test_a_missing_extra_gets_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    monkeypatch.delitem(sys.modules, "patience_agents.practice.widget", raising=False)
    with pytest.raises(ImportError, match=re.escape("pip install 'patience-gym[table]'")):
        open_table("AcesUp-v0")
