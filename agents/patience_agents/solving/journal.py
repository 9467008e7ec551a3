"""A folder of solutions that grows as they are found, so that `solve` can stop and resume."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from patience_agents.runtime.progress import notify
from patience_agents.solving.claims import claims_digest, proofs_stand
from patience_agents.storage.files import check_format, naming
from patience_agents.storage.folders import Contents, HeldFolder, hold_folder
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import GameConfig

SOLUTIONS = "solutions.jsonl"
CONTENTS = Contents("solve.json", (SOLUTIONS,))
LINES_READ = 1000  # when a folder is resumed, from which to pick those that are replayed
LINES_REPLAYED = 20
Stored = dict[str, Any]  # a solution as its JSON
Start = int | str  # a deal's number, or else a deck
_FIELDS: dict[str, Any] = {
    "deal": int | None,
    "deck": str,
    "status": str,
    "best_score": int,
    "proven": bool,
    "ceiling": int,
    "moves": list,
}


class Journal:
    """A line of JSON for each start, in order.

    A line that is torn, damaged or missing is solved again. So is a proof that rested on claims which have changed.
    """

    def __init__(self, file: IO[bytes], config: GameConfig, held: HeldFolder) -> None:
        self.file = file
        self.config = config
        self.held = held
        self.trusts_proofs = proofs_stand(held.manifest.get("claims"), config.game)
        self.out_of_turn: dict[Start, Stored] = {}  # the sound lines beyond the first fault

    def check_rules(self) -> None:
        """Play a few stored lines again, wins first. They reach endings that the manifest's digest of play may miss."""
        game = self.config.game
        self.file.seek(0)
        solutions = filter(None, map(self._read, itertools.islice(self.file, LINES_READ)))
        for solution in sorted(solutions, key=lambda one: one["status"] != "won")[:LINES_REPLAYED]:
            if not set(solution["moves"]).issubset(game.moves):
                continue  # The line is damaged, since the digest would have shown other moves.
            kind = _kind_of_start(solution)
            start = {kind: solution[kind]}
            moments = RecordedGame(game.id, start, solution["moves"], self.config.rule_options).moments
            last = moments[-1]
            ends_the_same = last.score == solution["best_score"] and last.won == (solution["status"] == "won")
            if not ends_the_same or any(moment.illegal for moment in moments):
                raise ValueError(
                    f"cannot resume {Path(self.file.name).parent}: the stored line for {start} no longer plays as it "
                    f"did, so the rules of {game.id} have changed. --overwrite starts again"
                )

    def replay(self, starts: Iterable[Start]) -> Iterator[Stored]:
        """Yield the solutions of the first starts, and cut the file after them. Read this to its end before `add`."""
        self.file.seek(0)
        end = 0
        expected = iter(starts)
        for number, line in enumerate(self.file, 1):
            solution = self._read(line)
            if solution and self._is_stale(solution):
                notify(f"{self.config.game.id} may not claim what it did, so its lost games are solved again")
            elif solution and solution[_kind_of_start(solution)] == next(expected, None):
                end += len(line)
                yield solution
                continue
            elif line.endswith(b"\n"):
                notify(f"{self.file.name}, line {number}, is damaged or out of place: mending from there")
            rest = filter(None, map(self._read, itertools.chain([line], self.file)))
            self.out_of_turn = {one[_kind_of_start(one)]: one for one in rest if not self._is_stale(one)}
            break
        self.file.truncate(end)
        self.held.record(claims=claims_digest(self.config.game))  # only now that no stale proof is left

    def add(self, solution: Stored) -> None:
        self.file.write(json.dumps(solution).encode() + b"\n")
        self.file.flush()

    def _is_stale(self, solution: Stored) -> bool:
        return solution["status"] == "lost" and not self.trusts_proofs

    def _read(self, line: bytes) -> Stored | None:
        """The solution on a line, or None if the line is torn or damaged."""
        try:
            solution = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            return None
        if "format" in solution:
            check_format(solution["format"], self.file.name)
        is_whole = all(name in solution and isinstance(solution[name], kind) for name, kind in _FIELDS.items())
        return solution if is_whole and line.endswith(b"\n") else None


def _kind_of_start(solution: Stored) -> str:
    return "deck" if solution["deal"] is None else "deal"


@contextmanager
def open_journal(
    folder: Path, config: GameConfig, request: Mapping[str, Any], resume: bool, overwrite: bool
) -> Iterator[Journal]:
    """Hold a folder for a request, and mark it as finished if the block ends with no error."""
    rules = {config.game.id: config.behaviour.digest}
    with hold_folder(folder, CONTENTS, request, resume, overwrite, rules=rules) as held:
        with naming(held.folder / SOLUTIONS), (held.folder / SOLUTIONS).open("a+b") as file:
            journal = Journal(file, config, held)
            journal.check_rules()
            try:
                yield journal
            except BaseException:  # Ctrl-C too: the lines that wait for their turn are only in memory
                for solution in journal.out_of_turn.values():
                    journal.add(solution)
                raise
        held.record(finished=True)
