"""Reading a sweep's file, and running its combinations."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from command_line import run_command
from patience_agents import benchmark, sweep
from patience_agents.experiments.earlier import EarlierStudy
from patience_agents.experiments.sweep import read_experiment

QUIETLY = {"workers": 1, "progress": False}
EXPERIMENT = """
games = ["UpAndUpStock-v0"]
agents = ["greedy", "ppo"]
seeds = [0, 5]
deals = 300
first_deal = 0
steps = 12_000
bound = true

[settings]
learning_rate = [1e-3, 3e-4]
layers = [16, 8]
"""


def written(tmp_path, text):
    (tmp_path / "experiment.toml").write_text(text)
    return tmp_path / "experiment.toml"


def read(path):
    """What a file asks for, and its trials."""
    return read_experiment(path, {}, EarlierStudy({}))


def test_a_benchmark_resumes_as_a_sweep_of_one_point(tmp_path):
    common = {"out": tmp_path / "out", **QUIETLY}
    rows = benchmark("AcesUp-v0", agents="random,rollout", deals=4, settings={"samples": 2}, **common).rows
    text = 'games = "AcesUp-v0"\nagents = ["random", "rollout"]\ndeals = 4\nsettings.samples = [2]'
    assert sweep(written(tmp_path, text), resume=True, **common).rows == rows


def test_a_sweep_plays_the_validation_deals_unless_it_says_otherwise(tmp_path):
    text = 'games = "AcesUp-v0"\nagents = "greedy"\ndeals = 2\n'
    result = sweep(written(tmp_path, text), tmp_path / "out", **QUIETLY)
    assert result.evaluations["greedy"].games["deal"].tolist() == [2**31, 2**31 + 1]
    result = sweep(written(tmp_path, text + "first_deal = 0"), tmp_path / "reported", **QUIETLY)
    assert result.evaluations["greedy"].games["deal"].tolist() == [0, 1]


def test_each_choice_of_avoid_loops_is_set_against_greedy_with_the_same(tmp_path):
    text = 'games = "Klondike-v0"\nagents = ["random", "greedy"]\ndeals = 5\n[options]\navoid_loops = [true, false]'
    rows = sweep(written(tmp_path, text), tmp_path / "out", **QUIETLY).rows
    assert [row["avoid_loops"] for row in rows] == [True, False, True, False]
    for random, greedy in zip(rows[:2], rows[2:], strict=True):
        assert random["score_diff"] == pytest.approx(random["mean_score"] - greedy["mean_score"])
        assert greedy["random_score_diff"] == pytest.approx(-random["score_diff"])


def test_rewards_can_be_swept(tmp_path):
    text = 'games = "AcesUp-v0"\nagents = ["greedy", "ppo"]\n[options]\nreward = ["win", "score"]'
    _, trials = read(written(tmp_path, text))
    assert [trial.name for trial in trials] == ["greedy", "ppo reward=win", "ppo reward=score"]
    assert [trial.recipe.settings["win_share"] for trial in trials[1:]] == [1, 0]


def test_options_multiply_only_the_games_that_have_them(tmp_path):
    text = 'games = ["AcesUp-v0", "UpAndUp-v0"]\nagents = ["greedy"]\n[options]\ncards = [15, 20]'
    _, trials = read(written(tmp_path, text))
    assert [trial.config.rule_options.get("cards") for trial in trials] == [None, 15, 20]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_experiment_is_read_in_the_usual_encodings(tmp_path, encoding):
    (tmp_path / "saved.toml").write_bytes(f"# café\n{EXPERIMENT}".replace("\n", "\r\n").encode(encoding))
    assert read(tmp_path / "saved.toml")[0] == read(written(tmp_path, EXPERIMENT))[0]


def test_one_failed_trial_does_not_lose_the_others(tmp_path):
    text = 'games = "AcesUp-v0"\nagents = ["ppo"]\ndeals = 20\nsteps = 500\n[settings]\nlearning_rate = [1e29, 1e-3]'
    done = run_command("sweep", written(tmp_path, text), "--out", tmp_path / "out", "--workers", 1, "--json")
    assert done.status == 2
    assert [row["agent"] for row in json.loads(done.output)] == ["ppo learning_rate=0.001"]
    assert "1 failed" in done.errors
    assert "ppo learning_rate=1e+29" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds", "seed", "unknown key 'seed': did you mean 'seeds'"),
        ("learning_rate", "learningrate", "did you mean 'learning_rate'"),
        ("[settings]", "[setings]", "did you mean 'settings'"),
        ("deals = 300", "deals = 300 300", "line 5"),
        ("deals = 300", "deals = 3.5", "deals must be a whole number from 1 to 100,000,000, not 3.5"),
        ("games =", "# games =", "games must be a list of names.*and is missing"),
        ('"ppo"]', "7]", r"agents must be a list of names.*not \['greedy', 7\]"),
        ("bound = true", 'bound = "yes"', "bound must be true or false, not 'yes'"),
        ("bound = true", "format = 2", "format 2"),
        ("bound = true", "options = 3", r"options must be a table, headed \[options\]"),
        ("bound = true", 'baseline = "pop"', "unknown baseline 'pop'"),
        ("bound = true", 'options.observation = ["default", "compact"]', "observation changes nothing"),
        ("layers =", "steps = [100, 200]\nlayers =", "steps is given twice"),
        ("[0, 5]", "[]", "seeds must be a list of whole numbers"),
        ("[0, 5]", "[0, 0]", "listed twice"),
        ("[1e-3, 3e-4]", "[]", "learning_rate lists no values"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(written(tmp_path, EXPERIMENT.replace(old, new)), tmp_path / "out", **QUIETLY)
    assert not (tmp_path / "out").exists()


KEYS = ["games", "agents", "seeds", "deals", "first_deal", "steps", "bound", "format", "options", "settings"]
KEYS += ["options.cards", "settings.layers"]
VALUES = ["1", "-1", "0.5", "nan", "9" * 30, "true", "1979-05-27", '""', '"ppo"', '"UpAndUp-v0"']
VALUES += ["[]", "[1]", "[[1, 2]]", '["ppo", 1]', "{}", "{a = 1}"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(VALUES), max_size=3))
def test_any_file_is_usable_or_clearly_refused(tmp_path, entries):
    entries = {"games": '"UpAndUp-v0"'} | entries
    path = written(tmp_path, "\n".join(f"{key} = {value}" for key, value in entries.items()))
    try:
        _, trials = read(path)
    except ValueError as error:
        is_sound = str(error).startswith(str(path))
    else:
        is_sound = bool(json.dumps([trial.stated for trial in trials], allow_nan=False))
    assert is_sound
