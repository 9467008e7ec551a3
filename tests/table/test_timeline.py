"""A table never loses a game, and has one set of rules."""

import pytest
from controllers import ACES, ask, laid_out, new_controller, settled

from command_line import run_command
from patience_agents import open_table, pysol_deck
from patience_agents.practice.table import PracticeTable
from patience_gym import Rules, register
from patience_gym.rules import DISCARD


def play(controller, *moves):
    for move in moves:
        assert "kind" not in ask(controller, "move", move=move)["message"]


def on_the_table(controller):
    shown = {name: controller.state[name] for name in ("source", "played", "score", "lesson")}
    layout = laid_out(controller.state)
    return shown, layout["slots"], layout["cards"], controller.table.env.position, list(controller.table.current.line)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("new", {}),
        ("next", {}),
        ("restart", {}),
        ("lesson", {"number": 2}),
        ("deal", {"number": "7", "pysol": False}),
        ("deal", {"number": "7", "pysol": True}),
    ],
)
def test_undo_brings_back_the_game_that_was_left(kind, fields):
    controller = new_controller("AcesUp-v0", lesson=3)
    play(controller, "3>4", "2>x")
    left = on_the_table(controller)
    assert ask(controller, kind, **fields)["can_undo"]
    play(controller, controller.table.legal[0])
    other = on_the_table(controller)

    ask(controller, "undo")
    ask(controller, "undo")
    assert on_the_table(controller) == left
    ask(controller, "redo")
    ask(controller, "redo")
    assert on_the_table(controller) == other


def test_undo_goes_through_every_earlier_game_but_no_refused_one():
    controller = new_controller("FreeCell-v0", deal=1)
    ask(controller, "drop", card="0:6", place=11)
    left = on_the_table(controller)
    for number in ("2", "9" * 30, "3"):
        ask(controller, "deal", number=number, pysol=False)
    assert ask(controller, "undo")["source"] == "deal 2"
    ask(controller, "undo")
    assert on_the_table(controller) == left
    assert not ask(controller, "undo")["can_undo"]


def test_a_new_move_takes_the_place_of_what_redo_would_bring():
    controller = new_controller("AcesUp-v0", position=ACES)
    ask(controller, "new")
    assert ask(controller, "undo")["can_redo"]
    assert not ask(controller, "move", move="1>x")["can_redo"]


def taken_over():
    """A game of three moves is under review, and play has gone another way after the first."""
    controller = new_controller("AcesUp-v0", position=ACES)
    play(controller, "1>x", "deal", "2>x")
    reviewed = on_the_table(controller)
    ask(controller, "review")
    settled(controller)
    ask(controller, "jump", number=1)
    play(controller, "2>4", "deal")
    return controller, reviewed


def test_undo_brings_back_the_game_that_clicks_on_the_curve_left():
    controller, _ = taken_over()
    own = on_the_table(controller)
    for number in (2, 0, 3):
        assert ask(controller, "jump", number=number)["review"]["at"] == number
    assert ask(controller, "undo")["review"]["at"] is None
    assert on_the_table(controller) == own


def test_a_game_that_was_taken_over_outlives_its_review():
    controller, reviewed = taken_over()
    ask(controller, "close")
    for _ in range(3):
        ask(controller, "undo")
    assert on_the_table(controller) == reviewed


def test_undo_steps_back_through_a_review_and_closes_it_at_another_deal():
    controller = new_controller("AcesUp-v0", deal=1)
    controller.act(controller.begin, {"position": ACES})
    play(controller, "1>x", "deal", "2>x")
    ask(controller, "review")
    ask(controller, "jump", number=2)
    assert [ask(controller, "undo")["review"]["at"] for _ in range(2)] == [1, 0]
    state = ask(controller, "undo")
    assert (state["source"], state["review"]) == ("deal 1", None)
    settled(controller)


@pytest.mark.parametrize("command", ["next", "restart"])
def test_undo_brings_back_the_game_in_the_terminal(command):
    table = PracticeTable("AcesUp-v0", {"position": ACES})
    shown = table.respond("1>x")
    table.respond(command)
    assert table.respond("undo").endswith(shown)


@pytest.mark.parametrize(("game", "pile"), [("Klondike-v0", 7), ("FreeCell-v0", 1)])
def test_play_shows_the_layout_that_a_deck_makes(game, pile):
    deck = pysol_deck(1)
    output = run_command("play", game, "--deck", " ".join(deck), typed="quit\n").output
    table = new_controller(game, deck=deck).table
    assert table.env.position.piles[pile - 1][0] == deck[0]
    assert f"whose first card went to pile {pile}" in output
    assert table.env.render() in output


def define_game():
    """As a notebook's cell does, each time that it is run."""

    @register
    class Edited(Rules):
        id = "Edited-v0"
        piles = 3
        perfect_score = 3
        moves = (DISCARD,)
        barred_pile = 2

        def can_discard(self, table, pile):
            return pile != self.barred_pile

    return Edited


def test_a_table_keeps_its_rules_throughout_and_says_that_the_class_has_changed():
    define_game()
    widget = open_table("Edited-v0", deal=1, hints="random")
    controller = widget._controller
    widget.play("1>x")
    edited = define_game()
    assert ask(controller, "undo")["outdated"] is None
    assert widget.game.env.endswith("Edited-v0")

    edited.barred_pile = 0
    assert "has been edited" in ask(controller, "redo")["outdated"]
    with pytest.raises(ValueError, match="rules that this table was opened with"):
        widget.play("3>x")
    assert widget.game.moments[-1].position == widget.position
    assert controller.table.recording().moments[-1].position == widget.position
    ask(controller, "undo")
    ask(controller, "choose", agents=["random"])
    assert set(settled(controller)["opinions"][0]["probabilities"]) == {"1>x", "2>x"}
