"""A trial's deals are played in shards, and each shard is kept in a file as it comes in."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from patience_agents.experiments.samples import Sample, sample_from
from patience_agents.experiments.trials import Trial
from patience_agents.players.arena import GAME
from patience_agents.runtime.progress import notify
from patience_agents.solving.bound import SOLVED_GAME
from patience_agents.solving.claims import claims_digest, proofs_stand
from patience_agents.storage.checkpoint import load_tensors, save_tensors
from patience_agents.storage.files import write_file

AGENT_SHARD = 5000  # deals
SOLVER_SHARD = 250
FOLDER = "shards"
FILES = f"*-{'[0-9a-f]' * 6}-[0-9]*-[0-9]*.safetensors"


class Shard(NamedTuple):
    games: np.ndarray
    cpu_seconds: float | None
    sample: Sample | None


class Shards:
    """The shards of one trial, each known by its first index in the list of deals. Stored ones are read at once."""

    def __init__(self, study: Path, trial: Trial, deals: np.ndarray) -> None:
        self.trial = trial
        self.prefix = study / FOLDER / trial.file_name
        size = SOLVER_SHARD if trial.is_solver else AGENT_SHARD
        self.deals = {start: deals[start : start + size] for start in range(0, len(deals), size)}
        self.finished: dict[int, Shard] = {}
        for start in self.deals:
            try:
                self.finished[start] = self._load(start)
            except FileNotFoundError:
                continue
            except ValueError as error:
                notify(f"{error}; playing those deals again")

    @property
    def missing(self) -> list[int]:
        return [start for start in self.deals if start not in self.finished]

    @property
    def games(self) -> np.ndarray:
        return np.concatenate([self.finished[start].games for start in self.deals])

    @property
    def cpu_seconds(self) -> float | None:
        """The time that all the games took, unless a shard is too old to say."""
        times = [shard.cpu_seconds for shard in self.finished.values() if shard.cpu_seconds is not None]
        return sum(times) if len(times) == len(self.finished) else None

    def samples(self) -> list[Sample]:
        """The distinct samples of how the agent played the finished shards."""
        samples = [shard.sample or sample_from(shard.games) for shard in self.finished.values()]
        return list({str(sample): sample for sample in samples}.values())

    def save(self, start: int, shard: Shard) -> None:
        self.prefix.parent.mkdir(exist_ok=True)
        columns = {name: shard.games[name] for name in shard.games.dtype.names or ()}
        claims = claims_digest(self.trial.config.game) if self.trial.is_solver else None
        content = save_tensors(columns, sample=shard.sample, cpu_seconds=shard.cpu_seconds, claims=claims)
        write_file(self._path(start), content)
        self.finished[start] = shard

    def _load(self, start: int) -> Shard:
        path = self._path(start)
        columns, notes = load_tensors(path.read_bytes(), path)
        games = np.zeros(len(self.deals[start]), SOLVED_GAME if self.trial.is_solver else GAME)
        if columns.keys() != set(games.dtype.names or ()) or not np.array_equal(columns["deal"], self.deals[start]):
            raise ValueError(f"{path} is damaged: it does not hold its deals")
        for name, column in columns.items():
            games[name] = column
        # A win is shown by its moves, but a loss or a best score rests on what the game claims to the solver.
        game = self.trial.config.game
        if self.trial.is_solver and not games["won"].all() and not proofs_stand(notes.get("claims"), game):
            raise ValueError(f"the proofs in {path} may rest on claims that {game.id} no longer makes")
        return Shard(games, notes.get("cpu_seconds"), notes.get("sample"))

    def _path(self, start: int) -> Path:
        return Path(f"{self.prefix}-{start}-{start + len(self.deals[start])}.safetensors")
