"""A user's game gets all that ours do."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from helpers import ROOT, count_peeks
from patience_agents import Budget, compare, evaluate, find_losing_move, load_agent, rules, solve_many, train
from patience_agents.evaluation.statistics import proportion
from patience_agents.practice.table import PracticeTable
from patience_gym import Position
from patience_gym.testing import check_game

BLACK_HOLE = "black_hole:BlackHole-v0"
ACES_TO_GAPS = "aces_to_gaps:AcesToGaps-v0"
LARGER = [pytest.param(game, marks=pytest.mark.slow) for game in ("FiringSquad-v0", "forty_thieves:FortyThieves-v0")]


@pytest.mark.parametrize("game", [BLACK_HOLE, ACES_TO_GAPS, *LARGER])
def test_check_game_passes_a_sound_game(game):
    assert check_game(game, deals=4) is None


@pytest.mark.parametrize("game", [BLACK_HOLE, ACES_TO_GAPS])
def test_greedy_beats_random_and_the_solver_bounds_both(game):
    result = compare({"random": "random", "greedy": "greedy"}, game, 60, bound=True, budget=Budget(nodes=30_000))
    random, greedy, solver = result.evaluations.values()
    assert result.rows[1]["random_score_diff_ci_low"] > 0
    assert (greedy.truncated, greedy.illegal_moves) == (0, 0)
    assert (np.maximum(random.games["score"], greedy.games["score"]) <= solver.games["ceiling"]).all()
    assert "<svg" in result.game("solver", 0).moments[-1].position._repr_svg_()
    assert "greedy" in result.replay(0).fragment()


def test_a_variants_rule_sheet_follows_its_bases():
    sheet = rules(ACES_TO_GAPS)
    assert sheet.index("discard every card") < sheet.index("only an ace may move")


@pytest.mark.slow
def test_black_hole_is_as_winnable_as_published():
    solutions = solve_many(BLACK_HOLE, deals=range(500), budget=Budget(2_000_000), wins_only=True, workers=1)
    statuses = [solution.status for solution in solutions]
    won = statuses.count("won")
    unknown = statuses.count("unknown")
    assert proportion(won, 500).low < 0.869 < proportion(won + unknown, 500).high
    assert unknown < 15


def test_the_losing_move_is_found():
    game = compare({"random": "random"}, BLACK_HOLE, [0]).game("random", 0)
    found = find_losing_move(game)
    assert found.verdict == "thrown away"
    assert found.winning_moves[0] != found.move


@pytest.mark.parametrize("game", ["Fortunes-v0", "SweetSixteen-v0"])
def test_generic_greedy_is_blind_and_needs_no_memory(game):
    env = gym.make(game)
    agent = load_agent("greedy", game)
    tempted, peeks = count_peeks(load_agent("greedy", game), game, 5)
    assert (tempted > 100, peeks) == (True, 0)
    for deal in range(10):
        (seen, _) = env.reset(options={"deal": deal})
        over = False
        while not over:
            seen, _, over, cut_off, info = env.step(agent.predict(seen)[0])
            assert not cut_off
            assert not info["illegal"]


@pytest.mark.parametrize(("game", "algo"), [(ACES_TO_GAPS, None), (BLACK_HOLE, None), (BLACK_HOLE, "ppo-mlp")])
def test_ppo_trains_on_any_game_and_plays_to_the_end(game, algo, tmp_path):
    row = evaluate(train(game, tmp_path, algo=algo, steps=2000, progress=False), game, 200).row()
    assert (row["truncated"], row["illegal_moves"], row["settings"].get("features")) == (
        0,
        0,
        None if algo else "generic",
    )


def test_what_needs_tactics_says_so(tmp_path):
    with pytest.raises(ValueError, match="no tuned features"):
        train(ACES_TO_GAPS, tmp_path / "other", settings={"features": "tuned"})
    with pytest.raises(ValueError, match="has no tuned features"):
        train(ACES_TO_GAPS, tmp_path / "other", algo="planner", settings={"features": "tuned"})
    with pytest.raises(ValueError, match="no planner weights ship"):
        load_agent("planner", ACES_TO_GAPS)


ACES = ["AC 4H", "AD 9H", "AH", ""]


@pytest.mark.parametrize(
    ("game", "piles", "options", "move", "rule"),
    [
        (ACES_TO_GAPS, ["AC 4H", "AD 9H", "AH AS", ""], {}, "1>4", "Only an ace may move"),
        (ACES_TO_GAPS, ["AC 4H", "AD AS 9H", "AH", ""], {"lone_moves": False}, "3>4", "only card stays put"),
        (ACES_TO_GAPS, ["AC 4H", "AD AS 9H", "AH", ""], {}, "3>x", "higher card of the same suit"),
        ("Fortunes-v0", ["AC 4H", "AD AS 9H", "AH", ""], {}, "1>4:3", "Pile 1 has fewer than 3 cards"),
        ("Fortunes-v0", ["AC 4H", "AD AS 9H", "AH", ""], {}, "1>3:2", "only to an empty pile"),
        ("Fortunes-v0", ["AC 4H", "AD AS 9H", "AH", ""], {}, "1>r", "no reserve"),
        ("FiringSquad-v0", [*ACES, "AS"], {}, "1>r", "is full"),
        ("FiringSquad-v0", [*ACES, "AS"], {}, "r>1", "reserve's card may move only to an empty pile"),
        ("FiringSquad-v0", [*ACES[:3], "AS", ""], {}, "r>1", "The reserve is empty"),
        (BLACK_HOLE, ["2C", "5C", *[""] * 15, "AS"], {}, "2>f", "one rank above or below"),
    ],
)
def test_a_refusal_gives_the_games_own_reason(game, piles, options, move, rule):
    assert rule in PracticeTable(game, {"position": Position(piles)}, options).respond(move)


@pytest.mark.slow
def test_the_command_line_and_its_workers_find_a_game_in_the_current_folder(tmp_path):
    (tmp_path / "mine.py").write_text((ROOT / "examples/black_hole.py").read_text())
    (tmp_path / "study.toml").write_text('games = "mine:BlackHole-v0"\nsteps = 500\ndeals = 30\nfirst_deal = 0')
    script = [Path(sys.executable).with_name("patience-gym")]

    def run(*arguments):
        return subprocess.run([*script, *arguments], cwd=tmp_path, capture_output=True, text=True, check=False)

    swept = run("sweep", "study.toml", "--workers", "2", "--json")
    assert [row["agent"] for row in json.loads(swept.stdout or "[]")] == ["random", "greedy", "ppo"], swept.stderr
    assert "module:Id" in run("rules", "BlackHole-v0").stderr
    assert "No module named 'mien'" in run("rules", "mien:BlackHole-v0").stderr


@pytest.mark.slow
def test_a_class_in_a_script_reaches_local_and_dask_workers(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        (ROOT / "examples/aces_to_gaps.py").read_text()
        + """
if __name__ == "__main__":
    from distributed import LocalCluster
    from patience_agents import benchmark

    study = {"agents": "random,greedy", "deals": 50, "progress": False}
    here = benchmark("AcesToGaps-v0", out="here", workers=1, **study)
    local = benchmark("AcesToGaps-v0", out="local", workers=2, **study)
    with LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = benchmark("AcesToGaps-v0", out="remote", cluster=cluster.scheduler_address, **study)
    print(here.rows == local.rows == remote.rows, len(local.rows), local.failures + remote.failures)
"""
    )
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.stdout.strip() == "True 2 []", done.stderr
    assert done.stderr.count("compiling the rules") <= 1, "workers take the class for the one whose code is cached"
