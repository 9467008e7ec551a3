"""A folder of solutions that grows as they are found, so that `solve` can stop and resume."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from patience_agents.files import check_format, write_json
from patience_agents.folders import claim

MANIFEST, SOLUTIONS = CONTENTS = "solve.json", "solutions.jsonl"


class Journal:
    """Only whole lines count, so a line torn by a crash is dropped and solved again."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def replay(self) -> Iterator[dict[str, Any]]:
        """Yield what is already solved. Read this to its end before adding more."""
        self.file.seek(0)
        end = 0
        for number, line in enumerate(self.file, 1):
            if line.endswith(b"\n"):
                try:
                    record = dict(json.loads(line))
                except (ValueError, TypeError):
                    raise ValueError(f"{self.file.name}, line {number}, is damaged: delete from there on") from None
                check_format(record.get("format"), self.file.name)
                end += len(line)
                yield record
        self.file.truncate(end)

    def add(self, line: str) -> None:
        self.file.write(line.encode() + b"\n")
        self.file.flush()


@contextmanager
def open_journal(folder: Path, request: Mapping[str, Any], resume: bool, overwrite: bool) -> Iterator[Journal]:
    with claim(folder, CONTENTS, request, resume, overwrite) as manifest:
        with (folder / SOLUTIONS).open("a+b") as file:
            yield Journal(file)
        write_json(folder / MANIFEST, manifest | {"finished": True})
