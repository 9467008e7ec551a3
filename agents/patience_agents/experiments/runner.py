"""Carrying a plan out: train, play the deals, and gather each trial's games."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.experiments.plan import Plan, Trial
from patience_agents.experiments.samples import Sample, find_change, sample_from, take_sample
from patience_agents.experiments.shards import Shards
from patience_agents.loading import load_agent
from patience_agents.players.adapter import is_repeatable
from patience_agents.players.arena import Line, new_line, play_deals, timed
from patience_agents.runtime.progress import notify, progress_bar
from patience_agents.runtime.workers import ClusterLostError, Job, Workers, run_here
from patience_agents.solving.bound import solve_deals
from patience_agents.training.train import training_job

TRAINED, SHARDS = "trained", "shards"


class Runner:
    """Given a folder and workers, it keeps every finished part, and a trial that fails costs no other.

    Without them it plays in this thread and in one piece, keeps the moves, and lets errors through.
    """

    def __init__(self, plan: Plan, progress: bool, folder: Path | None = None, workers: Workers | None = None) -> None:
        self.plan, self.progress, self.folder, self.workers = plan, progress, folder or Path(), workers
        self.shards = Shards(folder / SHARDS, plan.deals.numbers) if folder else None
        self.trials = [*plan.trials, *plan.solvers, *plan.references]
        self.failures: dict[str, str] = {}  # by the trial's label
        self.games: dict[Trial, dict[int, np.ndarray]] = {trial: {} for trial in self.trials}  # by where they start
        self.players = {trial: trial.player for trial in self.trials}
        self.samples: dict[Trial, Sample] = {}
        self.stored_samples: dict[Trial, list[Sample]] = {}
        self.seconds = self.shards.seconds if self.shards else {}
        self.moves: dict[Trial, list[Line]] = {}

    def resume(self) -> None:
        """Take up the finished shards. Their agents must show that they play as they did."""
        assert self.shards
        for trial in self.trials:
            stored = self.shards.finished(trial)
            self.games[trial] = {start: games for start, (games, _) in stored.items()}
            samples = [sample or sample_from(games) for games, sample in stored.values()]
            self.stored_samples[trial] = list({str(sample): sample for sample in samples}.values())
        self._check([trial for trial in self.trials if trial.player is not None])

    def _check(self, trials: Sequence[Trial]) -> None:
        """Sample these agents, and refuse to add new games to old ones that they no longer repeat."""
        changes = {}
        for trial in self._sound(trials):
            player = self.players[trial]
            with self._guard(trial):
                if trial.is_users or not is_repeatable(player):  # ours need none: their stored games serve
                    self.samples[trial] = take_sample(player, trial.config, self.plan.deals.numbers, self.plan.seed)
                for sample in self.stored_samples[trial]:
                    if change := find_change(sample, player, trial.config, self.plan.seed):
                        changes[trial] = f"{trial.seeded_name} does not play as it did: {change}"
                        break
        if not changes:
            return
        is_complete = not self._missing([trial for trial in self.trials if not trial.is_solver])
        if is_complete and not any(trial.is_users for trial in changes):
            for trial, change in changes.items():
                notify(f"on {trial.config.game.id}, {change}. The study is complete, so its stored games stand")
            return
        causes = "; ".join(changes.values())
        if self.plan.began_in_0_1:
            causes += ". The study began with an earlier release, whose agents and loop rule differed"
        patterns = " ".join(f"{self.folder / SHARDS / trial.slug}-*" for trial in changes)
        raise ValueError(
            f"cannot resume {self.folder}: {causes}. To play those games again, delete {patterns}; "
            "--overwrite starts everything again"
        )

    def train(self, device: str, checkpoint_every: int) -> None:
        assert self.workers
        recipes = {trial: trial.recipe for trial in self.trials if trial.recipe}
        total = sum(recipe.steps for recipe in recipes.values())

        def job(trial: Trial, workers: Workers) -> Job:
            with self._guard(trial):
                folder = self.folder / TRAINED / trial.slug
                yield from training_job(folder, recipes[trial], workers, device, checkpoint_every, bar)
                self.players[trial] = load_agent(folder, trial.config, design=recipes[trial].design)

        with progress_bar("training", total, " steps", self.progress and total > 0) as bar:
            self.workers.run(job(trial, self.workers) for trial in recipes)
        self._check(list(recipes))

    def play(self) -> None:
        trials = [one for one in self._sound(self.trials) if not isinstance(one.player, Evaluation)]
        missing = self._missing(trials)
        done = sum(len(games) for trial in trials for games in self.games[trial].values())
        with progress_bar("playing", len(trials) * len(self.plan.deals.numbers), " games", self.progress, done) as bar:
            jobs = (self._shard_job(trial, shard, bar) for trial, shard in missing if trial.label not in self.failures)
            (self.workers.run if self.workers else run_here)(jobs)

    def _missing(self, trials: Sequence[Trial]) -> list[tuple[Trial, slice]]:
        split = self.shards.split if self.shards else lambda trial: [slice(0, None)]
        return [(trial, shard) for trial in trials for shard in split(trial) if shard.start not in self.games[trial]]

    def evaluations(self, trials: Sequence[Trial]) -> dict[Trial, Evaluation]:
        return {trial: self._evaluation(trial) for trial in self._sound(trials)}

    def _evaluation(self, trial: Trial) -> Evaluation:
        played = trial.player
        if not isinstance(played, Evaluation):
            games = np.concatenate([part for _, part in sorted(self.games[trial].items())])
            manner: dict[str, Any] = {
                "evaluation_seed": self.plan.seed,
                "moves": self.moves.get(trial),
                "choices": trial.choices,
            }
            times: Any = [self.seconds[trial, start] for start in self.games[trial]]
            manner["cpu_seconds"] = None if None in times else sum(times)
            played = Evaluation.of(
                trial.config, "", self.players[trial], games, starts=self.plan.deals.starts, **manner
            )
        seed = played.seed if trial.seed is None else trial.seed
        return replace(played, agent=trial.name, algorithm=trial.algorithm, seed=seed)

    def _shard_job(self, trial: Trial, shard: slice, bar: Any) -> Job:
        with self._guard(trial):
            plan, player, deals = self.plan, self.players[trial], self.plan.deals.numbers[shard]
            config, given = trial.config, dict[str, Any](starts=plan.deals.begin(trial.config))
            if self.workers:
                config = self.workers.sent(config)
            else:
                given["on_finish"] = bar.update
                if not (trial.is_solver or is_repeatable(player)):
                    given["moves"] = self.moves[trial] = [new_line(trial.config) for _ in deals]
            call: Callable[[], np.ndarray] = partial(solve_deals, config, deals, plan.budget, **given)
            if not trial.is_solver:
                call = partial(play_deals, player, config, deals, seed=plan.seed, **given)
            if trial.is_users and self.workers and not self.workers.is_in_process:
                call = partial(_play_in_worker, _packed(call), self.samples[trial])
            games, self.seconds[trial, shard.start] = yield partial(timed, call)
            self.games[trial][shard.start] = games
            if self.shards:
                self.shards.save(trial, shard, games, self.samples.get(trial), self.seconds[trial, shard.start])
                bar.update(len(deals))

    def _sound(self, trials: Sequence[Trial]) -> list[Trial]:
        return [trial for trial in trials if trial.label not in self.failures]

    @contextmanager
    def _guard(self, trial: Trial) -> Iterator[None]:
        """A failure ends its own trial and no other, unless the output folder or the cluster is at fault."""
        try:
            yield
        except (Exception, SystemExit) as error:  # a user's agent may call sys.exit
            unwritable = isinstance(error, OSError) and str(error.filename).startswith(str(self.folder))
            if unwritable or isinstance(error, ClusterLostError) or not self.workers:
                raise
            notes = [f"{type(error).__name__}: {error}".splitlines()[0], *getattr(error, "__notes__", ())]
            self.failures[trial.label] = ", ".join(notes)
            notify(f"{trial.label} failed: {self.failures[trial.label]}")


def _packed(call: Callable[[], np.ndarray]) -> bytes:
    """Pickled here and unpickled within the call, so that a failure of either is the trial's and not the pool's."""
    try:
        return cloudpickle.dumps(call)
    except Exception as error:  # pickling can fail in any way
        raise ValueError(f"it cannot be sent to a worker ({error}); workers=1 plays it in this process") from None


def _play_in_worker(packed: bytes, sample: Sample) -> np.ndarray:
    call = cloudpickle.loads(packed)
    agent, config, _ = call.args
    if change := find_change(sample, agent, config, call.keywords["seed"]):
        raise ValueError(
            f"it plays otherwise in a worker: {change}. A worker imports modules afresh, so it lacks what this process "
            "has put into them, such as weights: keep those in the agent itself, or pass workers=1"
        )
    return call()
