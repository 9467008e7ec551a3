"""Writing files atomically, so that a crash leaves the old one or the new, and reading them with checks."""

import csv
import errno
import io
import json
import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, TextIO

FORMAT = 1  # the version of every file that this release writes, as docs/formats.md describes
PathLike = str | os.PathLike[str]


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Add the file's name to the error of a full disk. Python gives it if opening fails, but not if writing does."""
    try:
        yield
    except OSError as error:
        if error.filename is None and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = os.fspath(path)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file to write, which takes the place of `path` only once it is completely on disk."""
    # TensorBoard would read any file with "tfevents" in its name.
    partial = path.with_name(f".{path.name.replace('tfevents', 'events')}.partial")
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
    """Write a file atomically. Text is written as UTF-8."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_json(path: Path, content: Any) -> None:
    """Write a JSON file atomically."""
    write_file(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a text file that a person saved, in the encoding that its byte-order mark gives, or else in UTF-8."""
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
    """Refuse a file whose format's version is missing, or newer than this release."""
    if type(found) is not int or found < 1:
        raise ValueError(f"{source} is damaged or is not a patience-gym file: it states no format version")
    if found > FORMAT:
        raise ValueError(f"{source} has format {found}, but this release reads up to {FORMAT}: upgrade patience-gym")


def csv_text(rows: Sequence[Sequence[object]]) -> str:
    """Return rows as CSV in which no cell is a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[_inert(cell) for cell in row] for row in rows])
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


@cache
def versions() -> Mapping[str, str]:
    """Return the versions of Python and of the libraries that results depend on."""
    packages = ("patience-gym", "gymnasium", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
