"""Reading files of decks, as people and spreadsheets save them."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from patience_agents.files import PathLike
from patience_gym import parse_cards, parse_deck

MAX_LINE = 20_000  # characters; a deck takes about 160
DELIMITERS = ",;\t"
_COMMENT = re.compile(r"#|//")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("patience-gym-1252", _as_windows_1252)


def read_decks(path: PathLike) -> Iterator[tuple[str, ...]]:
    """Yield the decks of a file that has one on each line, or has a column headed `deck`."""
    lines, found = _Lines(Path(path)), False
    try:
        for text in _deck_texts(lines):
            found = True
            yield parse_deck(text)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}, line {lines.number}: {error}") from None
    finally:
        lines.file.close()
    if not found:
        raise ValueError(f"{path} holds no decks: write one on each line, or in a column headed 'deck'")


class _Lines:
    """A file's lines, counted, and read without ever holding more than one."""

    def __init__(self, path: Path) -> None:
        raw = path.open("rb")
        start = raw.peek(2)[:2]
        if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            encoding = "utf-16"
        else:
            encoding = {0: "utf-16-be", 1: "utf-16-le"}.get(start.find(0), "utf-8-sig")
        self.file, self.number = io.TextIOWrapper(raw, encoding, errors="patience-gym-1252"), 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.file.readline(MAX_LINE + 1)
        if not line:
            raise StopIteration
        self.number += 1
        if len(line) > MAX_LINE:
            raise ValueError(f"longer than {MAX_LINE:,} characters, so it is not a deck")
        return line.lstrip("\ufeff").removesuffix("\x1a")


def _deck_texts(lines: _Lines) -> Iterator[str]:
    started = False
    for line in lines:
        text = _COMMENT.split(line, 1)[0]
        column = None if started else _deck_column(line)
        if column:
            yield from _column_cells(lines, *column)
        elif _has_words(text) and not _is_heading(text) and (started or _is_mostly_cards(text)):
            started = True
            yield text


def _deck_column(line: str) -> tuple[str, int] | None:
    """The delimiter and the index of the `deck` column, if this line heads a table of several."""
    for delimiter in DELIMITERS:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        headings = [index for index, cell in enumerate(cells) if _is_heading(cell)]
        if headings and len(cells) > 1 and not line.lstrip().startswith(("# ", "//")):
            if len(headings) > 1:
                raise ValueError("more than one column is headed 'deck'")
            return delimiter, headings[0]
    return None


def _column_cells(lines: _Lines, delimiter: str, index: int) -> Iterator[str]:
    rows = (line for line in lines if not _COMMENT.match(line.lstrip(' "')))
    for cells in csv.reader(rows, delimiter=delimiter, skipinitialspace=True):
        if any(map(_has_words, cells)):
            if index >= len(cells) or not _has_words(cells[index]):
                raise ValueError("its deck column is empty")
            if not _is_heading(cells[index]):
                yield _COMMENT.split(cells[index], 1)[0]


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _is_heading(text: str) -> bool:
    return text.strip().strip("\"'").strip().casefold() == "deck"


def _is_mostly_cards(text: str) -> bool:
    """Tells a first deck, even a faulty one, from a title."""
    words, cards = re.findall(r"[^\s,;]+", text), 0
    for word in words:
        try:
            cards += len(parse_cards(word))
        except ValueError:
            continue
    return 2 * cards >= len(words) or cards > 5 or len(re.findall(r"(?i)[2-9TJQKA0][CDHS]", text)) > 40
