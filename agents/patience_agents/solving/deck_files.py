"""Reading files of decks, as people and spreadsheets save them. What might be a deck is never skipped in silence."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from patience_agents.solving.board_lines import looks_like_a_board, without_repeated_keys
from patience_agents.storage.files import PathLike, open_text
from patience_gym import parse_cards, parse_deck
from patience_gym.lowlevel import PACK

MAX_LINE = 20_000  # characters; a deck takes about 160
MAX_JSON = 64 << 20  # characters, since JSON is read whole
DELIMITERS = ",;\t"
FEW_CARDS = 5  # a title may have this many words that look like cards, as "Class 4C" has one

_A_BOARD = "A board, which shows where each card lies, goes to --board or read_board"
_DECK_KEYS = ("deck", "decks")
_COMMENT = re.compile(r"#|//")
_RANK, _SUIT = "(?:10|[2-9TJQKA])", "[CDHS♣♦♥♠♧♢♡♤]"
_CARD = re.compile(rf"(?<![^\W_])(?:{_RANK}{_SUIT}|{_SUIT}{_RANK})(?![^\W_])", re.IGNORECASE)
_RUN_TOGETHER = re.compile(rf"(?:{_RANK}{_SUIT}){{{FEW_CARDS},}}", re.IGNORECASE)
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_OPENING = re.compile(r"^[ \t]*[\[{]", re.MULTILINE)
_JSON_START = re.compile(r'[\s\[]*["{]')
_BETWEEN_JSON = re.compile(r"(?:\s+|(?:#|//|```|~~~).*)*")  # space, comments and code fences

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
            message = str(error)
            is_board = not found and lines.json_start is None and looks_like_a_board(lines.start)
            if is_board and _A_BOARD not in message:
                message += f". {_A_BOARD}"
            raise lines.json_fault or ValueError(message) from None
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
    if isinstance(written, dict):
        raise ValueError(f"this object has no 'deck' or 'decks' among its keys, {list(written)!r:.80}")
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
        self.start = file.read(MAX_LINE) + file.readline(MAX_LINE + 1)
        opening = _OPENING.search(self.start)
        self.json_start = None  # where JSON may begin: after titles and comments, but before any deck
        if opening and not _holds_cards(_COMMENT_LINE.sub("", self.start[: opening.start()])):
            self.json_start = opening.start()
            self.start += file.read(MAX_JSON) + file.readline(MAX_LINE + 1)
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
            json_too = f", nor valid JSON of up to {MAX_JSON >> 20} MB" if self.json_start is not None else ""
            raise self.error(f"longer than {MAX_LINE:,} characters, so it is not a deck{json_too}")
        return line.lstrip("\ufeff").removesuffix("\x1a")

    def error(self, cause: object, number: int | None = None) -> ValueError:
        return ValueError(f"{self.path}, line {number or self.number}: {cause}")

    def report_skipping(self, kind: str, number: int | None = None) -> None:
        place = f"{self.path}, line {number or self.number}"
        warnings.warn(f"{place}: skipped as a {kind}, though it may hold a deck", stacklevel=2)

    def is_at_json(self) -> bool:
        return self._unread.tell() == self.json_start and len(self.start) < MAX_JSON


def _entries(lines: _Lines) -> Iterator[Entry]:
    started = False
    while True:
        if not started and lines.is_at_json() and (values := _json_values(lines)):
            yield from _json_entries(values, lines)
            return
        line = next(lines, None)
        if line is None:
            return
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


def _json_values(lines: _Lines) -> list[tuple[int, Any]]:
    """The values of JSON or of JSON lines, each with its line; or none, if this is neither."""
    text = lines.start
    decoder = json.JSONDecoder(object_pairs_hook=without_repeated_keys)
    values = []
    comments_with_cards = []
    number = lines.number + 1
    end = lines.json_start or 0
    while True:
        between = _BETWEEN_JSON.match(text, end)
        assert between  # it may be empty
        for offset, skipped in enumerate(between[0].split("\n")):
            if _holds_cards(skipped):
                comments_with_cards.append(number + offset)
        number += between[0].count("\n")
        start = between.end()
        if start == len(text):
            break
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if _JSON_START.match(text, lines.json_start or 0):  # and not a list as Python prints one
                place = getattr(error, "lineno", number)
                cause = str(error).replace(f"line {place} ", "")
                lines.json_fault = lines.error(f"this is not valid JSON: {cause}", place)
            return []
        values.append((number, value))
        number += text.count("\n", start, end)
    for number in comments_with_cards:
        lines.report_skipping("comment", number)
    return values


def _json_entries(values: list[tuple[int, Any]], lines: _Lines) -> Iterator[Entry]:
    for number, value in values:
        decks = list(_json_decks(value, number, lines))
        for index, deck in enumerate(decks, 1):
            yield f"line {number}" if len(decks) == 1 else f"deck {index} of the list at line {number}", deck


def _json_decks(value: Any, number: int, lines: _Lines) -> Iterator[Any]:
    """A value is a deck, a list of values, or an object with values under `deck` and `decks`."""
    if isinstance(value, dict) and any(key.casefold() in _DECK_KEYS for key in value):
        for key, item in value.items():
            if key.casefold() == "decks" and item == []:
                continue
            if key.casefold() in _DECK_KEYS:
                yield from _json_decks(item, number, lines)
            elif "deck" in key.casefold() and _holds_cards(str(item)):
                lines.report_skipping(f"key other than 'deck' and 'decks', {key!r:.40}", number)
    elif _holds_piles(value):
        cause = f"this JSON holds piles, which are a position. A deck is its 52 cards in dealing order. {_A_BOARD}"
        raise lines.error(cause, number)
    elif isinstance(value, list) and not all(map(_is_one_card, value)):
        for item in value:
            yield from _json_decks(item, number, lines)
    else:
        yield value


def _is_one_card(value: Any) -> bool:
    return isinstance(value, str) and _count_cards(value) < 2


def _holds_piles(value: Any) -> bool:
    """Several short lists of cards with none in common, as they are or under names."""
    if isinstance(value, dict):
        return any(map(_holds_piles, [*value.values(), [*value.values()]]))
    if not isinstance(value, list) or not 1 < len(value) <= PACK:
        return False
    piles = [[card.upper() for card in _CARD.findall(str(pile))] for pile in value]
    cards = [card for pile in piles for card in pile]
    are_groups = max(map(len, piles)) > 1 or all(isinstance(pile, list) for pile in value)
    return bool(cards) and are_groups and max(map(len, piles)) <= PACK - 4 and len(set(cards)) == len(cards)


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
