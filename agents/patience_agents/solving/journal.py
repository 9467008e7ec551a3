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
from patience_agents.storage.folders import Claim, Contents, claim
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import GameConfig

SOLUTIONS = "solutions.jsonl"
CONTENTS = Contents("solve.json", (SOLUTIONS,))
LINES_READ, LINES_REPLAYED = 1000, 20
Record = dict[str, Any]
Start = int | str  # a deal's number, or else a deck
_FIELDS = {"deck": str, "status": str, "best_score": int, "proven": bool, "ceiling": int, "moves": list}


class Journal:
    """A line for each start, in order. One that is torn, damaged or missing is solved again.

    So is a proof that rested on claims which the game no longer makes.
    """

    def __init__(self, file: IO[bytes], config: GameConfig, held: Claim) -> None:
        self.file = file
        self.config = config
        self.held = held
        self.trusts_proofs = proofs_stand(held.manifest.get("claims"), config.game)
        self.out_of_turn: dict[Start, Record] = {}  # the sound lines beyond the first fault

    def check_rules(self) -> None:
        """Play a few stored lines again. They reach endings that the seeded play behind `rules` may not."""
        self.file.seek(0)
        records = filter(None, map(self._read, itertools.islice(self.file, LINES_READ)))
        for record in sorted(records, key=lambda record: record["status"] != "won")[:LINES_REPLAYED]:
            start = {"deck": record["deck"]} if record["deal"] is None else {"deal": record["deal"]}
            if not {*record["moves"]} <= {*self.config.game.moves}:
                continue  # it is damaged, or else `rules` has told
            moments = RecordedGame(self.config.game.id, start, record["moves"], self.config.rule_options).moments
            now = any(moment.illegal for moment in moments), moments[-1].score, moments[-1].won
            if now != (False, record["best_score"], record["status"] == "won"):
                raise ValueError(
                    f"cannot resume {Path(self.file.name).parent}: the stored line for {start} no longer plays as it "
                    f"did, so the rules of {self.config.game.id} have changed. --overwrite starts again"
                )

    def replay(self, starts: Iterable[Start]) -> Iterator[Record]:
        """Yield the solutions of the first starts. Read this to its end before adding more."""
        self.file.seek(0)
        end, expected = 0, iter(starts)
        for number, line in enumerate(self.file, 1):
            record = self._read(line)
            if record is not None and self._is_stale(record):
                notify(f"{self.config.game.id} may not claim what it did, so its lost decks are solved again")
            elif record is not None and _start_of(record) == next(expected, None):
                end += len(line)
                yield record
                continue
            elif line.endswith(b"\n"):
                notify(f"{self.file.name}, line {number}, is damaged or out of place: mending from there")
            rest = filter(None, map(self._read, itertools.chain([line], self.file)))
            self.out_of_turn = {_start_of(record): record for record in rest if not self._is_stale(record)}
            break
        self.file.truncate(end)
        self.held.record(claims=claims_digest(self.config.game))  # only now that no stale proof is left

    def add(self, line: str) -> None:
        self.file.write(line.encode() + b"\n")
        self.file.flush()

    def _is_stale(self, record: Record) -> bool:
        return record["status"] == "lost" and not self.trusts_proofs

    def _read(self, line: bytes) -> Record | None:
        try:
            record = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            return None
        if "format" in record:
            check_format(record["format"], self.file.name)
        is_whole = all(isinstance(record.get(name), kind) for name, kind in _FIELDS.items())
        return record if is_whole and isinstance(record.get("deal", ""), int | None) and line.endswith(b"\n") else None


def _start_of(record: Record) -> Start:
    return record["deck"] if record["deal"] is None else record["deal"]


@contextmanager
def open_journal(
    folder: Path, config: GameConfig, request: Mapping[str, Any], resume: bool, overwrite: bool
) -> Iterator[Journal]:
    with claim(folder, CONTENTS, request, resume, overwrite, rules={config.game.id: config.behaviour.digest}) as held:
        with naming(held.folder / SOLUTIONS), (held.folder / SOLUTIONS).open("a+b") as file:
            journal = Journal(file, config, held)
            journal.check_rules()
            try:
                yield journal
            except BaseException:  # Ctrl-C too: the lines that wait for their turn are only in memory
                for record in journal.out_of_turn.values():
                    journal.add(json.dumps(record))
                raise
        held.record(finished=True)
