"""Writing files so that a crash leaves the old one or the new, and reading them with their version checked."""

import csv
import errno
import io
import json
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, TextIO

FORMAT = 1  # of every file that this release writes; docs/formats.md describes them
PathLike = str | os.PathLike[str]


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Say which file a full disk stopped. Python names the file if opening it fails, but not if writing does."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = os.fspath(path)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is completely on disk."""
    partial = path.with_name(f".{path.name.replace('tfevents', 'events')}.partial")  # hidden from TensorBoard too
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, content: Any) -> None:
    write_file(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a file that a person saved: as its byte-order mark says, or else as UTF-8."""
    with path.open("rb") as raw:
        start = raw.peek(4)[:4]
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            raise ValueError(f"{path} is not a text file; save a spreadsheet's .xlsx, .xls or .ods as CSV")
        yield io.TextIOWrapper(raw, json.detect_encoding(start), errors="replace")


def read_json(path: Path) -> Any:
    """Read one of our JSON files: an object, or a list of objects, with a format version in each."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    for record in content if isinstance(content, list) else [content]:
        check_format(record.get("format") if isinstance(record, dict) else None, path)
    return content


def check_format(found: object, source: object) -> None:
    if type(found) is not int or found < 1:
        raise ValueError(f"{source} is damaged or is not a patience-gym file: it states no format version")
    if found > FORMAT:
        raise ValueError(f"{source} has format {found}, but this release reads up to {FORMAT}: upgrade patience-gym")


def csv_text(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[_inert(cell) for cell in row] for row in rows])
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    starts_formula = isinstance(cell, str) and (
        cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(("\t", "\r"))
    )
    return f"'{cell}" if starts_formula else cell


def versions() -> Mapping[str, str]:
    packages = ("patience-gym", "gymnasium", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
