"""Running a plan with workers. Every finished part is kept in a folder, and a trial that fails costs no other."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.experiments.plan import Plan
from patience_agents.experiments.samples import Sample, checked_on_arrival, find_change, take_sample
from patience_agents.experiments.shards import Shard, Shards
from patience_agents.experiments.trials import TRAINED, Trial
from patience_agents.loading import load_agent
from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import timed
from patience_agents.runtime.progress import notify, progress_bar
from patience_agents.runtime.workers import ClusterLostError, Job, Workers
from patience_agents.training.recipe import Recipe
from patience_agents.training.train import training_job


class Runner:
    def __init__(self, plan: Plan, folder: Path, workers: Workers, progress: bool) -> None:
        self.plan = plan
        self.folder = folder
        self.workers = workers
        self.progress = progress
        self.shards = {trial: Shards(folder, trial, plan.deals.numbers) for trial in plan.all_trials}
        self.samples: dict[Trial, Sample] = {}
        self.failures: dict[Trial, str] = {}

    def run(self, device: str, checkpoint_every: int) -> dict[Trial, Evaluation]:
        """Train and play whatever the folder does not hold yet. Return the evaluations of the trials that worked."""
        recipes = {trial: trial.recipe for trial in self.shards if trial.recipe}
        self._check_agents([trial for trial in self.shards if not (trial.recipe or trial.is_solver)])

        steps = sum(recipe.steps for recipe in recipes.values())
        with progress_bar("training", steps, " steps", self.progress and steps > 0) as bar:
            self.workers.run(self._train(*pair, device, checkpoint_every, bar) for pair in recipes.items())
        self._check_agents([trial for trial in recipes if trial not in self.failures])

        total = len(self._sound()) * len(self.plan.deals.numbers)
        done = sum(len(shard.games) for own in self._sound().values() for shard in own.finished.values())
        with progress_bar("playing", total, " games", self.progress, done) as bar:
            missing = [(trial, start) for trial, own in self.shards.items() for start in own.missing]
            self.workers.run(self._play(trial, start, bar) for trial, start in missing if trial not in self.failures)
        return {
            trial: self.plan.evaluation(trial, own.games, cpu_seconds=own.cpu_seconds)
            for trial, own in self._sound().items()
        }

    def _sound(self) -> dict[Trial, Shards]:
        return {trial: own for trial, own in self.shards.items() if trial not in self.failures}

    def _check_agents(self, trials: Sequence[Trial]) -> None:
        """Sample these agents, and refuse to add new games to stored ones that they no longer repeat."""
        changes = {}
        for trial in trials:
            with self._catching_failure(trial):
                if trial.is_users or not is_repeatable(trial.player):  # For ours, the stored games are the sample.
                    self.samples[trial] = take_sample(
                        trial.player, trial.config, self.plan.deals.numbers, self.plan.seed
                    )
                for sample in self.shards[trial].samples():
                    if change := find_change(sample, trial.player, trial.config, self.plan.seed):
                        changes[trial] = f"{trial.seeded_name} does not play as it did: {change}"
                        break
        if not changes:
            return
        is_complete = not any(own.missing for trial, own in self.shards.items() if not trial.is_solver)
        if is_complete and not any(trial.is_users for trial in changes):
            for trial, change in changes.items():
                notify(f"on {trial.config.game.id}, {change}. The study is complete, so its stored games stand")
            return
        causes = "; ".join(changes.values())
        if not self.plan.masks_references:
            causes += ". The study began with an earlier release, whose agents and loop rule differed"
        patterns = " ".join(f"{self.shards[trial].prefix}-*" for trial in changes)
        raise ValueError(
            f"cannot resume {self.folder}: {causes}. To play those games again, delete {patterns}; "
            "--overwrite starts everything again"
        )

    def _train(self, trial: Trial, recipe: Recipe, device: str, checkpoint_every: int, bar: Any) -> Job:
        with self._catching_failure(trial):
            run = self.folder / TRAINED / trial.file_name
            yield from training_job(run, recipe, self.workers, device, checkpoint_every, bar)
            trial.player = load_agent(run, trial.config, design=recipe.design)

    def _play(self, trial: Trial, start: int, bar: Any) -> Job:
        with self._catching_failure(trial):
            config = self.workers.sent(trial.config)
            play = self.plan.playing(trial, config, self.shards[trial].deals[start])
            sample = self.samples.get(trial)
            if sample and trial.is_users and not self.workers.is_in_process:
                check = partial(find_change, sample, trial.player, config, self.plan.seed)
                play = checked_on_arrival(check, play)
            games, seconds = yield partial(timed, play)
            self.shards[trial].save(start, Shard(games, seconds, sample))
            bar.update(len(games))

    @contextmanager
    def _catching_failure(self, trial: Trial) -> Iterator[None]:
        """A failure ends its own trial and no other, unless the output folder or the cluster is at fault."""
        try:
            yield
        except (Exception, SystemExit) as error:  # A user's agent may call sys.exit.
            is_unwritable = isinstance(error, OSError) and str(error.filename).startswith(str(self.folder))
            if is_unwritable or isinstance(error, ClusterLostError):
                raise
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            self.failures[trial] = ", ".join([cause, *getattr(error, "__notes__", ())])
            notify(f"{trial.label} failed: {self.failures[trial]}")
