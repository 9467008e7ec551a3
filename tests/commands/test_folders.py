"""Only what we wrote is deleted, and only once its replacement is whole; damage is mended or named."""

import json
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from command_line import run_command
from helpers import DECK
from patience_agents import benchmark, load_agent, train

GAME = "UpAndUpStock-v0"
QUICK = {"steps": 200, "progress": False}
REPLACEMENT = {"steps": 100, "seed": 1, "validation_deals": 0, "progress": False}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(GAME, tmp_path_factory.mktemp("run"), steps=2000, progress=False)


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_overwriting_a_benchmark_spares_what_it_did_not_write(tmp_path):
    settings = {"deals": 5, "out": tmp_path, "workers": 1, "progress": False}
    benchmark(GAME, agents="ppo", steps=200, **settings)
    (ours,) = (tmp_path / "trained").iterdir()
    mine = train(GAME, tmp_path / "trained/mine", **QUICK)
    (tmp_path / "shards/notes.txt").write_text("mine")
    before = contents(mine)
    with pytest.raises(ValueError, match=r"would delete .* which this command reads"):
        benchmark(GAME, agents=[ours], overwrite=True, **settings)
    outcome = benchmark(GAME, agents=["greedy", mine], overwrite=True, **settings)
    assert contents(mine) == before
    assert (tmp_path / "shards/notes.txt").exists()
    assert not ours.exists()
    assert json.loads((tmp_path / "results.json").read_text()) == outcome.rows
    assert outcome.folder == tmp_path
    assert not list(tmp_path.glob("shards/*ppo*")) + list(tmp_path.glob(".replacement"))


@pytest.mark.parametrize("flag", ["overwrite", "resume"])
def test_a_users_own_run_json_is_not_taken_for_ours(tmp_path, flag):
    (tmp_path / "run.json").write_text('{"lr": 0.1}')
    (tmp_path / "tensorboard").mkdir()
    (tmp_path / "tensorboard/events.out.tfevents.1").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="not a patience-gym file"):
        train(GAME, tmp_path, **{flag: True}, **QUICK)
    assert contents(tmp_path) == before


def test_overwriting_a_run_spares_other_logs(run):
    (run / "tensorboard/events.out.tfevents.17.laptop").write_text("mine")
    train(GAME, run, overwrite=True, **QUICK)
    assert (run / "tensorboard/events.out.tfevents.17.laptop").read_text() == "mine"


@pytest.mark.parametrize(
    "settings",
    [
        ["n_envs=1", "n_steps=5", "batch_size=2"],
        ["learning_rate=1e29"],
        ["learning_rate=1e3", "batch_size=8", "sharpness=1e29"],
    ],
)
def test_a_diverging_replacement_is_named_and_costs_nothing(run, settings):
    before = contents(run)
    flags = [word for setting in settings for word in ("--param", setting)]
    status, _, errors = run_command("train", GAME, "--steps", 1000, "--out", run, "--overwrite", *flags)
    assert status == 2
    assert "diverge" in errors
    assert contents(run) == before


def replace_run(run, stop_at=None):
    """Overwrite a run with one of another seed, stopping before the rename of this number. Return what was renamed."""
    rename = Path.replace
    targets = []

    def rename_or_stop(path, target):
        if len(targets) == stop_at:
            raise KeyboardInterrupt
        targets.append(target.relative_to(run))
        return rename(path, target)

    with patch.object(Path, "replace", rename_or_stop):
        train(GAME, run, overwrite=True, **REPLACEMENT)
    return targets


def test_a_replacement_stopped_at_any_rename_resumes_to_the_same_weights(finished, tmp_path, capsys):
    weights = Path("weights.safetensors")
    unbroken = shutil.copytree(finished, tmp_path / "unbroken")
    renames = replace_run(unbroken)
    old = contents(finished)
    new = contents(unbroken)
    assert new[weights] != old[weights]
    assert new.keys() <= set(renames), "every file arrives by a rename"
    has_checkpoint = renames.index(Path(".replacement/checkpoint.safetensors")) + 1
    has_finished = renames.index(".replacement" / weights) + 2  # The manifest is written after the weights.

    for stop_at in range(len(renames)):
        run = shutil.copytree(finished, tmp_path / str(stop_at))
        with pytest.raises(KeyboardInterrupt):
            replace_run(run, stop_at)
        if stop_at < has_finished:
            with pytest.raises(ValueError, match="already holds"):  # Opening the folder again must not finish the job.
                train(GAME, run, **REPLACEMENT)
            assert old.items() <= contents(run).items(), "the old run is whole until the new one is"
        if stop_at < has_checkpoint:
            replace_run(run)
        else:
            train(GAME, run, resume=True, **REPLACEMENT)
            assert "resuming from step 0" not in capsys.readouterr().err
        assert contents(run).keys() >= new.keys()
        assert not (run / ".replacement").exists()
        assert contents(run)[weights] == new[weights]
        assert load_agent(run, GAME).seed == 1


def test_resuming_rebuilds_what_a_finished_run_has_lost_or_names_it(run):
    before = contents(run)
    (run / "weights.safetensors").unlink()
    (run / "curve.csv").unlink()
    train(GAME, run, resume=True)
    assert contents(run) == before
    (run / "weights.safetensors").write_bytes(b"")
    (run / "checkpoint.safetensors").unlink()
    with pytest.raises(ValueError, match=r"is damaged.*no last checkpoint"):
        train(GAME, run, resume=True)


def test_a_checkpoint_from_another_run_is_refused(run, tmp_path):
    shutil.copy(train(GAME, tmp_path / "other", seed=5, **QUICK) / "checkpoint.safetensors", run)
    with pytest.raises(ValueError, match=r"checkpoint\.safetensors and run\.json disagree"):
        train(GAME, run, resume=True)


def test_a_curve_that_is_held_open_or_resaved_costs_only_a_warning(tmp_path, monkeypatch):
    rename = Path.replace

    def held_open(path, target):
        if target.name == "curve.csv":
            raise PermissionError(13, "in use")
        return rename(path, target)

    with monkeypatch.context() as spreadsheet:
        spreadsheet.setattr(Path, "replace", held_open)
        with pytest.warns(UserWarning, match="curve.csv was not updated"):
            train(GAME, tmp_path, steps=2000, progress=False)
    train(GAME, tmp_path, resume=True)
    assert load_agent(tmp_path, GAME).curve
    (tmp_path / "curve.csv").write_text((tmp_path / "curve.csv").read_text().replace(",", ";").replace(".", ","))
    with pytest.warns(UserWarning, match="no learning curve"):
        assert load_agent(tmp_path, GAME).curve == ()


def test_a_damaged_shard_is_played_again(tmp_path):
    settings = {"agents": "random,greedy", "deals": 20, "out": tmp_path, "workers": 1, "progress": False}
    rows = benchmark(GAME, **settings).rows
    shard = next(tmp_path.glob("shards/*"))
    shard.write_bytes(shard.read_bytes()[:-9])
    assert benchmark(GAME, resume=True, **settings).rows == rows


@pytest.mark.parametrize("source", [("--deals", "5"), ("--decks", "decks.txt")])
@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:1] + lines[2:],
        lambda lines: lines[::-1],
        lambda lines: [*lines, lines[0]],
        lambda lines: [lines[0], '{"format": 1}\n', "junk\n", *lines[3:]],
    ],
)
def test_damaged_solutions_are_mended(tmp_path, monkeypatch, source, damage):
    monkeypatch.chdir(tmp_path)
    decks = [np.random.default_rng(seed).permutation(DECK.split()) for seed in range(5)]
    Path("decks.txt").write_text("\n".join(map(" ".join, decks)))
    command = ["solve", GAME, *source, "--out", "out", "--json", "--workers", 1]
    path = Path("out/solutions.jsonl")
    whole = run_command(*command)[1]
    path.write_text("".join(damage(whole.splitlines(keepends=True))))
    status, output, errors = run_command(*command, "--resume")
    assert status == 0
    assert output == whole
    assert path.read_text() == whole
    assert "mending" in errors


def test_a_file_that_is_held_open_leaves_the_old_results_whole(tmp_path, monkeypatch):
    """Windows will neither move nor delete a file that a spreadsheet has open."""

    def refusing(act):
        def refuse(path, *more, **options):
            if path == tmp_path / "games.csv":
                raise PermissionError(13, "Permission denied")
            return act(path, *more, **options)

        return refuse

    def files():
        return {
            path: path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file() and ".repl" not in str(path)
        }

    study = {"agents": "greedy", "out": tmp_path, "workers": 1, "progress": False}
    benchmark("AcesUp-v0", deals=5, **study)
    before = files()
    with monkeypatch.context() as windows:
        for act in ("replace", "unlink"):
            windows.setattr(Path, act, refusing(getattr(Path, act)))
        with pytest.raises(ValueError, match=r"games\.csv cannot be replaced.*close that.*--resume"):
            benchmark("AcesUp-v0", deals=7, overwrite=True, **study)
    assert files() == before
    benchmark("AcesUp-v0", deals=7, resume=True, **study)
    assert len((tmp_path / "games.csv").read_text().splitlines()) == 1 + 7
    assert not (tmp_path / ".replacement").exists()
