"""A study is a plan that is run into a folder, where it can be resumed. `benchmark` and `sweep` each run one."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from patience_agents.evaluation.deals import ChosenDeals, read_deals
from patience_agents.evaluation.evaluate import sees_all_cards, trained
from patience_agents.evaluation.rows import agent_label
from patience_agents.experiments import result_files, shards
from patience_agents.experiments.comparison import Comparison
from patience_agents.experiments.earlier import EarlierStudy
from patience_agents.experiments.plan import Plan, refuse_repeated
from patience_agents.experiments.runner import Runner
from patience_agents.experiments.trials import TRAINED, Trial, game_key, key_digest
from patience_agents.players.names import SHIPPED
from patience_agents.runtime.workers import Workers
from patience_agents.storage.folders import LOCK, Contents, hold_folder, latest_request
from patience_agents.training import run_folder
from patience_agents.training.recipe import check_device
from patience_gym.lowlevel import check_count


def _runs_and_shards(folder: Path, request: Mapping[str, Any]) -> Iterator[Path]:
    """The files that a study wrote in its subfolders. Users may keep runs there too, so only those it names count."""
    for key in request.get("trials", ()):
        for manifest in (folder / TRAINED).glob(f"*-seed*-{key_digest(key)}/{run_folder.MANIFEST}"):
            yield manifest.with_name(LOCK)
            yield from run_folder.CONTENTS.written(manifest.parent)
    yield from (folder / shards.FOLDER).glob(shards.FILES)


CONTENTS = Contents(result_files.STUDY_MANIFEST, result_files.FILES, (TRAINED, shards.FOLDER), _runs_and_shards)


@dataclass
class Study:
    """Where and how a plan is run. Nothing here changes the results."""

    folder: Path
    workers: Workers
    device: str
    checkpoint_every: int
    resume: bool
    overwrite: bool
    progress: bool

    @cached_property
    def earlier(self) -> EarlierStudy:
        return EarlierStudy(latest_request(self.folder, CONTENTS) if self.resume else {})

    def run(self, trials: list[Trial], deals: range, **fields: Any) -> Comparison:
        """Run the trials, and write their results. `fields` are the plan's `seed`, `bound`, `budget` and `baseline`."""
        plan = Plan(trials, ChosenDeals(read_deals(deals)), masks_references=not self.earlier.began_in_0_1, **fields)
        refuse_repeated(f"{_label_in_tables(trial)} on {game_key(trial.config)}" for trial in trials)
        check_count("checkpoint_every", self.checkpoint_every)
        if self.workers.cluster is None or self.device != "cuda":  # A cluster's GPUs are checked by its workers.
            check_device(self.device)
        for trial in trials:
            self._refuse_replaced_weights(trial)
        request = {
            "deals": f"{deals.start}:{deals.stop}:{deals.step}",
            "seed": plan.seed,
            "solver budget": asdict(plan.budget) if plan.bound else None,
            "trials": {trial.key: trial.stated for trial in trials},
        }
        if plan.masks_references:
            request["masks reference"] = True
        inputs = [trial.weights_file for trial in trials if trial.weights_file]
        rules = {game: config.behaviour.digest for game, config in plan.games.items()}

        with (
            self.workers,
            hold_folder(self.folder, CONTENTS, request, self.resume, self.overwrite, inputs, rules) as held,
        ):
            runner = Runner(plan, held.folder, self.workers, self.progress)
            played = runner.run(self.device, self.checkpoint_every)
            failures = [f"{trial.label}: {cause}" for trial, cause in runner.failures.items()]
            comparison = plan.comparison(played, lambda trial: agent_label(played[trial].row()))
            # A replacement takes the place of the old results only once it is whole.
            comparison = replace(comparison, failures=failures, folder=held.folder if failures else self.folder)
            result_files.write(comparison, held.folder)
            held.record(finished=not failures, failures=failures)
        return comparison

    def _refuse_replaced_weights(self, trial: Trial) -> None:
        began_with = self.earlier.trials.get(trial.key, {}).get("weights")
        if trial.weights_file and began_with and began_with != trial.stated["weights"]:
            is_shipped = trial.weights_file.is_relative_to(SHIPPED)
            weights = "shipped weights" if is_shipped else f"weights in {trial.weights_file}"
            raise ValueError(
                f"cannot resume {self.folder}: the {weights} of {trial.label} have been replaced since it began. "
                "Any results that it has still open with Comparison.load, and --overwrite starts again"
            )


def _label_in_tables(trial: Trial) -> str:
    """The label that the trial's row will have, which is also its name in the study's `Comparison`."""
    row = {
        "agent": trial.name,
        "seed": trial.training_seed,
        "unfinished_at": trained(trial.player, "unfinished_at"),
        "avoid_loops": trial.config.avoid_loops,
        "sees_all_cards": not trial.recipe and sees_all_cards(trial.player, trial.config),
    }
    return agent_label(row)
