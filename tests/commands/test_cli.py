"""The command line: its help, its output, and what it says of bad input."""

import csv
import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from command_line import run_command
from helpers import DECK, FIXTURES
from patience_agents import RecordedGame, evaluate, train
from patience_agents.cli.arguments import read_assignments, read_deal_range
from patience_agents.cli.citing import DEALS
from patience_agents.players.arena import REPORTED_DEALS
from patience_agents.training.recipe import make_recipe

REQUIRED = {
    "env",
    "agent",
    "deals",
    "wins",
    "win_rate",
    "ci_low",
    "ci_high",
    "mean_score",
    "score_ci_low",
    "score_ci_high",
    "truncated",
    "seed",
    "format",
    "win_diff_ci_low",
    "score_diff_ci_high",
}


def test_help_loads_neither_torch_nor_numba():
    command = [sys.executable, "-X", "importtime", "-m", "patience_agents", "benchmark", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--pretrained" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {"torch", "numba", "numpy"}


def test_the_list_of_commands_cuts_no_summary_short():
    commands = run_command("--help").output.partition("Commands:")[2]
    assert "solve" in commands
    assert "..." not in commands


def test_training_is_warned_off_every_deal_that_cite_plays():
    assert max(DEALS.values()) <= REPORTED_DEALS


def test_benchmark_writes_a_row_for_each_seed_and_a_line_for_each_game(tmp_path):
    command = ["benchmark", "UpAndUp-v0", "UpAndUpStock-v0", "--set", "cards=15", "--deals", 40, "--steps", 500]
    command += ["--seeds", 2, "--bound", "--workers", 1, "--out", tmp_path]
    status, output, _ = run_command(*command, "--json")
    rows = json.loads((tmp_path / "results.json").read_text())
    assert (status, json.loads(output)) == (0, rows)
    assert [(row["agent"], row["seed"]) for row in rows] == [
        ("random", None),
        ("greedy", None),
        ("ppo", 0),
        ("ppo", 1),
        ("solver", None),
    ] * 2
    assert [row["env_options"] for row in rows[::5]] == [{"cards": 15}, {}]
    games = list(csv.DictReader((tmp_path / "games.csv").read_text().splitlines()))
    for row, start in zip(rows, range(0, len(games), 40), strict=True):
        assert row.keys() >= REQUIRED
        assert [int(game["deal"]) for game in games[start : start + 40]] == list(range(40))
        assert sum(int(game["won"]) for game in games[start : start + 40]) == row["wins"]
    assert rows[1]["mean_score"] == evaluate("greedy", "UpAndUp-v0", 40, {"cards": 15}).mean_score
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")

    assert "--overwrite" in run_command(*command).errors
    assert "ppo (seed 1)" in run_command(*command, "--overwrite").output
    assert json.loads((tmp_path / "results.json").read_text()) == rows


def test_a_folder_name_stays_text_in_the_csv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("AcesUp-v0", '=SUM("1") %s', steps=100, progress=False)
    agents = '=SUM("1") %s,ppo'
    done = run_command("benchmark", "AcesUp-v0", "--agents", agents, "--pretrained", "--deals", 2, "--workers", 1)
    assert done.status == 0
    games = list(csv.DictReader((tmp_path / "results/games.csv").read_text().splitlines()))
    assert [game["agent"] for game in games[::2]] == ['\'=SUM("1") %s', "ppo"]
    assert not (tmp_path / "results/trained").exists()


@pytest.mark.parametrize(
    "source",
    [("--deals", "3:6"), ("--deck", DECK.lower()), ("--pysol", "#00000000000000032000"), ("--decks", "decks.txt")],
)
def test_solve_prints_json_lines_that_replay(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "decks.txt").write_text(f"{DECK}\n" * 3)
    status, output, _ = run_command(
        "solve", "AcesUp-v0", *source, "--set", "lone_moves=FALSE", "--json", "--workers", 1
    )
    lines = [json.loads(line) for line in output.splitlines()]
    assert (status, len(lines)) == (0, 3 if source[0] in ("--deals", "--decks") else 1)
    for line in lines:
        last = RecordedGame("AcesUp-v0", {"deck": line["deck"]}, line["moves"], {"lone_moves": False}).moments[-1]
        assert last.score == line["best_score"]
        assert last.won == (line["status"] == "won")
        assert last.over
        assert line["proven"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train AcesUp --out run", "did you mean 'AcesUp-v0'"),
        ("train AcesUp-v0", "--out"),
        ("train AcesUp-v0 --out run --steps many", "--steps"),
        ("train AcesUp-v0 --out run --set cards", "NAME=VALUE"),
        ("train AcesUp-v0 --out run --resume --overwrite", "one of"),
        ("benchmark --set card=20", "did you mean 'cards'"),
        ("benchmark UpAndUp-v0 --set cards=5", "from 10 to 52"),
        ("benchmark --agents greedy,greedy", "twice"),
        ("benchmark --agents mine.zip", "--allow-pickle"),
        ("benchmark --deals 0", "--deals"),
        ("benchmark --workers 0", "workers must be"),
        ("solve AcesUp-v0", "exactly one"),
        ("solve AcesUp-v0 --deck QD,KD", "missing AC"),
        ("benchmark --workers 99999999999", "workers must be at most"),
        ("benchmark --seeds 20000", "seeds must be at most"),
        ("benchmark --seeds 9000", "at most 10,000 trials"),
        ("solve AcesUp-v0 --decks absent.txt", "absent.txt: No such file"),
        ("solve AcesUp-v0 --deals 9:3", "--deals"),
        ("solve AcesUp-v0 --pysol 0", "number of a PySolFC deal"),
        ("solve AcesUp-v0 --deals 5 --nodes 0 --out run", "nodes must be"),
        ("sweep absent.toml", "No such file"),
        ("play UpAndUp-v0 --lesson 1", "AcesUp-v0"),
        ("play AcesUp-v0 --deal -4", "a deal is"),
        ("play AcesUp-v0 --agent greedy --agent random", "a second agent"),
        ("solve AcesUp-v0 --deals 5 --overwrite", "need the --out folder"),
        ("shuffle", "No such command"),
    ],
)
def test_bad_input_gets_one_clear_line_and_writes_nothing(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output, errors = run_command(*arguments.split())
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not list(tmp_path.iterdir())


def test_repeated_decks_are_warned_of(tmp_path):
    (tmp_path / "decks.txt").write_text(f"{DECK}\n" * 3)
    with pytest.warns(UserWarning, match="2 of the 3 decks repeat"):
        run_command("solve", "UpAndUpStock-v0", "--decks", tmp_path / "decks.txt", "--workers", 1)


def test_set_reads_booleans_numbers_and_text():
    typed = ["a=TRUE", "b = false", "c=20", "d=3e-4", "e=compact", "f=[8, 4]"]
    assert repr(read_assignments(typed)) == repr(
        {"a": True, "b": False, "c": 20, "d": 3e-4, "e": "compact", "f": [8, 4]}
    )


VALUES = st.text() | st.sampled_from(
    ["nan", "inf", "-1", "1e999", "true", "[1,2]", "[[", "[null,1]", "9" * 5000, "0.5"]
)


@given(st.sampled_from(["gamma", "layers", "n_envs", "steps", "x", ""]), VALUES)
def test_any_setting_is_usable_or_clearly_refused(name, value):
    try:
        recipe = make_recipe("AcesUp-v0", settings=read_assignments([f"{name}={value}"]))
    except ValueError as error:
        is_sound = name in str(error) or "NAME=VALUE" in str(error)
    else:
        is_sound = bool(json.dumps(recipe.as_json(), allow_nan=False))
    assert is_sound


@given(st.text("0123456789:-_ x") | st.text())
def test_any_range_of_deals_is_usable_or_clearly_refused(text):
    try:
        is_sound = len(read_deal_range(text)) > 0
    except ValueError as error:
        is_sound = "--deals" in str(error)
    assert is_sound


def test_a_stored_benchmark_still_opens(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1/benchmark", tmp_path / "results")
    stored = {name: (folder / name).read_text() for name in ("results.json", "games.csv")}
    arguments = ["UpAndUp-v0", "--agents", "greedy", "--deals", 3, "--bound", "--workers", 1]
    status, output, _ = run_command("benchmark", *arguments, "--out", folder, "--resume", "--json")
    assert status == 0
    for before, now in zip(json.loads(stored["results.json"]), json.loads(output), strict=True):
        assert now.pop("env_options") == before.pop("env_options")
        assert {key: now[key] for key in before} == pytest.approx(before)
    assert (folder / "games.csv").read_text() == stored["games.csv"]


def test_stored_solutions_still_open_and_a_torn_line_is_redone(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1/solve", tmp_path / "solve")
    stored = (folder / "solutions.jsonl").read_text()
    (folder / "solutions.jsonl").write_text(stored[:-30])
    status, output, errors = run_command(
        "solve", "AcesUp-v0", "--deals", 3, "--out", folder, "--resume", "--json", "--workers", 1
    )
    assert (status, output) == (0, (folder / "solutions.jsonl").read_text())
    assert "resuming after 2 deals" in errors
    assert output.splitlines()[:2] == stored.splitlines()[:2]
    assert json.loads(output.splitlines()[2])["best_score"] == json.loads(stored.splitlines()[2])["best_score"]
