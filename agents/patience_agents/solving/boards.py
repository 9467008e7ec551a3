"""Reading and writing a board: a position with one pile, or one row across the piles, on each line."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.solving.board_lines import BARE, PILE, Line, board_lines
from patience_agents.storage.files import PathLike, open_text
from patience_gym import Game, Position, parse_cards, parse_deck
from patience_gym.lowlevel import NAMES, RANKS, SUITS, Cards, GameConfig, begin_all

MAX_BOARD = 20_000  # characters; a board takes about 250
NO_CARD = ("-", "--", ".", "*")
HEADINGS = {"stock": "Stock", "waste": "Waste", "reserve": "Reserve", "cell": "Freecells", "foundation": "Foundations"}
_LOWER_THEN_UPPER = re.compile(r"\w[cdhs]\W+\w+[CDHS]\b")
_SUIT_AND_RANK = re.compile(rf"([{SUITS}])-(10|[0-9TJQKA])", re.IGNORECASE)


def read_board(
    path: PathLike, env_id: str | Game | GameConfig, env_options: Mapping[str, Any] | None = None
) -> Position:
    """The position in a board file, checked against a game."""
    config = GameConfig.of(env_id, env_options)
    with open_text(Path(path)) as file:
        text = file.read(MAX_BOARD + 1)
    if len(text) > MAX_BOARD:
        raise ValueError(f"{path} has over {MAX_BOARD:,} characters, so it is not one board")
    board = _Board(config)
    try:
        return board.read(text)
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from None


def dealt_position(config: GameConfig, deck: Cards) -> Position:
    return begin_all(config.game, config.rule_options, [parse_deck(deck)]).positions[0]


def format_board(position: Position, config: GameConfig) -> str:
    """The text that `read_board` reads, with every card named."""
    extras = config.game.rules.EXTRA_PLACES
    count = len(position.piles) - len(extras)
    groups = {"stock": list(position.stock)}
    for group, cards in zip(extras, position.piles[count:], strict=True):
        groups.setdefault(group, []).extend(cards if group == "waste" else cards[-1:])
    lines = [f"{HEADINGS[group]}: {' '.join(cards)}" for group, cards in groups.items() if cards or group == "waste"]

    piles = []
    for cards, down in zip(position.piles[:count], position.down or [0] * count, strict=False):
        piles.append([f"<{card}>" for card in cards[:down]] + list(cards[down:]))
    rows = _layout_rows(config.game)
    if rows and all(len(pile) <= 1 for pile in piles):
        lines += [" ".join("".join(piles[pile]) or "--" for pile in row) for row in rows]
    else:
        lines += [" ".join([f"{number}:", *pile]) for number, pile in enumerate(piles, 1)]
    return "\n".join(lines)


def _layout_rows(game: Game) -> list[list[int]]:
    """The piles in each row of a game that says where they lie, from the top left."""
    rows: dict[float, list[int]] = {}
    for y, _, pile in sorted((y, x, pile) for pile, (x, y) in enumerate(game.definition.layout)):
        rows.setdefault(y, []).append(pile)
    return list(rows.values())


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


@contextmanager
def _at(line: Line) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{line.where}: {error}") from None


class _Board:
    def __init__(self, config: GameConfig) -> None:
        self.config = config
        self.game = config.game
        self.extras = config.game.rules.EXTRA_PLACES
        self.count = self.game.rules.PLACES - len(self.extras)
        self.dealt = dealt_position(config, NAMES)  # shows the shape of a deal, and which cards are face down
        self.piles: list[list[str]] = [[] for _ in range(self.count)]  # as written, with their brackets
        self.groups: dict[str, list[tuple[str, ...]]] = {}
        self.places_of_cards: dict[str, str] = {}
        self.first_face_down = ""  # where it is written

    def read(self, text: str) -> Position:
        lines = board_lines(text, has_face_down=bool(self.dealt.down))
        filled = [line for line in lines if line.label or line.text]
        if not filled:
            raise ValueError("line 1: there is no board here: write one pile on each line")
        for line in filled:
            if line.label not in (PILE, BARE):
                self._read_group(line)

        unlabelled = [line for line in filled if line.label in (PILE, BARE)]
        pile_lines = self._pile_lines(lines)
        if rows := self._rows(unlabelled, pile_lines):
            self._read_rows(unlabelled, rows)
        else:
            self._read_piles(pile_lines)
        position = self._position()
        is_new_deal = self._heights(position) == self._heights(self.dealt)
        if self.dealt.down and not position.down and (rows or is_new_deal):
            return self._face_down_as_dealt(position)
        if self.dealt.down and not position.down:
            self._refuse_lower_case_as_face_down(pile_lines)
        return position

    def _heights(self, position: Position) -> list[int]:
        return [len(pile) for pile in position.piles[: self.count]]

    def _face_down_as_dealt(self, position: Position) -> Position:
        down = [min(dealt, len(pile)) for dealt, pile in zip(self.dealt.down, position.piles, strict=True)]
        # Starting a game turns up those that are free.
        started = begin_all(self.game, self.config.rule_options, [replace(position, down=tuple(down))])
        return replace(position, down=started.positions[0].down)

    def _refuse_lower_case_as_face_down(self, lines: list[Line]) -> None:
        for line in lines:
            if _LOWER_THEN_UPPER.search(line.text):
                raise ValueError(f"{line.where}: if lower case means face down, write those cards as in '<7h>'")

    def _pile_lines(self, lines: list[Line]) -> list[Line]:
        """Blank lines are empty piles if that makes the count right, as PySolFC exports them."""
        filled = [line for line in lines if line.label == PILE or (line.label == BARE and line.text)]
        if len(filled) >= self.count or not filled:
            return filled
        # Blank lines among the labelled ones at the top, or at the bottom, only separate them.
        labelled = [index for index, line in enumerate(lines) if line.label not in (PILE, BARE)]
        first = lines.index(filled[0])
        last = lines.index(filled[-1])
        start = max((index + 1 for index in labelled if index < first), default=0)
        end = min((index for index in labelled if index > last), default=len(lines))
        block = [line for line in lines[start:end] if line.label in (PILE, BARE)]
        # Spare ones at the end do no harm, unless there is one at the start that might be the spare.
        if start == first and not any(line.label or line.text for line in block[self.count :]):
            block = block[: self.count]
        return block if len(block) == self.count else filled

    def _rows(self, lines: list[Line], pile_lines: list[Line]) -> list[list[int]]:
        """The piles that each line lies across, if the lines are rows."""
        if not lines or any(line.label == PILE for line in lines):
            return []
        widths = [len(_words(line.text)) for line in lines]
        if rows := _layout_rows(self.game):
            fits = widths[: len(rows)] == [len(row) for row in rows]
            return rows if len(lines) < self.count and (fits or len(pile_lines) < self.count) else []

        # Side by side, piles leave no telling which ones a short row is on, except in the shape of a new deal.
        heights = self._heights(self.dealt)
        rows = [[pile for pile, height in enumerate(heights) if height > depth] for depth in range(max(heights))]
        if widths != [len(row) for row in rows] or widths == heights:
            return []
        if len(pile_lines) == self.count and len(rows) in (1, self.count):
            raise ValueError(f"{lines[0].where}: this could be a row or a pile. Write each pile on a line, after a ':'")
        return rows

    def _read_piles(self, lines: list[Line]) -> None:
        title = self.game.title
        for pile, line in enumerate(lines):
            if pile == self.count:
                raise ValueError(
                    f"{line.where}: this is pile {pile + 1}, but {title} has {pile}. A file holds one board"
                )
            if line.text not in NO_CARD:
                self._add(pile, line.text, line)
        if len(lines) < self.count:
            raise ValueError(
                f"{lines[-1].where if lines else 'at its end'}: {title} has {self.count} piles, but this board has "
                f"{len(lines)}. Each pile is a line, from its bottom card to its top, and an empty one is just ':'"
            )

    def _read_rows(self, lines: list[Line], rows: list[list[int]]) -> None:
        for number, (line, row) in enumerate(zip(lines, rows, strict=False), 1):
            words = _words(line.text)
            if len(words) != len(row):
                raise ValueError(
                    f"{line.where}: row {number} of {self.game.title} has {len(row)} places, but this has "
                    f"{len(words)}. Write -- for a card that has gone, or write {self.count} piles, each after a ':'"
                )
            for pile, word in zip(row, words, strict=True):
                if word not in NO_CARD:
                    self._add(pile, word, line)
        if len(lines) < len(rows):
            raise ValueError(f"{lines[-1].where}: {self.game.title} has {len(rows)} rows, but this has {len(lines)}")
        self._read_rest_of_deck(lines[len(rows) :])

    def _read_rest_of_deck(self, lines: list[Line]) -> None:
        """Below the rows, the next card starts the waste or the foundation, and the others are the stock."""
        if not lines:
            return
        if len(lines) > 2 or (len(lines) == 2 and len(_words(lines[0].text)) > 1):
            raise ValueError(f"{lines[1].where}: label the lines below the rows, as in 'Stock:' and 'Waste:'")
        words = [word for line in lines for word in _words(line.text)]
        if len(self.extras) == 1 and self.extras[0] not in self.groups:
            self._read_group(Line(lines[0].where, self.extras[0], " ".join(words[:1])))
            words = words[1:]
        if words:
            self._read_group(Line(lines[-1].where, "stock", " ".join(words)))

    def _add(self, pile: int, text: str, line: Line) -> None:
        with _at(line):
            added = Position([text])
            if added.down and not self.game.rules.HIDES_CARDS:
                raise ValueError(f"{self.game.title} has no face-down cards")
            self._note(added.cards, line)
        if added.down:
            self.first_face_down = self.first_face_down or line.where
        self.piles[pile].append(text)

    def _note(self, cards: tuple[str, ...], line: Line) -> None:
        for card in cards:
            if card in self.places_of_cards:
                raise ValueError(f"{card} is already on {self.places_of_cards[card]}")
            self.places_of_cards[card] = line.where

    def _read_group(self, line: Line) -> None:
        group = line.label
        words = [word for word in _words(line.text) if word not in NO_CARD]
        with _at(line):
            if group in self.groups:
                name = f"{group}s" if group in ("cell", "foundation") else group
                raise ValueError(f"there is already a line for the {name}")
            if group == "foundation":
                places = self._read_foundations(words)
            elif group in ("cell", "reserve"):
                places = [(card,) for card in parse_cards(words)]
            else:
                cards = parse_cards(re.sub("[<>]", " ", " ".join(words)) if group == "stock" else words)
                places = [cards] if cards else []

            room = 1 if group == "stock" else self.extras.count(group)
            if group == "cell":
                room = min(room, self.config.rule_options.get("cells", room))
            if len(places) > room:
                name = f"{group}s" if room > 1 else group
                raise ValueError(f"{self.game.title} has {room or 'no'} {name}, but this fills {len(places)}")
            self._note(sum(places, ()), line)
        self.groups[group] = places

    def _read_foundations(self, words: list[str]) -> list[tuple[str, ...]]:
        """Each is given by its top card, as H-5 or 5H. Where there are several, they are built up in suit."""
        tops: dict[str, str] = {}  # the rank in each suit, or 0
        for word in words:
            found = _SUIT_AND_RANK.fullmatch(word)
            if not found:
                cards = parse_cards(word)
            elif found[2] == "0":
                cards = ("0" + found[1].upper(),)
            else:
                cards = parse_cards(("A" if found[2] == "1" else found[2]) + found[1])
            for card in cards:
                if card[1] in tops:
                    raise ValueError(f"there are two foundations of the suit {card[1]}")
                tops[card[1]] = card[0]

        count = self.extras.count("foundation")
        if count <= 1:
            return [(rank + suit,) for suit, rank in tops.items() if rank != "0"]
        built = {suit: tuple(lower + suit for lower in RANKS[: RANKS.find(rank) + 1]) for suit, rank in tops.items()}
        if count == len(SUITS):
            return [built.get(suit, ()) for suit in SUITS]
        return [cards for cards in built.values() if cards]

    def _position(self) -> Position:
        waiting = {group: iter(places) for group, places in self.groups.items()}
        *extras, stock = (next(waiting.get(group, iter(())), ()) for group in (*self.extras, "stock"))
        position = Position([*self.piles, *extras], stock)
        if not (fault := self._fault_in(position)):
            return position
        if self.first_face_down and not self._fault_in(replace(position, down=())):
            raise ValueError(f"{self.first_face_down}: with face-down cards, {fault}")
        if missing := [card for card in NAMES if card not in self.places_of_cards]:
            fault += f" Not on the board: {' '.join(missing)}"
        raise ValueError(f"as a whole: {fault}")

    def _fault_in(self, position: Position) -> str:
        try:
            self.game.check_position(position, self.config.rule_options)
        except ValueError as error:
            return str(error)
        return ""
