"""Another baseline, CPU time, and a comparison that is loaded again."""

import time
from dataclasses import replace

import pytest

from patience_agents import Budget, Comparison, Player, benchmark, compare, evaluate
from patience_gym import Position


def first_legal(view):
    return view.moves[0]


@pytest.fixture(scope="module")
def result():
    curve = [{"steps": steps, "win_rate": 0.1, "mean_score": 30.0, "deals": 100} for steps in (1, 2)]
    agents = {"=mine": Player(first_legal, validation=curve), "random": "random", "ppo": "ppo"}
    return compare(agents, "AcesUp-v0", 60, bound=True, budget=Budget(2000), baseline="ppo")


def test_any_agent_can_be_the_baseline(result):
    mine, _, ppo, _ = result.rows
    assert (mine["baseline"], mine["score_diff"]) == ("ppo", pytest.approx(mine["mean_score"] - ppo["mean_score"]))
    assert "score - ppo's" in repr(result)
    assert "greedy" not in repr(result) + result.to_latex()
    assert "minus ppo's" in result.plot_differences().axes[0].get_xlabel()
    assert result.against("=mine").rows[2]["score_diff"] == pytest.approx(-mine["score_diff"])
    with pytest.raises(ValueError, match="unknown baseline 'pop'"):
        compare({"ppo": "ppo"}, "AcesUp-v0", 5, baseline="pop")


def test_cpu_time_is_the_agents_own():
    def busy(view):
        began = time.process_time()
        while time.process_time() < began + 0.001:
            pass
        return view.moves[0]

    played = evaluate(busy, "AcesUp-v0", 4)
    assert compare({"busy": played}).to_frame()["cpu_seconds_per_game"]["busy"] >= 0.001 * played.games["steps"].mean()
    assert "CPU ms a game" in repr(played)


def test_a_single_runs_curve_has_its_interval_as_a_band(result):
    heights = result.plot_learning_curves().axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == pytest.approx((5.52, 17.44), abs=0.01)  # Wilson's, for 10 of 100


def test_a_saved_comparison_loads_again(result, tmp_path):
    loaded = Comparison.load(result.save(tmp_path))
    assert (loaded.rows, repr(loaded), loaded.verdict) == (result.rows, repr(result), result.verdict)
    assert loaded.difference("solver", "=mine") == result.difference("solver", "=mine")
    assert loaded.parting_deals("ppo", "random", "score").equals(result.parting_deals("ppo", "random", "score"))
    assert [list(curve) for curve in loaded.curves] == [list(curve) for curve in result.curves]
    assert [loaded.game(name, 7) for name in ("ppo", "random")] == [result.game(name, 7) for name in ("ppo", "random")]
    with pytest.raises(ValueError, match="moves are not in the files"):
        loaded.game("=mine", 7)
    assert Comparison.load(tmp_path, agents={"=mine": first_legal}).game("=mine", 7) == result.game("=mine", 7)
    lines = (tmp_path / "games.csv").read_text().splitlines(keepends=True)
    (tmp_path / "games.csv").write_text("".join([lines[0], *lines[:0:-1]]))
    with pytest.raises(ValueError, match="disagree on =mine"):
        Comparison.load(tmp_path)


def test_its_starts_are_kept(tmp_path):
    start = Position(["AC 2D", "AD KH", "AH AS 3S", ""])
    loaded = Comparison.load(compare({"greedy": "greedy"}, "AcesUp-v0", starts=[5, start]).save(tmp_path))
    assert loaded.game("greedy", 1).moments[0].position == start


def test_a_study_loads_with_its_trained_agents(tmp_path):
    games = ["AcesUp-v0", "UpAndUpStock-v0"]
    study = benchmark(games, agents="ppo", steps=200, seeds=2, deals=10, out=tmp_path, workers=1, progress=False)
    assert list(study.comparisons) == games
    with pytest.raises(ValueError, match="choose a game"):
        study.game("ppo (seed 1)", 3)
    with pytest.raises(ValueError, match="choose a game"):
        Comparison.load(tmp_path)
    loaded = Comparison.load(tmp_path, games[1])
    theirs = study.comparisons[games[1]]
    assert (loaded.rows, loaded.game("ppo (seed 1)", 3)) == (theirs.rows, theirs.game("ppo (seed 1)", 3))


def test_loaded_results_replay_the_solver_on_the_budget_that_it_had(tmp_path):
    study = {"deals": 3, "bound": True, "budget": Budget(50), "workers": 1, "progress": False}
    result = benchmark("AcesUp-v0", agents="greedy", out=tmp_path / "study", **study)
    for folder in (result.folder, result.save(tmp_path / "saved")):
        loaded = Comparison.load(folder)
        scores = [loaded.game("solver", deal).moments[-1].score for deal in range(3)]
        assert scores == loaded.evaluations["solver"].games["score"].tolist()
    with pytest.raises(ValueError, match="its budget has changed"):
        replace(loaded, budget=Budget()).game("solver", 0)


def test_loaded_results_replay_an_agent_that_sampled_its_moves(tmp_path):
    result = compare({"ppo": evaluate("ppo", "AcesUp-v0", 3, deterministic=False)})
    loaded = Comparison.load(result.save(tmp_path))
    assert [loaded.game("ppo", deal) for deal in range(3)] == [result.game("ppo", deal) for deal in range(3)]


def test_loaded_results_name_the_trials_that_failed(tmp_path):
    agents = {"broken": lambda observation, mask: 1 / 0, "random": "random"}
    result = benchmark("AcesUp-v0", agents=agents, baseline="broken", deals=2, out=tmp_path, workers=1, progress=False)
    loaded = Comparison.load(tmp_path)
    assert loaded.failures == result.failures != []
    with pytest.raises(ValueError, match="the baseline has no results"):
        loaded.plot_differences()
