"""Reading a board: a position with one pile on each line, as Freecell Solver and Black Hole Solver take it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from patience_agents.store.files import PathLike, open_text
from patience_gym import Game, Position, parse_cards
from patience_gym.cards import CODES, NAMES, RANKS, SUITS
from patience_gym.config import GameConfig

MAX_BOARD = 20_000  # characters; a board takes about 250
LABELS = {
    **dict.fromkeys(("talon", "stock"), "stock"),
    **dict.fromkeys(("foundations", "foundation", "founds"), "foundation"),
    **dict.fromkeys(("freecells", "fc", "cells"), "cell"),
    **{"waste": "waste", "reserve": "reserve"},
}
_LABELLED = re.compile(r"\s*([^\W\d_]*)\s*:(.*)")
_COMMENT = re.compile(r"(#|//).*")
_BUILT = re.compile(rf"([{SUITS}])-(10|[0-9TJQKA])", re.IGNORECASE)
_ACE_AS_ONE = re.compile(rf"\b1(?=[{SUITS}]\b)", re.IGNORECASE)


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
    for number, line in enumerate(text.split("\n"), 1):
        try:
            board.read(_COMMENT.sub("", line).strip("\ufeff\x1a\u200b"), number)
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}") from None
    try:
        return board.position()
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from None


def looks_like_a_board(text: str) -> bool:
    labels = (found[1].casefold() for found in map(_LABELLED.match, text.splitlines()) if found)
    return any(label in ("", *LABELS) for label in labels) or bool(re.search(r"<\w{2,3}>", text))


class _Board:
    def __init__(self, config: GameConfig) -> None:
        self.config, self.game, self.extras = config, config.game, config.game.rules.EXTRA_PLACES
        self.wanted = self.game.rules.PILES - len(self.extras)
        self.piles: list[str] = []
        self.groups: dict[str, list[tuple[str, ...]]] = {}
        self.lines_of_cards: dict[str, int] = {}
        self.lines: list[int] = []
        self.first_face_down = 0  # its line

    def read(self, line: str, number: int) -> None:
        if not line.strip():
            return
        self.lines.append(number)
        label, text = labelled.groups() if (labelled := _LABELLED.match(line)) else ("", line)
        text = _ACE_AS_ONE.sub("A", text)
        cards = self._read_group(label, text) if label else self._read_pile(text, number)
        for card in cards:
            if card in self.lines_of_cards:
                raise ValueError(f"{card} is already on line {self.lines_of_cards[card]}")
            self.lines_of_cards[card] = number

    def _read_pile(self, text: str, number: int) -> tuple[str, ...]:
        pile = Position([text])
        if len(self.piles) == self.wanted:
            raise ValueError(
                f"this is pile {self.wanted + 1}, but {self.game.title} has {self.wanted}. A file holds one board"
            )
        if pile.down and not self.game.rules.EXTENDED:
            raise ValueError(f"{self.game.title} has no face-down cards")
        self.first_face_down = self.first_face_down or number * bool(pile.down)
        self.piles.append(text)
        return pile.cards

    def _read_group(self, label: str, text: str) -> tuple[str, ...]:
        group, words = LABELS.get(label.casefold()), [word for word in text.replace(",", " ").split() if word != "-"]
        if group is None:
            raise ValueError(
                f"unknown label {label!r:.40}: the labels are Talon, Waste, Foundations, Freecells and Reserve"
            )
        if group in self.groups:
            raise ValueError(f"there is already a line for the {group}{'s' * (group in ('cell', 'foundation'))}")
        if group == "foundation" and self.extras.count(group) > 1:
            places = self._read_foundations(words)
        else:
            cards = parse_cards(re.sub("[<>]", " ", " ".join(words)) if group == "stock" else words)
            places = (
                [(card,) for card in cards] if group in ("cell", "reserve", "foundation") else [cards] * bool(cards)
            )
        room = 1 if group == "stock" else self.extras.count(group)
        room = min(room, self.config.rule_options.get("cells", room)) if group == "cell" else room
        if len(places) > room:
            raise ValueError(
                f"{self.game.title} has {room or 'no'} {group}{'s' * (room > 1)}, but this fills {len(places)}"
            )
        self.groups[group] = places
        return sum(places, ())

    def _read_foundations(self, words: list[str]) -> list[tuple[str, ...]]:
        """Each is given by its top card, as H-5 or 5H, and is built up in suit. It goes where that suit's would."""
        built: dict[str, tuple[str, ...]] = {}
        for word in words:
            found = _BUILT.fullmatch(word)
            top = (found[2] + found[1]).upper() if found else word
            top = top if found and top[0] == "0" else parse_cards(_ACE_AS_ONE.sub("A", top))[0]
            rank, suit = top[0], top[1]
            if suit in built:
                raise ValueError(f"there are two foundations of the suit {suit}")
            built[suit] = tuple(lower + suit for lower in RANKS[: RANKS.find(rank) + 1])
        if self.extras.count("foundation") == len(SUITS):
            return [built.get(suit, ()) for suit in SUITS]
        return [cards for cards in built.values() if cards]

    def position(self) -> Position:
        if not self.lines:
            raise ValueError("line 1: there is no board here: write one pile on each line")
        where = f"lines {self.lines[0]} to {self.lines[-1]}" if len(self.lines) > 1 else f"line {self.lines[0]}"
        if len(self.piles) < self.wanted:
            raise ValueError(
                f"{where}: {self.game.title} has {self.wanted} piles, but this board has {len(self.piles)}. "
                "Each pile is a line, from its bottom card to its top, and an empty one is just ':'"
            )
        waiting = {group: iter(places) for group, places in self.groups.items()}
        *extras, stock = (next(waiting.get(group, iter(())), ()) for group in (*self.extras, "stock"))
        position = Position([*self.piles, *extras], stock)
        if not (fault := self._fault_in(position)):
            return position
        if position.down and not self._fault_in(replace(position, down=())):
            raise ValueError(f"line {self.first_face_down}: with face-down cards, {fault}")
        missing = sorted({*NAMES} - {*position.cards}, key=CODES.__getitem__)
        raise ValueError(f"{where}: {fault}" + f" Not on the board: {' '.join(missing)}" * bool(missing))

    def _fault_in(self, position: Position) -> str:
        try:
            self.game.check_position(position, self.config.rule_options)
        except ValueError as error:
            return str(error)
        return ""
