"""What a `Comparison` shows: seeds, differences, tables and charts."""

import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from helpers import NARROW
from patience_agents import Comparison, Player, benchmark, compare, evaluate
from patience_agents.evaluation import seeds
from patience_agents.evaluation.tables import agents_frame

ACES = "AcesUp-v0"
NAME = r"[50%] $x_1^2$ & #\end{a} ~ <b> --"


def run_of(seed):
    """One that discards if it can, and otherwise has a favourite place among the moves."""
    curve = [{"steps": 100 * step, "win_rate": (step + seed) / 1000, "mean_score": 30} for step in range(1, 5)]
    return Player(lambda view: view.moves[0 if "x" in view.moves[0] else seed % len(view.moves)], validation=curve)


@pytest.fixture(scope="module")
def result():
    agents = {NAME: [run_of(seed) for seed in range(3)], "random": "random", "greedy": "greedy"}
    return compare(agents, ACES, 150, {"lone_moves": False}, bound=False)


@pytest.mark.parametrize(("runs", "spread"), [(3, 1.0), (10, 1.0), (5, 0.0)])
def test_intervals_across_seeds_cover_the_truth(runs, spread, monkeypatch):
    """A score is its seed's level, its deal's luck, and noise. The second algorithm is better by one."""
    monkeypatch.setattr(seeds, "RESAMPLES", 60)
    rng = np.random.default_rng(0)
    covered = []
    widths = []
    truths = 0, 0, 1, stats.norm.cdf(1 / np.sqrt(2 * spread**2 + 2 / 40))
    for _ in range(80):
        luck = 3 * rng.normal(size=40)
        first, second = (
            level + spread * rng.normal(size=(runs, 1)) + luck + rng.normal(size=(runs, 40)) for level in (0, 1)
        )
        found = *seeds.mean_and_iqm(first), seeds.lead(second, first), seeds.chance_of_beating(second, first)
        covered.append([one.low <= truth <= one.high for one, truth in zip(found, truths, strict=True)])
        widths.append(found[0].high - found[0].low)
    assert (np.mean(covered, axis=0) >= 0.9).all()
    exact = 2 * stats.t.ppf(0.975, runs - 1) * np.sqrt(spread**2 / runs + 9 / 40)
    assert np.mean(widths) < 1.1 * exact


def test_seeds_that_never_win_leave_the_doubt_of_so_few_deals():
    result = compare({"losers": ["random", "random"], "loser": "random"}, ACES, 100)
    (summary,) = result.across_seeds().to_dict("records")
    wilson = pytest.approx(0.037, abs=1e-4)
    assert (summary["mean"], summary["mean_ci_high"], summary["iqm_ci_high"]) == (0, wilson, wilson)
    lead = result.difference("losers", "loser").win_rate
    assert (lead.value, -lead.low, lead.high) == (0, wilson, wilson)


def test_seeds_keep_their_rows_and_gain_a_summary(result):
    runs = [f"{NAME} (seed {seed})" for seed in range(3)]
    assert list(result.evaluations) == [*runs, "random", "greedy"]
    (summary,) = result.across_seeds().to_dict("records")
    assert summary["seeds"] == 3
    assert summary["mean"] == pytest.approx(np.mean([row["win_rate"] for row in result.rows[:3]]))
    pooled = result.difference(NAME, "random")
    alone = result.difference(runs[0], "random")
    assert pooled.mean_score.value == pytest.approx(np.mean([row["random_score_diff"] for row in result.rows[:3]]))
    assert (alone.mean_score.low, alone.chance) == (result.rows[0]["random_score_diff_ci_low"], None)
    assert pooled.mean_score.low > 0
    assert max(map(len, str(result).splitlines())) <= 100
    assert not any(line.endswith((" ", "\\")) for line in str(result).splitlines())


def test_finished_evaluations_are_compared_without_playing(result):
    mine = result.evaluations["random"]
    again = compare({"theirs": mine, "greedy": "greedy"})
    assert again.evaluations["theirs"].games is mine.games
    assert again.difference("theirs", "greedy") == result.difference("random", "greedy")
    with pytest.raises(ValueError, match="same deals"):
        compare({"a": mine, "b": evaluate("greedy", ACES, 150, NARROW)})
    with pytest.raises(ValueError, match="same deals"):
        compare({"a": mine}, deals=1000)


def test_a_benchmark_answers_as_a_comparison_does(tmp_path):
    agents = {"mine": "rollout", "greedy": "greedy"}
    study = benchmark(
        ACES, agents=agents, deals=20, settings={"samples": 2}, out=tmp_path / "b", workers=1, progress=False
    )
    assert type(study) is Comparison
    frame = study.to_frame()
    assert (frame["agent"].tolist(), frame["samples"][0], frame["lone_moves"].all()) == (["mine", "greedy"], 2, True)
    same = compare(study.evaluations)
    assert (same.rows, same.to_latex(), same.verdict) == (study.rows, study.to_latex(), study.verdict)
    assert same.difference("mine", "greedy") == study.difference("mine", "greedy")
    assert "A table of Aces Up" in repr(study.review(0, "greedy"))
    saved = same.save(tmp_path / "c")
    for name in ("results.json", "games.csv", "chart.png", "report.html"):
        assert (saved / name).read_bytes() == (tmp_path / "b" / name).read_bytes()
    for folder, cause in ((saved, "overwrite=True"), (tmp_path / "b", "not from an earlier command")):
        with pytest.raises(ValueError, match=cause):
            same.save(folder)


def test_the_verdict_says_whether_the_interval_supports_the_lead():
    clear = compare({"greedy": "greedy", "random": "random"}, "UpAndUp-v0", 100).verdict
    assert clear.startswith("greedy scores 3")
    assert clear.endswith("supports that lead.")
    assert "over 100 deals" in clear


def with_wins(played, wins):
    games = played.games.copy()
    games["won"] = np.arange(len(games)) < wins
    return replace(played, games=games)


def test_a_tie_is_no_lead_and_a_slight_lead_is_not_shown_as_zero():
    played = evaluate("random", ACES, 30_000)
    tied = compare({name: with_wins(played, 300) for name in "abc"}, baseline="a")
    assert tied.verdict == "a, b and c tie: each wins 1.00% of 30,000 deals."
    slight = compare({"a": with_wins(played, 300), "b": with_wins(played, 301)}).verdict
    assert slight.startswith("b wins 1.00% of 30,000 deals, 0.003 points more than a;")
    assert slight.endswith("may be luck.")


def test_a_difference_of_zero_is_shown_unless_it_is_from_the_agent_itself():
    cells = agents_frame(compare({"a": "greedy", "b": "greedy"}, ACES, 10).rows)
    assert cells["score - greedy's"].tolist() == ["", "+0.00 [+0.00, +0.00]"]


def test_names_that_look_like_numbers_or_hold_control_codes_stay_text():
    result = compare({"1e3": "greedy", "007": "random", "a\x1b[2J": "random"}, ACES, 2)
    names = [line.split()[0] for line in str(result).splitlines()[2:5]]
    assert names == ["1e3", "007", r"'a\x1b[2J'"]


def test_the_latex_compiles_with_any_name(result, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("there is no pdflatex on PATH")
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + result.to_latex() + r"\end{document}"
    (tmp_path / "page.tex").write_text(page)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-1500:]
    assert r"{[}50\%{]} \$x\_1" in page


def test_a_learning_curve_is_the_mean_with_a_band_and_greedys_line():
    chart = compare({"mine": [run_of(seed) for seed in range(3)]}, ACES, 10, NARROW).plot_learning_curves()
    chart.png()
    (axis,) = chart.axes
    assert axis.lines[0].get_ydata() == pytest.approx([0.2, 0.3, 0.4, 0.5])
    assert [text.get_text() for text in axis.get_legend().get_texts()] == ["mine (3 seeds)", "greedy"]
    assert len(axis.collections) == 1
    assert not axis.get_legend().get_window_extent().overlaps(axis.get_window_extent())


def test_a_curve_of_training_games_is_pooled_by_their_number():
    few = {"games": 10, "win_rate": 0.5}
    many = {"games": 30, "win_rate": 0.1}
    curve = [{"steps": step, "seconds": 2 * step, **(many if step % 2 else few)} for step in range(40)]
    chart = compare({"mine": Player("random", validation=curve)}, ACES, 2).plot_learning_curves("cpu_seconds")
    (axis,) = chart.axes
    assert axis.lines[0].get_xdata().tolist() == list(range(2, 80, 4))
    assert axis.lines[0].get_ydata() == pytest.approx([20] * 20)
    assert axis.get_legend().get_texts()[0].get_text() == "mine (in training)"


def test_a_name_that_no_font_has_is_spelt_out_with_a_warning():
    with pytest.warns(UserWarning, match="no installed font"):
        chart = compare({"Пётр \U0010fffd": "greedy"}, ACES, 2).plot_headline()
    assert chart.axes[0].get_yticklabels()[0].get_text() == "Пётр \\U0010fffd"
