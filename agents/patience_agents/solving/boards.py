"""Reading and writing a board: a position with one pile, or one row across the piles, on each line."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.solving.board_lines import PILE, Line, board_lines
from patience_agents.solving.pysol import PYSOL_SUITS
from patience_agents.solving.reading import errors_at
from patience_agents.storage.files import PathLike, open_text
from patience_gym import Game, Position, parse_cards
from patience_gym.lowlevel import RANKS, SUITS, Cards, GameConfig, begin_all

MAX_BOARD = 20_000  # characters; a board takes about 250
NO_CARD = ("-", "--", ".", "*")
HEADINGS = {"stock": "Stock", "waste": "Waste", "reserve": "Reserve", "cell": "Freecells", "foundation": "Foundations"}
_LOWER_THEN_UPPER = re.compile(r"\w[cdhs]\W+\w+[CDHS]\b")
_SUIT_AND_RANK = re.compile(rf"([{SUITS}])-(10|[0-9TJQKA])", re.IGNORECASE)
_RANK_ALONE = re.compile(r"(?<![\w-])(10|[2-9TJQKA])(?![\w♣♦♥♠♧♢♡♤-])", re.IGNORECASE)


def read_board(
    path: PathLike, env_id: str | Game | GameConfig, env_options: Mapping[str, Any] | None = None
) -> Position:
    """Read one position from a file of at most 20,000 characters.

    The usual form has a pile on each line, from the bottom card up. PySolFC exports it, and Freecell Solver and Black
    Hole Solver read it. Titles, comments and code fences are skipped, and encodings are as for `read_decks`.

    - A pile may begin with `:` or with its number, as in `3:`. An empty pile is a `:` alone. Blank lines count as piles
      only if they make the number of piles right.
    - `Talon:` or `Stock:` begins the stock, from the next card. `Waste:` and `Reserve:` begin theirs, from the bottom.
    - `Freecells:` or `FC:` begins the cells, with `-` for an empty one.
    - `Foundations:` or `Founds:` begins the top card of each, as `H-5` or `5H`. Where there are several, each is built
      up in suit from its ace. Spider's finished suits may be listed so, or left out.
    - A face-down card is `<7H>`, `[7H]` or `(7H)`. A pasted list such as `[7H, 8S]` is an ordinary pile. `[7H 8S]` is
      refused, because it could be either. A board that marks no card is face down where the game deals so, if it is in
      rows or has the shape of a new deal.
    - Cards that are left out are out of play, if the game allows that.
    - In a game of one or two suits, the board may use other suits. With one suit, ranks alone will do.

    These forms are read too:

    - A new deal in rows, each of which lies across the piles from the left. Klondike's seven rows could also be seven
      piles, so they are refused. Spider's sixth row needs `--` for each pile that has no sixth card.
    - Pyramid or TriPeaks in rows from the top, with `--` for a card that has gone. The rest of the deck follows on one
      line. Its first card starts the waste or the foundation, and may have a line to itself.
    - The JSON of Solvitaire and lonelybot, with the keys `tableau piles`, `stock`, `waste`, `cells`, `reserve`,
      `foundations` and `hole`. The stock is dealt from its end. A suit in lower case means face down, if the game deals
      any card so.
    - The 156 digits of Klondike-Solver and MinimalKlondike, and the former's line `Talon: waste ==> stock <==`.

    Args:
        path: The file.
        env_id, env_options: The game, and its options.

    Returns:
        A `Position`.

    Raises:
        ValueError: The board does not fit the game. The message has its line and the cause.
    """
    config = GameConfig.of(env_id, env_options)
    with open_text(Path(path)) as file:
        text = file.read(MAX_BOARD + 1)
    if len(text) > MAX_BOARD:
        raise ValueError(f"{path} has over {MAX_BOARD:,} characters, so it is not one board")
    reader = _BoardReader(config)
    try:
        return reader.read(text)
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from None


def dealt_position(config: GameConfig, deck: Cards) -> Position:
    """The position at the start of a game with this deck."""
    return begin_all(config.game, config.rule_options, [config.game.parse_deck(deck)]).positions[0]


def format_board(position: Position, config: GameConfig) -> str:
    """The text that `read_board` reads, with every card named."""
    extras = config.game.rules.EXTRA_PLACES
    count = len(position.piles) - len(extras)
    groups = {"stock": list(position.stock)}
    for group, cards in zip(extras, position.piles[count:], strict=True):
        groups.setdefault(group, []).extend(cards if group == "waste" else cards[-1:])
    lines = [f"{HEADINGS[group]}: {' '.join(cards)}" for group, cards in groups.items() if cards or group == "waste"]

    piles = []
    for pile, cards in enumerate(position.piles[:count]):
        down = position.down[pile] if position.down else 0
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
    spots = [(y, x, pile) for pile, (x, y) in enumerate(game.definition.layout)]
    for y, _, pile in sorted(spots):
        rows.setdefault(y, []).append(pile)
    return list(rows.values())


def _words(text: str) -> list[str]:
    return re.findall(r"[^\s,;]+", text)


class _BoardReader:
    """Fits the lines of one board to the places of a game."""

    def __init__(self, config: GameConfig) -> None:
        self.config = config
        self.game = config.game
        self.extras = config.game.rules.EXTRA_PLACES
        self.count = self.game.rules.PLACES - len(self.extras)
        self.pack = self.game.pack.names
        self.copies = self.pack.count(self.pack[0])
        self.dealt = dealt_position(config, self.pack)  # shows the shape of a deal, and which cards are face down
        self.piles: list[list[str]] = [[] for _ in range(self.count)]  # as written, with their brackets
        self.groups: dict[str, list[tuple[str, ...]]] = {}  # the cards of each place that is no pile
        self.written_at: dict[str, list[str]] = {}  # for each card, the line of each copy
        self.first_face_down = ""  # where it is written

    def read(self, text: str) -> Position:
        lines = board_lines(text, has_face_down=bool(self.dealt.down))
        if all(line.is_blank for line in lines):
            raise ValueError("line 1: there is no board here: write one pile on each line")
        if len(self.game.pack.suits) == 1:  # its cards may be written as ranks alone
            suit = self.pack[0][1]
            lines = [line._replace(text=_RANK_ALONE.sub(rf"\1{suit}", line.text)) for line in lines]
        for line in lines:
            if line.is_group:
                self._read_group(line)

        filled = [line for line in lines if not (line.is_group or line.is_blank)]
        pile_lines = self._with_empty_piles(filled, lines)
        if rows := self._rows(filled, pile_lines):
            self._read_rows(filled, rows)
        else:
            self._read_piles(pile_lines)
        position = self._position()
        if position.down or not self.dealt.down:
            return position

        # The game deals cards face down, but the board marks none.
        if rows or self._is_new_deal(position):
            return self._face_down_as_dealt(position)
        for line in filled:
            if _LOWER_THEN_UPPER.search(line.text):
                raise ValueError(f"{line.where}: if lower case means face down, write those cards as in '<7h>'")
        return position

    def _heights(self, position: Position) -> list[int]:
        return [len(pile) for pile in position.piles[: self.count]]

    def _is_new_deal(self, position: Position) -> bool:
        """Programs differ on which of Spider's piles get the extra cards."""
        heights = self._heights(position)
        dealt = self._heights(self.dealt)
        has_whole_stock = len(position.stock) == len(self.dealt.stock) > 0
        return heights == dealt or (has_whole_stock and sorted(heights) == sorted(dealt))

    def _face_down_as_dealt(self, position: Position) -> Position:
        down = [min(dealt, len(pile)) for dealt, pile in zip(self.dealt.down, position.piles, strict=True)]
        heights = self._heights(position)
        if heights != self._heights(self.dealt) and self._is_new_deal(position):
            down_at_height = dict(zip(self._heights(self.dealt), self.dealt.down, strict=False))
            down[: self.count] = [down_at_height[height] for height in heights]
        # Starting a game turns up those that are free.
        started = begin_all(self.game, self.config.rule_options, [replace(position, down=tuple(down))])
        return replace(position, down=started.positions[0].down)

    def _with_empty_piles(self, filled: list[Line], lines: list[Line]) -> list[Line]:
        """Blank lines are empty piles if that makes the count right, as PySolFC exports them."""
        if len(filled) >= self.count or not filled:
            return filled
        # Blank lines among the labelled ones at the top, or at the bottom, only separate them.
        groups = [index for index, line in enumerate(lines) if line.is_group]
        first = lines.index(filled[0])
        last = lines.index(filled[-1])
        start = max((index + 1 for index in groups if index < first), default=0)
        end = min((index for index in groups if index > last), default=len(lines))
        block = [line for line in lines[start:end] if not line.is_group]
        # Spare ones at the end do no harm, unless there is one at the start that might be the spare.
        if start == first and all(line.is_blank for line in block[self.count :]):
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

        # Where piles lie side by side, only the shape of a new deal tells which piles a short row belongs to.
        heights = self._heights(self.dealt)
        rows = [[pile for pile, height in enumerate(heights) if height > depth] for depth in range(max(heights))]
        if widths == [self.count] * len(rows) and len(pile_lines) != self.count:  # with -- where there is no card
            return [list(range(self.count))] * len(rows)
        if widths != [len(row) for row in rows] or widths == heights:
            return []
        for line, row in zip(lines, rows, strict=True):
            if row[-1] - row[0] >= len(row):
                raise ValueError(
                    f"{line.where}: programs deal this row to different piles. Write -- for each other pile"
                )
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
            where = lines[-1].where if lines else "at its end"
            raise ValueError(
                f"{where}: {title} has {self.count} piles, but this board has "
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
        with errors_at(line.where):
            added = Position([text])
            if added.down and not self.game.rules.HIDES_CARDS:
                raise ValueError(f"{self.game.title} has no face-down cards")
            self._note(added.cards, line)
        if added.down:
            self.first_face_down = self.first_face_down or line.where
        self.piles[pile].append(text)

    def _note(self, cards: tuple[str, ...], line: Line) -> None:
        for card in cards:
            earlier = self.written_at.setdefault(card, [])
            if len(earlier) == self.copies:
                allowed = f", and a deck has {self.copies}" if self.copies > 1 else ""
                raise ValueError(f"{card} is already on {' and '.join(dict.fromkeys(earlier))}{allowed}")
            earlier.append(line.where)

    def _read_group(self, line: Line) -> None:
        group = line.label
        words = [word for word in _words(line.text) if word not in NO_CARD]
        with errors_at(line.where):
            if group in self.groups:
                name = f"{group}s" if group in ("cell", "foundation") else group
                raise ValueError(f"there is already a line for the {name}")
            if group == "foundation":
                places = self._read_foundations(words)
                if group not in self.extras and all(len(cards) == len(RANKS) for cards in places):
                    self._note(sum(places, ()), line)  # Spider's finished suits are out of play.
                    places = []
            elif group in ("cell", "reserve"):
                places = [(card,) for card in parse_cards(words)]
            else:
                text = " ".join(words)
                cards = parse_cards(re.sub("[<>]", " ", text) if group == "stock" else text)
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
        tops: list[str] = []  # an empty one has the rank 0
        for word in words:
            found = _SUIT_AND_RANK.fullmatch(word)
            if not found:
                cards = parse_cards(word)
            elif found[2] == "0":
                cards = ("0" + found[1].upper(),)
            else:
                cards = parse_cards(("A" if found[2] == "1" else found[2]) + found[1])
            for card in cards:
                if sum(top[1] == card[1] for top in tops) == self.copies:
                    number = "two" if self.copies == 1 else f"over {self.copies}"
                    raise ValueError(f"there are {number} foundations of the suit {card[1]}")
                tops.append(card)

        count = self.extras.count("foundation")
        filled = [top for top in tops if top[0] != "0"]
        if count == 1:
            return [(top,) for top in filled]
        built = [tuple(rank + top[1] for rank in RANKS[: RANKS.index(top[0]) + 1]) for top in filled]
        if count == len(SUITS) and self.copies == 1:
            by_suit = {cards[0][1]: cards for cards in built}
            return [by_suit.get(suit, ()) for suit in SUITS]
        return built

    def _position(self) -> Position:
        def next_place(group: str) -> tuple[str, ...]:
            places = self.groups.get(group)
            return places.pop(0) if places else ()

        position = Position([*self.piles, *map(next_place, self.extras)], next_place("stock"))
        new_names = self._new_names()
        piles = [[new_names[card] for card in pile] for pile in position.piles]
        position = replace(position, piles=piles, stock=[new_names[card] for card in position.stock])  # type: ignore[arg-type]
        fault = self._fault_in(position)
        if not fault:
            return position
        if self.first_face_down and not self._fault_in(replace(position, down=())):
            raise ValueError(f"{self.first_face_down}: with face-down cards, {fault}")
        written = Counter(new_names[card] for card, lines in self.written_at.items() for _ in lines)
        if missing := Counter(self.pack) - written:
            fault = f"{fault.removesuffix('.')}. Not on the board: {' '.join(missing.elements())}"
        raise ValueError(f"as a whole: {fault}")

    def _new_names(self) -> dict[str, str]:
        """Programs differ on the suits of a pack that has fewer than four. Ours take the place of the board's."""
        written = {card[1] for card in self.written_at}
        own = {card[1] for card in self.pack}
        foreign = sorted(written - own, key=PYSOL_SUITS.index)
        unused = sorted(own - written, key=PYSOL_SUITS.index)
        renaming = str.maketrans(dict(zip(foreign, unused, strict=False)))
        return {card: card.translate(renaming) for card in self.written_at}

    def _fault_in(self, position: Position) -> str:
        try:
            self.game.check_position(position, self.config.rule_options)
        except ValueError as error:
            return str(error)
        return ""
