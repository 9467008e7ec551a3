"""A study: a plan that is carried out into a folder, where it can be resumed."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import trained
from patience_agents.evaluation.tables import agent_label
from patience_agents.experiments import shards
from patience_agents.experiments.begun import Begun
from patience_agents.experiments.findings import RESULT_FILES
from patience_agents.experiments.outcome import Outcome
from patience_agents.experiments.plan import Plan, Trial, game_key, key_digest, refuse_repeated
from patience_agents.experiments.runner import SHARDS, TRAINED, Runner
from patience_agents.players.adapter import adapt
from patience_agents.players.names import SHIPPED
from patience_agents.runtime.workers import Workers
from patience_agents.storage.folders import LOCK, Contents, claim, latest_request
from patience_agents.training.recipe import check_device
from patience_agents.training.run_folder import CONTENTS as RUN
from patience_gym.lowlevel import check_count

MANIFEST = "study.json"


def _runs_and_shards(folder: Path, request: Mapping[str, Any]) -> Iterator[Path]:
    """Users may keep runs of their own in `trained`, so only those that the study names are its own."""
    digests = {key_digest(key) for key in request.get("trials", ())}
    for manifest in (folder / TRAINED).glob(f"*-seed*-*/{RUN.manifest}"):
        if manifest.parent.name.rpartition("-")[2] in digests:
            yield from (manifest.parent / LOCK, *RUN.written(manifest.parent))
    yield from (folder / SHARDS).glob(shards.FILES)


CONTENTS = Contents(MANIFEST, RESULT_FILES, (TRAINED, SHARDS), _runs_and_shards)


def read_begun(folder: Path, resume: bool) -> Begun:
    return Begun(latest_request(folder, CONTENTS) if resume else None)


def run_study(
    plan: Plan,
    folder: Path,
    workers: Workers,
    *,
    device: str,
    checkpoint_every: int,
    resume: bool,
    overwrite: bool,
    progress: bool,
) -> Outcome:
    check_count("checkpoint_every", checkpoint_every)
    if workers.cluster is None or device != "cuda":  # a cluster's GPUs are checked where they are
        check_device(device)
    refuse_repeated(map(_row_label, plan.trials))
    if resume:
        _refuse_replaced_weights(plan, folder)
    inputs = [trial.source for trial in plan.trials if trial.source]
    rules = {key: config.behaviour.digest for key, config in plan.games.items()}
    with workers, claim(folder, CONTENTS, plan.as_json(), resume, overwrite, inputs, rules) as held:
        runner = Runner(plan, progress, held.folder, workers)
        runner.resume()
        runner.train(device, checkpoint_every)
        runner.play()
        played, references = (
            runner.evaluations(own).values() for own in ([*plan.trials, *plan.solvers], plan.references)
        )
        outcome = Outcome.gather(list(played), list(references), runner.failures, plan.budget, plan.baseline)
        outcome.write(held.folder)
        held.record(finished=not outcome.failures, failures=outcome.failures)
    return replace(outcome, folder=held.folder if outcome.failures else folder)


def _refuse_replaced_weights(plan: Plan, folder: Path) -> None:
    stored = latest_request(folder, CONTENTS).get("trials", {})
    for trial in plan.trials:
        began_with = stored.get(trial.key, {}).get("weights")
        if trial.source and began_with not in (None, trial.weights):
            whose = "shipped weights" if trial.source.is_relative_to(SHIPPED) else f"weights in {trial.source}"
            raise ValueError(
                f"cannot resume {folder}: the {whose} of {trial.label} have been replaced since it began. "
                "Any results that it has still open with Comparison.load, and --overwrite starts again"
            )


def _row_label(trial: Trial) -> str:
    """An `Outcome` knows its evaluations by these."""
    is_open = trial.player is not None and adapt(trial.player, trial.config, 1).observation == "open"
    row = {"agent": trial.name, "seed": trained(trial.player, "seed") if trial.seed is None else trial.seed}
    row |= {"avoid_loops": trial.config.avoid_loops, "sees_all_cards": is_open}
    return f"{agent_label(row)} on {game_key(trial.config)}"
