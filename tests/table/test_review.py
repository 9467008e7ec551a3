from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from patience_agents import RecordedGame, Replay, compare, review_game
from patience_agents.reports.board import Board
from patience_gym import Position, Simulator

START = Position(["AC 4H", "AD 9H", "AH", ""], "AS 2C 3C 4C")


class Scripted:
    """Values each move by the score that it leaves, and a deal a little more."""

    simulator = Simulator("AcesUp-v0")

    def predict(self, observations, action_masks):
        return np.nanargmax(self.action_values(observations), axis=1), None

    def action_values(self, observations):
        after = self.simulator.afterstates(observations)
        values = np.full((len(observations), 18), np.nan)
        scores = self.simulator.from_observations(observations, 0).scores
        values[after.rows, after.actions] = scores[after.rows] + after.rewards + 0.25 * (after.draws > 0)
        return values


def last_move(view):
    return view.moves[-1]


def test_costs_and_luck_are_what_the_values_say():
    game = RecordedGame("AcesUp-v0", {"position": START}, ["1>x", "deal", "2>x"])
    review = review_game(game, {"last": last_move, "scripted": Scripted()})
    assert review.judge == "scripted"
    assert review.values == [44, 45, 45, 46]
    assert review.worst == 1  # 9H could go before the deal.
    assert review.to_frame()[["cost", "luck"]].to_numpy().tolist() == [[0, 0], [0.75, 0.75], [0, 0]]

    review = review_game(RecordedGame("AcesUp-v0", game.start, ["3>4", "deal", "3>x"]), {"scripted": Scripted()})
    assert [(turn.best, turn.cost) for turn in review.turns] == [("1>x", 1), ("1>x", 0.75), ("3>x", 0)]
    assert review.worst == 0


def test_disagreements_come_widest_first():
    game = RecordedGame("AcesUp-v0", {"position": START}, ["1>x", "deal", "2>x"])
    found = review_game(game, {"last": last_move, "scripted": Scripted()}).disagreements
    assert found[0] == (0, ("deal", "1>x"), 0.75, None)
    assert [one.gap for one in found] == sorted((one.gap for one in found), reverse=True)


@pytest.mark.parametrize("game", ["AcesUp-v0", "Klondike-v0"])
def test_the_parts_add_up_and_luck_needs_a_card(game):
    played = compare({"greedy": "greedy"}, game, 2).game("greedy", 1)
    review = review_game(played, {"planner": "planner"})
    frame = review.to_frame()
    seen = [set(Board(played.config, moment.position).names.values()) for moment in played.moments]
    shows_a_card = np.array([bool(after - before) for before, after in pairwise(seen)])
    assert (frame.luck - frame.cost + frame.revision).tolist() == pytest.approx(np.diff(review.values))
    assert (frame.luck != 0).any()
    assert not frame.luck[~shows_a_card].any()
    assert review.values[-1] == pytest.approx(float(played.moments[-1].won), abs=0.01)


def test_with_no_values_there_is_no_curve():
    review = review_game(
        RecordedGame("AcesUp-v0", {"position": START}, ["3>x", "1>x"]), {"a": "greedy", "b": last_move}
    )
    assert (review.judge, review.turns, review.worst, len(review.to_frame())) == (None, [], None, 0)
    assert review.as_json()["disagreements"][0]["labels"] == ["discard 4♥", "deal"]


def test_a_compared_agent_is_asked_as_it_was_played():
    def compact_only(observation, mask):
        assert observation.dtype == np.uint8
        assert len(observation) < 100
        return mask.argmax()

    result = compare(
        {"mine": compact_only, "greedy": "greedy"}, "AcesUp-v0", 1, {"observation": "compact", "avoid_loops": True}
    )
    game, agents = result.for_review(0, "greedy", "mine")
    assert len(review_game(game, agents).opinions["mine"]) == len(game.moments)


def test_an_animation_of_unlike_games_crops_neither(tmp_path):
    games = {game: RecordedGame(game, {"deal": 1}, ["deal"]) for game in ("AcesUp-v0", "Spider2Suits-v0")}

    def height(*names):
        with Image.open(Replay({name: games[name] for name in names}).save_gif(tmp_path / "game.gif")) as gif:
            return gif.height

    assert height(*games) == height("Spider2Suits-v0") > height("AcesUp-v0")
