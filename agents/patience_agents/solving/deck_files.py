"""Reading files of decks, as people and spreadsheets save them. What might be a deck is never skipped in silence."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from patience_agents.solving.boards import looks_like_a_board
from patience_agents.store.files import PathLike, open_text
from patience_gym import parse_cards, parse_deck
from patience_gym.cards import PACK

MAX_LINE = 20_000  # characters; a deck takes about 160
MAX_JSON = 64 << 20  # characters, since JSON is read whole
DELIMITERS = ",;\t"
FEW_CARDS = 5  # a title may have this many words that look like cards, as "Class 4C" has one

_A_BOARD = "A board, with one pile on each line, goes to --board or read_board"
_COMMENT = re.compile(r"#|//")
_RANK, _SUIT = "(?:10|[2-9TJQKA])", "[CDHS♣♦♥♠♧♢♡♤]"
_CARD = re.compile(rf"(?<![^\W_])(?:{_RANK}{_SUIT}|{_SUIT}{_RANK})(?![^\W_])", re.IGNORECASE)
_RUN_TOGETHER = re.compile(rf"(?:{_RANK}{_SUIT}){{{FEW_CARDS},}}", re.IGNORECASE)
_JSON_START = re.compile(r'[\s\[]*["{]')
_SPACE = re.compile(r"\s*")

Entry = tuple[str, Any]  # where a deck stands, and its cards as written


def read_decks(path: PathLike) -> Iterator[tuple[str, ...]]:
    """Yield the decks of a file that has one on each line, has a column headed `deck`, or is JSON."""
    with open_text(Path(path)) as file:
        lines, found = _Lines(file, Path(path)), False
        try:
            for deck in _decks(_entries(lines), Path(path)):
                found = True
                yield deck
        except ValueError as error:
            is_board = not found and not lines.is_bracketed and looks_like_a_board(lines.start)
            raise lines.json_fault or ValueError(
                f"{error}{f'. {_A_BOARD}' * (is_board and _A_BOARD not in str(error))}"
            ) from None
    if lines.json_fault and found:
        warnings.warn(f"{lines.json_fault}. Its decks were read line by line, and some may be missing", stacklevel=2)
    if not found:
        raise lines.json_fault or ValueError(
            f"{path} holds no decks: write one on each line, or in a column headed 'deck'"
        )


def _decks(entries: Iterator[Entry], path: Path) -> Iterator[tuple[str, ...]]:
    for place, cards in entries:
        try:
            deck = _read_deck(cards, entries)
        except ValueError as error:
            raise ValueError(f"{path}, {place}: {error}") from None
        yield deck


def _read_deck(written: Any, later: Iterator[Entry]) -> tuple[str, ...]:
    cards = parse_cards(written)
    if len(cards) <= PACK // 2 or (len(cards) < PACK and _continues(cards, later)):
        raise ValueError(
            f"this is only {len(cards)} of a deck's {PACK} cards. Each deck goes on one line, or in one cell, "
            f"in dealing order: over several, it could be either rows or piles. {_A_BOARD}"
        )
    return parse_deck(cards)


def _continues(cards: tuple[str, ...], later: Iterator[Entry]) -> bool:
    try:
        return set(cards).isdisjoint(parse_cards(next(later)[1]))
    except (StopIteration, ValueError):
        return False


class _Lines:
    """A file's lines, counted. Only JSON is ever held whole."""

    def __init__(self, file: TextIO, path: Path) -> None:
        self.file, self.path, self.number, self.exhausted = file, path, 0, False
        self.json_fault: ValueError | None = None
        start = file.read(MAX_LINE)
        self.is_bracketed = start.lstrip().startswith(("[", "{"))
        self.start = start + (file.read(MAX_JSON) if self.is_bracketed else "") + file.readline(MAX_LINE + 1)
        self._unread = io.StringIO(self.start)

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._unread.readline(MAX_LINE + 1) or self.file.readline(MAX_LINE + 1)
        if not line:
            self.exhausted = True
            raise StopIteration
        self.number += 1
        if len(line) > MAX_LINE:
            json_too = f", nor valid JSON of up to {MAX_JSON >> 20} MB" if self.is_bracketed else ""
            raise self.error(f"longer than {MAX_LINE:,} characters, so it is not a deck{json_too}")
        return line.lstrip("\ufeff").removesuffix("\x1a")

    def error(self, cause: object, number: int | None = None) -> ValueError:
        return ValueError(f"{self.path}, line {number or self.number}: {cause}")

    def report_skipping(self, kind: str) -> None:
        warnings.warn(f"{self.path}, line {self.number}: skipped as a {kind}, though it may hold a deck", stacklevel=2)


def _entries(lines: _Lines) -> Iterator[Entry]:
    values = _json_values(lines) if lines.is_bracketed and len(lines.start) < MAX_JSON else []
    for number, value in values:
        decks = _json_decks(value)
        if any(map(_holds_piles, [value, *decks])):
            raise lines.error(
                "this JSON holds piles, which are a position. A deck is its 52 cards in dealing order", number
            )
        for index, deck in enumerate(decks, 1):
            yield f"line {number}" if len(decks) == 1 else f"deck {index} of the list at line {number}", deck
    if not values:
        yield from _line_entries(lines)


def _json_values(lines: _Lines) -> list[tuple[int, Any]]:
    """The values of JSON or of JSON lines, each with its line; or none, if this is neither."""
    text, values, decoder, end, counted, number = lines.start, [], json.JSONDecoder(), 0, 0, 1
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if _JSON_START.match(text):  # and not a list as Python prints one
                place = getattr(error, "lineno", number)
                lines.json_fault = lines.error(
                    f"this is not valid JSON: {str(error).replace(f'line {place} ', '')}", place
                )
            return []
        number, counted = number + text.count("\n", counted, start), start
        values.append((number, value))
    return values


def _holds_piles(value: Any) -> bool:
    """Several short lists of cards with none in common, as they are or under names."""
    if isinstance(value, dict):
        return "deck" not in value and any(map(_holds_piles, [*value.values(), [*value.values()]]))
    if not isinstance(value, list) or not 1 < len(value) <= PACK:
        return False
    piles = [[card.upper() for card in _CARD.findall(str(pile))] for pile in value]
    cards = [card for pile in piles for card in pile]
    are_groups = max(map(len, piles)) > 1 or all(isinstance(pile, list) for pile in value)
    return bool(cards) and are_groups and max(map(len, piles)) <= PACK - 4 and len(set(cards)) == len(cards)


def _json_decks(value: Any) -> list[Any]:
    if isinstance(value, dict) and value.keys() & {"deck", "decks"} == {"decks"}:
        value = value["decks"]
    is_list = isinstance(value, list) and not all(isinstance(item, str) and _count_cards(item) < 2 for item in value)
    return [deck.get("deck", deck) if isinstance(deck, dict) else deck for deck in (value if is_list else [value])]


def _line_entries(lines: _Lines) -> Iterator[Entry]:
    started = False
    for line in lines:
        if not started and (column := _deck_column(line, lines)):
            yield from _column_entries(lines, *column)
            return
        text = _without_comment(_without_label(line), lines)
        if not _has_words(text) or _is_heading(text):
            continue
        if started or _holds_cards(text) or not _has_words(_CARD.sub("", text)):
            started = True
            yield f"line {lines.number}", text
        elif len("".join(text.split()).strip(DELIMITERS)) >= PACK or _count_cards(text) > 2:
            lines.report_skipping("title")


def _without_label(line: str) -> str:
    """A deck may follow a name and a colon, as in "Deck #1: ..."."""
    label, _, rest = line.partition(":")
    return rest if _holds_cards(rest) and not (_holds_cards(label) or _COMMENT.match(line.lstrip(' \t"'))) else line


def _without_comment(line: str, lines: _Lines) -> str:
    text, *comment = _COMMENT.split(line, 1)
    if comment and _holds_cards(comment[0]):
        lines.report_skipping("comment")
    return text


def _deck_column(line: str, lines: _Lines) -> tuple[str, int] | None:
    """The delimiter and the index of the `deck` column, if this line heads a table of several."""
    for delimiter in "" if _holds_cards(line) or line.lstrip().startswith(("# ", "//")) else DELIMITERS:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        headings = [index for index, cell in enumerate(cells) if _is_heading(cell)]
        if headings and len(cells) > 1:
            if len(headings) > 1:
                raise lines.error("more than one column is headed 'deck'")
            return delimiter, headings[0]
    return None


def _column_entries(lines: _Lines, delimiter: str, index: int) -> Iterator[Entry]:
    for number, cells in _rows(lines, delimiter):
        deck, first = cells[index] if index < len(cells) else "", "".join(cells[:1]).strip()
        is_numbered = index > 0 and (re.fullmatch(r"#\d+", first) or (re.match(r"#\S", first) and _holds_cards(deck)))
        if _COMMENT.match(first) and not is_numbered:
            _without_comment(" ".join(cells), lines)
        elif any(map(_has_words, cells)) and not (_is_heading(deck) and not _holds_cards(" ".join(cells))):
            if not _has_words(deck):
                raise lines.error("its deck column is empty", number)
            yield f"line {number}", _without_comment(_without_label(deck), lines)


def _rows(lines: _Lines, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the line on which it starts."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while True:
        number, unclosed = lines.number + 1, "a quote is not closed, so it takes in the rows below"
        try:
            cells = next(rows, None)
        except csv.Error as error:
            raise lines.error(unclosed if lines.number > number else error, number) from None
        if cells is None:
            return
        # A stray quote ends at the next one, or with the file.
        if lines.number > number and (lines.exhausted or _count_cards(" ".join(cells)) > PACK + PACK // 2):
            raise lines.error(unclosed, number)
        yield number, cells


def _count_cards(text: str) -> int:
    """Words that look like cards, with the suit on either side."""
    return len(_CARD.findall(text))


def _holds_cards(text: str) -> bool:
    return _count_cards(text) > FEW_CARDS or bool(_RUN_TOGETHER.search(text))


def _has_words(text: str) -> bool:
    """Symbols count, since Unicode has one for each playing card."""
    return any(character.isalnum() or "\U0001f0a0" <= character <= "\U0001f0ff" for character in text)


def _is_heading(text: str) -> bool:
    return text.strip().strip("\"'").strip().casefold() == "deck"
