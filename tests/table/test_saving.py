"""A game outlives the server."""

import json

import pytest
from controllers import ACES, ask, new_controller, settled

from patience_agents import RecordedGame, play, pysol_deck
from patience_agents.practice.server import PageServer


def left_after_a_deal(folder, game="AcesUp-v0", **start):
    controller = new_controller(game, saves_in=folder, **start or {"deal": 1})
    ask(controller, "move", move="deal")
    controller.close()
    return controller


def offered(folder):
    """Return what each of as many tables as it takes is offered, when all are open at once."""
    tables = [new_controller("AcesUp-v0", saves_in=folder) for _ in folder.glob("*.json")]
    for table in tables:
        table.close()
    return sorted((table.state["offer"]["source"], table.state["offer"]["played"]) for table in tables)


@pytest.mark.parametrize("start", [{"deal": 2**62}, {"deck": pysol_deck(1)}, {"position": ACES}], ids=list)
def test_starting_again_offers_to_go_on(tmp_path, start):
    left = left_after_a_deal(tmp_path, **start).table
    (path,) = tmp_path.glob("*.json")
    assert json.loads(path.read_text())["format"] == 1
    assert RecordedGame.load(path).moments == left.recording().moments

    controller = new_controller("AcesUp-v0", saves_in=tmp_path)
    assert ask(controller, "new")["offer"] == {"source": left.current.source, "played": 1}
    assert ask(controller, "resume")["offer"] is None
    assert (controller.table.env.position, controller.table.played) == (left.env.position, ["deal"])


def test_the_command_saves_in_the_folder_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATIENCE_SAVED_GAMES", str(tmp_path / "new"))
    monkeypatch.setattr("webbrowser.open", len)
    monkeypatch.setattr(PageServer, "serve_forever", lambda server: ask(server.controller, "move", move="deal"))
    play("Klondike-v0", deal=5, browser=True)
    saved = RecordedGame.load(tmp_path / "new" / "Klondike-v0,shortcuts=false.json")
    assert saved == RecordedGame("Klondike-v0", {"deal": 5}, ["deal"], {"shortcuts": False})
    assert new_controller("Klondike-v0", saves_in=tmp_path / "new").state["offer"]["source"] == "deal 5"


def test_the_game_that_was_chosen_on_the_page_is_offered_too(tmp_path):
    left = left_after_a_deal(tmp_path, "Golf-v0").table
    controller = new_controller("AcesUp-v0", saves_in=tmp_path)
    assert controller.state["game_left"] == "Golf-v0"
    ask(controller, "game", name="Golf-v0", resumes=True)
    assert settled(controller)["game_left"] is None
    assert controller.table.env.position == left.env.position


def test_a_lesson_a_review_or_other_options_leave_it_alone(tmp_path):
    left_after_a_deal(tmp_path)
    left_after_a_deal(tmp_path, lesson=4)
    left_after_a_deal(tmp_path, options={"lone_moves": False}, deal=2)
    reviewing = new_controller(RecordedGame("AcesUp-v0", {"deal": 3}, ["deal"] * 2), saves_in=tmp_path)
    ask(reviewing, "jump", number=1)
    reviewing.close()
    assert new_controller("AcesUp-v0", saves_in=tmp_path).state["offer"]["source"] == "deal 1"


def test_two_tables_on_one_game_each_keep_their_own(tmp_path):
    first = new_controller("AcesUp-v0", deal=1, saves_in=tmp_path)
    ask(first, "move", move="deal")
    second = new_controller("AcesUp-v0", deal=2, saves_in=tmp_path)
    other_game = new_controller("Golf-v0", saves_in=tmp_path)
    assert (second.state["offer"], other_game.state["game_left"]) == (None, None)
    for controller in (second, first):
        ask(controller, "move", move="deal")
        controller.close()
    ask(first, "new")  # A table that has closed no longer touches its file.
    assert offered(tmp_path) == [("deal 1", 2), ("deal 2", 1)]


def test_playing_on_from_a_review_replaces_no_game(tmp_path):
    left_after_a_deal(tmp_path)
    reviewing = new_controller(RecordedGame("AcesUp-v0", {"deal": 3}, ["deal"]), saves_in=tmp_path)
    for _ in range(2):
        ask(reviewing, "move", move="deal")
    reviewing.close()
    assert offered(tmp_path) == [("deal 1", 1), ("deal 3", 2)]


def test_a_file_that_is_set_aside_replaces_no_earlier_one(tmp_path):
    left_after_a_deal(tmp_path)
    (path,) = tmp_path.glob("*.json")
    for text in ("first", "second"):
        path.write_text(text)
        left_after_a_deal(tmp_path)
    assert sorted(kept.read_text() for kept in tmp_path.glob("*.unread")) == ["first", "second"]


def test_a_finished_game_is_not_kept(tmp_path):
    controller = new_controller("AcesUp-v0", position=ACES, saves_in=tmp_path)
    while not controller.state["ending"]:
        ask(controller, "move", move=controller.table.legal[0])
    assert list(tmp_path.glob("*.json")) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "upgrade patience-gym"),
        ({"moves": ["1>2"]}, "do not allow all of its moves"),
        ({"moves": "deal"}, "not a recorded game: moves"),
        ({"start": {"deal": -1}}, "a deal is a whole number"),
        ({"start": {"deck": "AC"}}, "52"),
        ({"env": "this:AcesUp-v0"}, "not a recorded game: env"),
        ({"env": "Golf-v0", "env_options": {}}, "holds another game"),
    ],
)
def test_a_file_that_cannot_be_taken_up_is_explained_and_kept(tmp_path, change, cause):
    left_after_a_deal(tmp_path)
    (path,) = tmp_path.glob("*.json")
    text = json.dumps(json.loads(path.read_text()) | change)
    path.write_text(text)
    controller = new_controller("AcesUp-v0", saves_in=tmp_path)
    assert (controller.state["offer"], cause in controller.state["unsaved"]) == (None, True)
    ask(controller, "move", move="deal")
    assert path.with_suffix(".unread").read_text() == text


def test_play_goes_on_if_the_game_cannot_be_saved(tmp_path):
    (tmp_path / "file").touch()
    state = left_after_a_deal(tmp_path / "file" / "folder").state
    assert (state["played"], "not being saved" in state["unsaved"]) == (1, True)
