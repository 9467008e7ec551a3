"""Running trials: train, play the deals in shards, and write the results. Every finished part is kept."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from patience_agents.algorithms.loading import BASELINES, load_agent
from patience_agents.evaluation.arena import GAME, play_deals
from patience_agents.evaluation.evaluate import Evaluation, is_open_handed, read_deals, trained
from patience_agents.experiments.findings import RESULT_FILES
from patience_agents.experiments.outcome import Outcome
from patience_agents.experiments.trials import MAX_TRIALS, Trial, label_digest
from patience_agents.running.progress import notify, progress_bar
from patience_agents.running.workers import ClusterLostError, Job, Workers
from patience_agents.solving.bound import SOLVED_GAME, SOLVER, solve_deals
from patience_agents.solving.search import Budget
from patience_agents.store.checkpoint import load_tensors, save_tensors
from patience_agents.store.files import write_file
from patience_agents.store.folders import LOCK, Contents, claim, latest_request
from patience_agents.store.runs import CONTENTS as RUN
from patience_agents.training.recipe import check_device
from patience_agents.training.runs import CHECKPOINT_EVERY, training_job
from patience_gym.options import check_count

MANIFEST, TRAINED, SHARDS = "study.json", "trained", "shards"
AGENT_SHARD, SOLVER_SHARD = 5000, 250  # deals


def _runs_and_shards(folder: Path, request: Mapping[str, Any]) -> Iterator[Path]:
    """Users may keep runs of their own in `trained`, so only those that the study names are its own."""
    digests = {label_digest(label) for label in request.get("trials", ())}
    for manifest in (folder / TRAINED).glob(f"*-seed*-*/{RUN.manifest}"):
        if manifest.parent.name.rpartition("-")[2] in digests:
            yield from (manifest.parent / LOCK, *RUN.written(manifest.parent))
    yield from (folder / SHARDS).glob(f"*-{'[0-9a-f]' * 6}-[0-9]*-[0-9]*.safetensors")


CONTENTS = Contents(MANIFEST, RESULT_FILES, (TRAINED, SHARDS), _runs_and_shards)


@dataclass(frozen=True)
class Study:
    """Everything that decides the results. How they are computed, and by whom, does not."""

    trials: Sequence[Trial]
    deals: range
    seed: int = 0  # of the agents' own random numbers
    bound: bool = False
    budget: Budget = Budget()

    def __post_init__(self) -> None:
        read_deals(self.deals)
        object.__setattr__(self, "seed", check_count("seed", self.seed, 0))
        if not self.trials:
            raise ValueError("there are no agents to play")
        if len(self.trials) > MAX_TRIALS:
            raise ValueError(f"a study holds at most {MAX_TRIALS:,} trials")
        ((label, times),) = Counter(trial.label for trial in self.trials).most_common(1)
        if times > 1:
            raise ValueError(f"{label} is listed twice")
        if self.budget != Budget() and not self.bound:
            warnings.warn("the solver's budget has no effect without `bound`", stacklevel=2)

    def as_json(self) -> dict[str, Any]:
        return {
            "deals": f"{self.deals.start}:{self.deals.stop}:{self.deals.step}",
            "seed": self.seed,
            "solver budget": asdict(self.budget) if self.bound else None,
            "trials": {trial.label: trial.as_json() for trial in self.trials},
        }

    def extra_trials(self) -> tuple[list[Trial], list[Trial]]:
        """For each game, the solver if it is wanted; and greedy, if it is needed only for paired differences."""
        games = {(trial.env, str(trial.env_options)): (trial.game, trial.env_options) for trial in self.trials}.values()
        greedy = [Trial(env, options, "greedy", player=load_agent("greedy", env, options)) for env, options in games]
        solvers = [Trial(env, options, SOLVER) for env, options in games if self.bound]
        played = [(trial.game, trial.env_options) for trial in self.trials if type(trial.player) is BASELINES["greedy"]]
        return solvers, [trial for trial in greedy if (trial.game, trial.env_options) not in played]


def run_study(
    study: Study,
    folder: Path,
    workers: Workers,
    *,
    device: str = "cpu",
    checkpoint_every: int = CHECKPOINT_EVERY,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> Outcome:
    check_count("checkpoint_every", checkpoint_every)
    if workers.cluster is None or device != "cuda":  # a cluster's GPUs are checked where they are
        check_device(device)
    begun = latest_request(folder, CONTENTS).get("trials", {}) if resume else {}
    study = replace(study, trials=[trial.as_begun(begun.get(trial.label)) for trial in study.trials])
    solvers, references = study.extra_trials()
    inputs = [trial.source for trial in study.trials if trial.source]
    with workers, claim(folder, CONTENTS, study.as_json(), resume, overwrite, inputs) as held:
        runner = _Runner(study, held.folder, workers, progress)
        runner.train(device, checkpoint_every)
        runner.play([*study.trials, *solvers, *references])
        outcome = Outcome.gather(
            runner.evaluations([*study.trials, *solvers]), runner.evaluations(references), runner.failures, study.budget
        )
        outcome.write(held.folder)
        held.record(finished=not outcome.failures, failures=outcome.failures)
    return replace(outcome, folder=held.folder if outcome.failures else folder)


class _Runner:
    def __init__(self, study: Study, folder: Path, workers: Workers, progress: bool) -> None:
        self.study, self.folder, self.workers, self.progress = study, folder, workers, progress
        self.failures: dict[str, str] = {}  # by the trial's label

    def train(self, device: str, checkpoint_every: int) -> None:
        recipes = [(trial, trial.recipe) for trial in self.study.trials if trial.recipe]
        total = sum(recipe.steps for _, recipe in recipes)
        with progress_bar("training", total, " steps", self.progress and total > 0) as bar:
            self.workers.run(
                self._guarded(
                    trial, training_job(self.folder / TRAINED / trial.slug, recipe, device, checkpoint_every, bar)
                )
                for trial, recipe in recipes
            )

    def play(self, trials: Sequence[Trial]) -> None:
        (self.folder / SHARDS).mkdir(exist_ok=True)
        trials = [trial for trial in trials if trial.label not in self.failures]
        missing = [(trial, *shard) for trial in trials for shard in self._shards(trial) if not _is_whole(trial, *shard)]
        total = len(trials) * len(self.study.deals)
        done = total - sum(len(deals) for _, _, deals in missing)
        players = {trial.label: self._player(trial) for trial in trials}
        with progress_bar("playing", total, " games", self.progress, done) as bar:
            self.workers.run(
                self._guarded(trial, self._shard_job(trial, players[trial.label], path, deals, bar))
                for trial, path, deals in missing
                if trial.label not in self.failures
            )

    def evaluations(self, trials: Sequence[Trial]) -> list[Evaluation]:
        evaluations = []
        for trial in trials:
            if trial.label not in self.failures:
                player = self._player(trial)
                games = np.concatenate([_read_shard(trial, *shard) for shard in self._shards(trial)])
                seed = trained(player, "seed") if trial.seed is None else trial.seed
                played = Evaluation(trial.env, trial.env_options, trial.name, games, seed, self.study.seed, player)
                is_open = player is not None and is_open_handed(player, trial.game, trial.env_options)
                played = replace(played, algorithm=trial.algorithm, choices=trial.choices)
                evaluations.append(replace(played, avoid_loops=trial.avoid_loops, open_handed=is_open))
        return evaluations

    def _player(self, trial: Trial) -> Any:
        return (
            load_agent(self.folder / TRAINED / trial.slug, trial.game, trial.env_options)
            if trial.recipe
            else trial.player
        )

    def _shards(self, trial: Trial) -> Iterator[tuple[Path, range]]:
        size = AGENT_SHARD if trial.recipe or trial.player else SOLVER_SHARD
        for start in range(0, len(self.study.deals), size):
            deals = self.study.deals[start : start + size]
            yield self.folder / SHARDS / f"{trial.slug}-{start}-{start + len(deals)}.safetensors", deals

    def _shard_job(self, trial: Trial, player: Any, path: Path, deals: range, bar: Any) -> Job:
        call: Callable[[], np.ndarray]
        if player is None:
            call = partial(solve_deals, trial.game, read_deals(deals), trial.env_options, self.study.budget)
        else:
            options = {**trial.env_options, "avoid_loops": trial.avoid_loops}
            call = partial(play_deals, player, trial.game, read_deals(deals), options, seed=self.study.seed)
            if trial.digest and not self.workers.is_in_process:
                call = _packed(call)
        games = yield call
        write_file(path, save_tensors({name: games[name] for name in games.dtype.names}, agent=trial.digest))
        bar.update(len(deals))

    def _guarded(self, trial: Trial, job: Job) -> Job:
        """A failure ends its own trial and no other, unless the output folder or the cluster is at fault."""
        try:
            yield from job
        except Exception as error:
            unwritable = isinstance(error, OSError) and str(error.filename).startswith(str(self.folder))
            if unwritable or isinstance(error, ClusterLostError):
                raise
            self.failures[trial.label] = ", ".join(
                [f"{type(error).__name__}: {error}".splitlines()[0], *getattr(error, "__notes__", ())]
            )
            notify(f"{trial.label} failed: {self.failures[trial.label]}")


def _packed(call: Callable[[], np.ndarray]) -> Callable[[], np.ndarray]:
    """Pickled here and unpickled within the call, so that a failure of either is the trial's and not the pool's."""
    try:
        return partial(_unpack_and_call, cloudpickle.dumps(call))
    except Exception as error:  # pickling can fail in any way
        raise ValueError(f"it cannot be sent to a worker ({error}); workers=1 plays it in this process") from None


def _unpack_and_call(packed: bytes) -> np.ndarray:
    return cloudpickle.loads(packed)()


def _read_shard(trial: Trial, path: Path, deals: range) -> np.ndarray:
    columns, notes = load_tensors(path.read_bytes(), path)
    if notes.get("agent") != trial.digest:
        raise ValueError(f"{trial.name} is not as it was when it played deals {deals.start} to {deals[-1]}")
    games = np.zeros(len(deals), GAME if trial.recipe or trial.player else SOLVED_GAME)
    if columns.keys() != set(games.dtype.names or ()) or not np.array_equal(columns["deal"], read_deals(deals)):
        raise ValueError(f"{path} is damaged: it does not hold its deals")
    for name, column in columns.items():
        games[name] = column
    return games


def _is_whole(trial: Trial, path: Path, deals: range) -> bool:
    try:
        _read_shard(trial, path, deals)
    except FileNotFoundError:
        return False
    except ValueError as error:
        notify(f"{error}; playing those deals again")
        return False
    return True
