"""A study's finished deals, kept in files as they come in."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from patience_agents.experiments.plan import Trial
from patience_agents.experiments.samples import Sample
from patience_agents.players.arena import GAME
from patience_agents.runtime.progress import notify
from patience_agents.solving.bound import SOLVED_GAME
from patience_agents.solving.claims import claims_digest, proofs_stand
from patience_agents.storage.checkpoint import load_tensors, save_tensors
from patience_agents.storage.files import write_file

AGENT_SHARD, SOLVER_SHARD = 5000, 250  # deals
FILES = f"*-{'[0-9a-f]' * 6}-[0-9]*-[0-9]*.safetensors"


class Shards:
    """A shard is a range of places in the plan's list of deals."""

    def __init__(self, folder: Path, deals: np.ndarray) -> None:
        self.folder, self.deals = folder, deals
        self.seconds: dict[tuple[Trial, int], float | None] = {}  # of CPU time, by where each shard starts

    def split(self, trial: Trial) -> Iterator[slice]:
        size = SOLVER_SHARD if trial.is_solver else AGENT_SHARD
        return (slice(start, min(start + size, len(self.deals))) for start in range(0, len(self.deals), size))

    def save(
        self, trial: Trial, shard: slice, games: np.ndarray, sample: Sample | None, seconds: float | None = None
    ) -> None:
        self.folder.mkdir(exist_ok=True)
        columns = {name: games[name] for name in games.dtype.names or ()}
        claims = claims_digest(trial.config.game) if trial.is_solver else None
        write_file(self.path(trial, shard), save_tensors(columns, sample=sample, cpu_seconds=seconds, claims=claims))
        self.seconds[trial, shard.start] = seconds

    def load(self, trial: Trial, shard: slice) -> tuple[np.ndarray, Sample | None]:
        path, deals = self.path(trial, shard), self.deals[shard]
        columns, notes = load_tensors(path.read_bytes(), path)
        games = np.zeros(len(deals), SOLVED_GAME if trial.is_solver else GAME)
        if columns.keys() != set(games.dtype.names or ()) or not np.array_equal(columns["deal"], deals):
            raise ValueError(f"{path} is damaged: it does not hold its deals")
        for name, column in columns.items():
            games[name] = column
        # A win is shown by its line, but a loss or a best score rests on what the game claims.
        if trial.is_solver and not games["won"].all() and not proofs_stand(notes.get("claims"), trial.config.game):
            raise ValueError(f"the proofs in {path} may rest on claims that {trial.config.game.id} no longer makes")
        self.seconds[trial, shard.start] = notes.get("cpu_seconds")
        return games, notes.get("sample")

    def finished(self, trial: Trial) -> dict[int, tuple[np.ndarray, Sample | None]]:
        """Those that are whole and still hold, by where they start."""
        found = {}
        for shard in self.split(trial):
            try:
                found[shard.start] = self.load(trial, shard)
            except FileNotFoundError:
                continue
            except ValueError as error:
                notify(f"{error}; playing those deals again")
        return found

    def path(self, trial: Trial, shard: slice) -> Path:
        return self.folder / f"{trial.slug}-{shard.start}-{shard.stop}.safetensors"
