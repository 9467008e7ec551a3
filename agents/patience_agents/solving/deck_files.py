"""Reading files of decks, as people and spreadsheets save them. What might be a deck is never skipped in silence."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from patience_agents.solving.board_lines import looks_like_a_board
from patience_agents.solving.reading import STRICT_JSON, errors_at
from patience_agents.storage.files import PathLike, open_text
from patience_gym import Game, parse_cards, parse_deck
from patience_gym.lowlevel import NAMES, PACK, find_game

MAX_LINE = 20_000  # characters; a deck of one pack takes about 160
MAX_JSON = 64 << 20  # characters, since JSON is read whole
DELIMITERS = ",;\t"
FEW_CARDS = 5  # a title may have this many words that look like cards, as "Class 4C" has one

_A_BOARD = "A board, which shows where each card lies, goes to --board or read_board"
_DECK_KEYS = ("deck", "decks")
_RANK = "(?:10|[2-9TJQKA])"
_SUIT = "[CDHS♣♦♥♠♧♢♡♤]"
_CARD = re.compile(rf"(?<![^\W_])(?:{_RANK}{_SUIT}|{_SUIT}{_RANK})(?![^\W_])", re.IGNORECASE)  # suit on either side
_RUN_TOGETHER = re.compile(rf"(?:{_RANK}{_SUIT}){{{FEW_CARDS},}}", re.IGNORECASE)
_WORDS = re.compile(r"[^\W_]|[\U0001f0a0-\U0001f0ff]")  # letters, digits, and Unicode's playing cards
_COMMENT = re.compile(r"#|//")
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_OPENING_BRACKET = re.compile(r"^[ \t]*[\[{]", re.MULTILINE)
_SURELY_JSON = re.compile(r'[\s\[]*["{]')  # and not a list as Python prints one
_BETWEEN_JSON = re.compile(r"(?:\s+|(?:#|//|```|~~~).*)*")  # space, comments and code fences

Entry = tuple[str, Any]  # where a deck stands in the file, and its cards as written


def read_decks(path: PathLike, env_id: str | Game | None = None) -> Iterator[tuple[str, ...]]:
    """Read a file of decks, in UTF-8 or in UTF-16 with its byte-order mark. It may hold:

    - a deck on each line, perhaps after a label such as `Deck #1:`;
    - columns, of which one is headed `deck`, with commas, semicolons or tabs between them;
    - up to 64 MB of JSON or JSON lines, with a deck, a list of decks, or objects that have `deck` or `decks`. It may be
      in a code fence.

    Titles above the first deck, blank rows and comments (`#` or `//`) are skipped, with a warning if they might hold a
    deck. A deck over several lines is refused, since it could be rows or piles. So are JSON that is broken, repeats a
    key or holds piles, an unclosed quote, and a line of over 20,000 characters. Save a spreadsheet as CSV.

    Args:
        path: The file.
        env_id: The game whose cards each deck must have. Without it, they are one ordinary pack.

    Returns:
        An iterator of the decks. Each is a tuple of card names, in dealing order.

    Raises:
        ValueError: A deck is bad. The message has its line and the cause.
    """
    pack = NAMES if env_id is None else find_game(env_id).pack.names
    has_decks = False
    with open_text(Path(path)) as text:
        file = _DeckFile(text, path, pack)
        entries = file.entries()
        try:
            for place, cards in entries:
                with errors_at(f"{path}, {place}"):
                    deck = _read_deck(cards, entries, pack)
                has_decks = True
                yield deck
            if not has_decks:
                raise ValueError(f"{path} holds no decks: write one on each line, or in a column headed 'deck'")
        except ValueError as error:
            message = str(error)
            is_board = not has_decks and file.json_start is None and looks_like_a_board(file.head)
            if is_board and _A_BOARD not in message:
                message += f". {_A_BOARD}"
            raise file.json_fault or ValueError(message) from None
    if file.json_fault:
        warnings.warn(f"{file.json_fault}. Its decks were read line by line, and some may be missing", stacklevel=2)


def _read_deck(written: Any, later: Iterator[Entry], pack: tuple[str, ...]) -> tuple[str, ...]:
    if isinstance(written, dict):
        raise ValueError(f"this object has no 'deck' or 'decks' among its keys, {list(written)!r:.80}")
    cards = parse_cards(written)
    if len(cards) <= len(pack) // 2 or (len(cards) < len(pack) and _goes_on(cards, later, pack)):
        raise ValueError(
            f"this is only {len(cards)} of a deck's {len(pack)} cards. Each deck goes on one line, or in one cell, "
            f"in dealing order: over several, it could be either rows or piles. {_A_BOARD}"
        )
    if len(cards) == 2 * len(pack) == 2 * PACK:
        raise ValueError(f"this is {len(cards)} cards, not {PACK}. For a game of two packs, name the game")
    return parse_deck(cards, pack)


def _goes_on(cards: tuple[str, ...], later: Iterator[Entry], pack: tuple[str, ...]) -> bool:
    """Whether the next entry could be more of the same deck."""
    try:
        _, written = next(later)
        return _has_no_extra_copy(cards + parse_cards(written), pack)
    except (StopIteration, ValueError):
        return False


def _has_no_extra_copy(cards: Iterable[str], pack: tuple[str, ...]) -> bool:
    return max(Counter(cards).values(), default=0) <= pack.count(pack[0])


class _DeckFile:
    """Finds the entries of a file. It is read as a stream, unless it may be JSON."""

    def __init__(self, file: TextIO, path: PathLike, pack: tuple[str, ...]) -> None:
        self.file = file
        self.path = path
        self.pack = pack
        self.number = 0  # of the latest line that was read
        self.is_at_end = False
        self.head = file.read(MAX_LINE) + file.readline(MAX_LINE + 1)
        self.json_start = None  # where JSON may begin: after titles and comments, but before any deck
        self.json_fault: ValueError | None = None
        opening = _OPENING_BRACKET.search(self.head)
        if opening and not _holds_cards(_COMMENT_LINE.sub("", self.head[: opening.start()])):
            self.json_start = opening.start()
            self.head += file.read(MAX_JSON) + file.readline(MAX_LINE + 1)
        self.unread_head = io.StringIO(self.head)
        self.lines = self._read_lines()

    def entries(self) -> Iterator[Entry]:
        """The first thing after the titles decides the form of the whole file."""
        has_begun = False
        while True:
            if not has_begun and (values := self._json_values()):
                yield from self._json_entries(values)
                return
            line = next(self.lines, None)
            if line is None:
                return
            if not has_begun and (column := self._deck_column(line)):
                yield from self._column_entries(*column)
                return
            text = self._without_comment(_without_label(line))
            if not _WORDS.search(text) or _is_heading(text):
                continue
            if has_begun or _holds_cards(text) or not _WORDS.search(_CARD.sub("", text)):
                has_begun = True
                yield f"line {self.number}", text
            elif len("".join(text.split()).strip(DELIMITERS)) >= PACK or _count_cards(text) > 2:
                self._warn_of_skipping("title", self.number)

    def _read_lines(self) -> Iterator[str]:
        while line := self.unread_head.readline(MAX_LINE + 1) or self.file.readline(MAX_LINE + 1):
            self.number += 1
            if len(line) > MAX_LINE:
                nor_json = "" if self.json_start is None else f", nor valid JSON of up to {MAX_JSON >> 20} MB"
                raise self._error(f"longer than {MAX_LINE:,} characters, so it is not a deck{nor_json}", self.number)
            yield line.lstrip("\ufeff").removesuffix("\x1a")
        self.is_at_end = True

    def _error(self, cause: object, number: int) -> ValueError:
        return ValueError(f"{self.path}, line {number}: {cause}")

    def _warn_of_skipping(self, kind: str, number: int) -> None:
        warnings.warn(f"{self.path}, line {number}: skipped as a {kind}, though it may hold a deck", stacklevel=2)

    def _without_comment(self, line: str) -> str:
        text, *comment = _COMMENT.split(line, 1)
        if comment and _holds_cards(comment[0]):
            self._warn_of_skipping("comment", self.number)
        return text

    def _deck_column(self, line: str) -> tuple[str, int] | None:
        """The delimiter and the index of the `deck` column, if this line heads several columns."""
        if _holds_cards(line) or line.lstrip().startswith(("# ", "//")):
            return None
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            headings = [index for index, cell in enumerate(cells) if _is_heading(cell)]
            if len(headings) > 1:
                raise self._error("more than one column is headed 'deck'", self.number)
            if headings and len(cells) > 1:
                return delimiter, headings[0]
        return None

    def _column_entries(self, delimiter: str, index: int) -> Iterator[Entry]:
        for number, cells in self._rows(delimiter):
            row = " ".join(cells)
            if not _WORDS.search(row):
                continue
            deck = cells[index] if index < len(cells) else ""
            first = cells[0].strip()
            # A row that starts with a name such as "#2" is no comment.
            is_named = re.fullmatch(r"#\d+", first) or (re.match(r"#\S", first) and _holds_cards(deck))
            if _COMMENT.match(first) and not (index > 0 and is_named):
                self._without_comment(row)
            elif not _WORDS.search(deck):
                raise self._error("its deck column is empty", number)
            elif not _is_heading(deck) or _holds_cards(row):
                yield f"line {number}", self._without_comment(_without_label(deck))

    def _rows(self, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the number of the line on which it starts."""
        unclosed = "a quote is not closed, so it takes in the rows below"
        number = self.number + 1
        try:
            for cells in csv.reader(self.lines, delimiter=delimiter, skipinitialspace=True):
                # A stray quote ends at the next one, or with the file.
                if self.number > number and (self.is_at_end or _count_cards(" ".join(cells)) > 1.5 * len(self.pack)):
                    raise self._error(unclosed, number)
                yield number, cells
                number = self.number + 1
        except csv.Error as error:
            raise self._error(unclosed if self.number > number else error, number) from None

    def _json_values(self) -> list[tuple[int, Any]]:
        """If the rest of the file is JSON or JSON lines, its values, each with the number of its line."""
        text = self.head
        end = self.unread_head.tell()
        if end != self.json_start or len(text) >= MAX_JSON:
            return []
        values = []
        comments_with_cards = []
        number = self.number + 1
        while between := _BETWEEN_JSON.match(text, end):
            for offset, skipped in enumerate(between[0].split("\n")):
                if _holds_cards(skipped):
                    comments_with_cards.append(number + offset)
            number += between[0].count("\n")
            if between.end() == len(text):
                break
            try:
                value, end = STRICT_JSON.raw_decode(text, between.end())
            except (ValueError, RecursionError) as error:
                if _SURELY_JSON.match(text, self.json_start):
                    number = getattr(error, "lineno", number)
                    cause = str(error).replace(f"line {number} ", "")
                    self.json_fault = self._error(f"this is not valid JSON: {cause}", number)
                return []
            values.append((number, value))
            number += text.count("\n", between.end(), end)
        for number in comments_with_cards:
            self._warn_of_skipping("comment", number)
        return values

    def _json_entries(self, values: list[tuple[int, Any]]) -> Iterator[Entry]:
        for number, value in values:
            decks = list(self._json_decks(value, number))
            for index, deck in enumerate(decks, 1):
                place = f"line {number}" if len(decks) == 1 else f"deck {index} of the list at line {number}"
                yield place, deck

    def _json_decks(self, value: Any, number: int) -> Iterator[Any]:
        """A value is a deck, a list of values, or an object with values under `deck` and `decks`."""
        if isinstance(value, dict) and any(key.casefold() in _DECK_KEYS for key in value):
            for key, item in value.items():
                name = key.casefold()
                if name == "deck" or (name == "decks" and item != []):
                    yield from self._json_decks(item, number)
                elif "deck" in name and _holds_cards(str(item)):
                    self._warn_of_skipping(f"key other than 'deck' and 'decks', {key!r:.40}", number)
        elif _holds_piles(value, self.pack):
            cause = f"this JSON holds piles, which are a position. A deck is its cards in dealing order. {_A_BOARD}"
            raise self._error(cause, number)
        elif isinstance(value, list) and not all(isinstance(item, str) and _count_cards(item) < 2 for item in value):
            for item in value:
                yield from self._json_decks(item, number)
        else:
            yield value


def _holds_piles(value: Any, pack: tuple[str, ...]) -> bool:
    """Whether it has several short lists of cards that could share a pack, as they are or under names."""
    if isinstance(value, dict):
        items = list(value.values())
        return any(_holds_piles(item, pack) for item in [items, *items])
    if not isinstance(value, list) or not 1 < len(value) <= len(pack):
        return False
    piles = [_CARD.findall(str(pile)) for pile in value]
    cards = [card.upper() for pile in piles for card in pile]
    tallest = max(map(len, piles))
    are_groups = tallest > 1 or all(isinstance(pile, list) for pile in value)
    return are_groups and 0 < tallest <= len(pack) - 4 and _has_no_extra_copy(cards, pack)


def _without_label(line: str) -> str:
    """A deck may follow a name and a colon, as in "Deck #1: ..."."""
    label, _, rest = line.partition(":")
    is_comment = _COMMENT.match(line.lstrip(' \t"'))
    return rest if _holds_cards(rest) and not _holds_cards(label) and not is_comment else line


def _count_cards(text: str) -> int:
    return len(_CARD.findall(text))


def _holds_cards(text: str) -> bool:
    """Whether it has more words that look like cards than a title would."""
    return _count_cards(text) > FEW_CARDS or bool(_RUN_TOGETHER.search(text))


def _is_heading(text: str) -> bool:
    return text.strip().strip("\"'").strip().casefold() == "deck"
