"""Why a move is refused. The mask decides that it is, and this puts the reason into words.

A reason is either what the kind of move needs of the table, such as a card to move, or the docstring of the game's
`can_` method that says no. So a user's game gets the same reasons as ours. No reason tells where an unseen card is.
"""

import inspect
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

from patience_gym.cards import CODES, NAMES
from patience_gym.position import Position
from patience_gym.rendering.scene import Scene
from patience_gym.rules.inheritance import overrides
from patience_gym.rules.kinds import (
    CARD_KINDS,
    DEAL,
    DRAW,
    KINDS,
    PAIR,
    PLAY_STOCK,
    RELEASE,
    REMOVE,
    RESERVE,
    RESIGN,
    RUN_KINDS,
    RUN_TO_GAP,
    RUN_TO_PILE,
    SHIFT_MANY,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    TOP_TO_FOUNDATION,
    Kind,
)
from patience_gym.rules.movable import find_movable, first_gap, foundation_for
from patience_gym.rules.objections import objection, one_line
from patience_gym.rules.record import UNSEEN
from patience_gym.rules.relations import Relations
from patience_gym.rules.table import STOCK, Table

_CARD = "[2-9ATJQK][CDHS]"

# The fields of the kinds' notations, as patterns.
_FIELDS = {name: rf"(?P<{name}>[0-9]{{1,3}})" for name in ("target", "count")}
_FIELDS |= {name: rf"(?P<{name}>{_CARD})" for name in ("card", "other")}
_FIELDS["source"] = r"(?P<source>[0-9]{1,3}|w)"

# What is said of a kind of move that a game does not have.
_LACKING = {
    "deal": "Nothing is dealt in this game.",
    "discard": "Nothing is discarded in this game.",
    "shift_many": "Cards move one at a time in this game.",
    "play_stock": "This game has no face-up stock card to play.",
    "reserve": "This game has no reserve.",
    "release": "This game has no reserve.",
    "build": "This game has no foundation.",
    "to_foundation": "This game has no foundation.",
    "to_cell": "This game has no cells.",
    "pair": "This game has no pairs.",
    "remove": "No card is removed alone in this game.",
}

# The method that says which cards a kind of move can ever name.
_WHICH_CARDS = {TO_PILE: "can_stack", TO_GAP: "can_fill_gap", PAIR: "can_pair", REMOVE: "can_go_alone"}


def count_moved(scene: Scene, relations: Relations, move: Any) -> int:
    """Return how many cards a move that names a pile would take from it."""
    if move.kind == RUN_TO_PILE:
        return _count_that_fits(relations, scene.cards[move.source], scene.top(move.target))
    return move.count


def _count_that_fits(relations: Relations, cards: Sequence[str | None], onto: str | None) -> int:
    """Return the fewest top cards of a place whose lowest fits on a card, or 0. A face-down card is None."""
    wanted = relations.takes[CODES[onto]] if onto else 0
    face_up = takewhile(bool, cards[::-1][: relations.most_moved])
    return next((count for count, name in enumerate(face_up, 1) if name and wanted >> CODES[name] & 1), 0)


@dataclass
class Referee:
    """Explains the refusals in one position. `rules` and `table` come from `at_position`."""

    rules: Any
    table: Table
    relations: Relations
    position: Position

    def explain(self, move: str) -> str | None:
        """Return why a move is not legal, or None if the text is no move in this game's notation.

        `move` is in the standard spelling. It need not be among the game's actions, and a move of a run may say how
        many cards it takes, as in `2>5:3`.
        """
        names_cards = any(kind in CARD_KINDS for kind in self.rules.moves)
        if not names_cards and (named := re.findall(rf"\b{_CARD}\b", move)):
            return self._why_no_pile_is_meant(named)
        for kind in (*self.rules.moves, *KINDS):
            if match := re.fullmatch(_pattern(kind), move):
                break
        else:
            return None
        fields = match.groupdict()

        if kind not in self.rules.moves:
            # A game whose moves name cards may well have a foundation, although it has no move `2>f`.
            is_in_style = (kind in CARD_KINDS) == names_cards
            return _LACKING.get(kind.name) if is_in_style or not fields else None
        if kind == RESIGN:
            return self._why_not_resign()
        if kind == DRAW and self.rules.shortcuts:
            return "With shortcuts there is no need to deal: play any card that dealing would reach."
        if kind == DRAW and self.table.has_cards(self.rules.the_waste):
            return "That was the last pass."
        if kind in (DEAL, DRAW, PLAY_STOCK) and not self.table.stock:
            return "The stock is empty."
        if kind == DEAL:
            return objection(self.rules.can_deal, self.table)
        if kind.names_cards:
            return self._explain_card_move(kind, *fields.values())

        count = fields.pop("count", None)
        if count and not int(count):
            return "A move takes at least one card."
        if fields.get("source") == "w" and not (kind in RUN_KINDS and DRAW in self.rules.moves):
            return None if DRAW in self.rules.moves else "This game has no waste."
        for number in fields.values():
            if number != "w" and not 1 <= int(number) <= self.rules.piles:
                return f"There is no pile {number}: they are numbered 1 to {self.rules.piles}."
        places = [self.rules.the_waste if number == "w" else int(number) - 1 for number in fields.values()]
        if len(set(places)) < len(places):
            return "A card must move to a different pile."
        if kind in RUN_KINDS:
            return self._explain_run_move(kind, int(count or 0), *places)
        return self._explain_pile_move(kind, places, int(count or 1))

    def _why_not_resign(self) -> str:
        rules = self.rules
        removes = overrides(type(rules), "removes_cards") or {PAIR, REMOVE} & {*rules.moves}
        deeds = {
            "plays to a foundation": self.relations.first_foundation < self.relations.places,
            "removes cards": removes,
            "takes from the stock or waste": DRAW in rules.moves,
            "deals": DEAL in rules.moves,
        }
        listed = "".join(f"{deed}, " for deed, is_possible in deeds.items() if is_possible)
        return f"You cannot resign while a move {listed}{'or ' if listed else ''}shows a card."

    def _why_no_pile_is_meant(self, names: list[str]) -> str | None:
        """Explain a move that names cards in a game whose moves name piles, if those cards stand for none."""
        scene = Scene(self.position, self.relations.stock_face_up)
        for name in reversed(names):
            if name not in scene.seen.values():
                return f"No {name} is showing."
            if name not in map(scene.top, scene.cards):
                return f"{name} is covered."
        return None

    def _why_none_leave(self, source: int, count: int) -> str | None:
        """Return why a place does not have so many cards to give, or None if it has."""
        table = self.table
        name = self._name_of(source).capitalize()
        if table.is_empty(source):
            return f"{name} is empty."
        if table.height(source) < count:
            return f"{name} has fewer than {count} cards."
        if table.height(source) - table.face_down(source) < count:
            return "A face-down card cannot move."
        return None if table.is_free(source) else f"{name} is covered."

    def _name_of(self, place: int) -> str:
        if place < self.rules.piles:
            return f"pile {place + 1}"
        return "the reserve" if place < self.relations.first_cell else "the waste"

    def _explain_pile_move(self, kind: Kind, piles: list[int], count: int) -> str | None:
        """`piles` are those that the move names, counted from 0."""
        table = self.table
        if kind == RESERVE and table.has_cards(self.rules.the_reserve):
            return "The reserve holds one card, and is full."

        if kind == PLAY_STOCK:
            cards = self.position.stock[:1]
        else:
            source = self.rules.the_reserve if kind == RELEASE else piles[0]
            if reason := self._why_none_leave(source, count):
                return reason
            cards = self.position.piles[source][-count:]

        arguments = [*piles, count] if kind == SHIFT_MANY else piles
        reason = objection(getattr(self.rules, f"can_{kind.name}"), table, *arguments)
        if "{target}" not in kind.notation:
            return _refusal(cards[0], kind, None, reason)
        onto = NAMES[table.top(piles[-1])] if table.is_free(piles[-1]) else f"pile {piles[-1] + 1}"
        return _refusal(cards[0], kind, onto, reason)

    def _explain_run_move(self, kind: Kind, count: int, source: int, target: int | None = None) -> str:
        """With a `count` of 0, the move does not say how many cards it takes."""
        table = self.table
        if reason := self._why_none_leave(source, count or 1):
            return reason
        face_up = self.position.piles[source][table.face_down(source) :]
        onto = None
        if target is not None:
            if table.is_empty(target):
                label = source + 1 if source < self.rules.piles else "w"
                advice = f" To move to an empty pile, write {label}>gap." if RUN_TO_GAP in self.rules.moves else ""
                return f"Pile {target + 1} is empty.{advice}"
            if not table.is_free(target):
                return f"Pile {target + 1} is covered."
            onto = NAMES[table.top(target)]
            choices = face_up[-self.relations.most_moved :] if source < self.rules.piles else face_up[-1:]
            count = count or _count_that_fits(self.relations, choices, onto)
            if not count and len(choices) > 1:
                rule = objection(self.rules.can_stack, CODES[choices[-1]], CODES[onto])
                return f"No card that can leave pile {source + 1} goes on {onto}. {rule}"
        run = face_up[-(count or 1) :]
        return _refusal(run[0], kind, onto, self._why_the_run_cannot_go(kind, run, source, target))

    def _why_the_run_cannot_go(self, kind: Kind, run: tuple[str, ...], source: int, target: int | None) -> str | None:
        rules = self.rules
        table = self.table
        card = CODES[run[0]]
        count = len(run)
        most = self.relations.most_moved if source < rules.piles and kind != TOP_TO_FOUNDATION else 1
        if count > 1 and most == 1:
            return f"{run[0]} lies under {run[1]}."

        if kind == TOP_TO_FOUNDATION:
            target, reason = self._foundation_for(card)
        elif target is None:
            target = int(first_gap(table._record))
            reason = self._why_no_gap(source, count) or objection(rules.can_fill_gap, card)
        else:
            reason = objection(rules.can_stack, card, table.top(target))
        if kind != TOP_TO_FOUNDATION and source < rules.piles:
            reason = reason or self._why_the_run_stays(run, kind == RUN_TO_GAP)
        if count > most:
            reason = reason or f"That is {count} cards, and at most {most} move together."
        if kind == RUN_TO_PILE and _count_that_fits(self.relations, run, NAMES[table.top(target)]) < count:
            reason = reason or "A card that lies on it fits there too, and only the fewest cards that fit move."
        return reason or objection(rules.can_shift_many, table, source, target, count)

    def _why_no_gap(self, source: int, count: int) -> str | None:
        if first_gap(self.table._record) >= self.rules.piles:
            return "No pile is empty."
        if 0 <= source < self.rules.piles and count == self.table.height(source):
            return "To move a whole pile to an empty one would change nothing."
        return None

    def _foundation_for(self, card: int) -> tuple[int, str | None]:
        """Return the foundation that a card is for, and why it cannot go there."""
        table = self.table
        target = int(foundation_for(table._record, self.relations, card))
        if table.has_cards(target):
            return target, objection(self.rules.can_follow, card, table.top(target))
        return target, objection(self.rules.can_start_foundation, card)

    def _explain_card_move(self, kind: Kind, name: str, other: str | None = None) -> str | None:
        cards = [CODES[one] for one in (name, other) if one]
        reason = objection(getattr(self.rules, _WHICH_CARDS[kind]), *cards) if kind in _WHICH_CARDS else None
        if kind in (PAIR, REMOVE):
            for card in cards:
                reason = reason or self._why_it_stays(kind, card) or objection(self.rules.can_remove, self.table, card)
        else:
            reason = reason or self._why_it_stays(kind, cards[0]) or self._why_not_there(kind, *cards)
        return _refusal(name, kind, other, reason)

    def _why_it_stays(self, kind: Kind, card: int) -> str | None:
        """Return why a card cannot leave its place by this kind of move, or None if it can."""
        rules = self.rules
        table = self.table
        name = NAMES[card]
        if not table.is_in_play(card):
            return f"{name} is out of play."
        if table._record.under[card] == UNSEEN:
            return f"{name} has not been seen."

        place = table.place_of(card)
        is_in_a_pile = 0 <= place < rules.piles
        if kind == TO_CELL and not is_in_a_pile:
            return "Only the top card of a pile goes to a cell."
        if place == STOCK or (DRAW in rules.moves and place == rules.the_waste):
            if find_movable(rules, table, self.relations).singles >> card & 1:
                return None
            if DRAW in rules.moves and rules.shortcuts:
                return f"Dealing would not bring {name} to the top of the waste."
            return f"{name} is not on top of the waste."
        if not table.is_free(place):
            return f"{name} is covered."

        pile = self.position.piles[place]
        run = pile[pile.index(name) :]
        goes_to_a_pile = kind in (TO_PILE, TO_GAP)
        if is_in_a_pile and goes_to_a_pile:
            return self._why_the_run_stays(run, kind == TO_GAP)
        if len(run) > 1:
            return f"{name} lies under {run[1]}."
        if place < self.relations.first_foundation:
            return None
        return objection(rules.can_take_back, card) if goes_to_a_pile else f"{name} is on the foundation."

    def _why_the_run_stays(self, run: tuple[str, ...], to_gap: bool) -> str | None:
        rules = self.rules
        if not all(rules.can_carry(CODES[upper], CODES[lower]) for lower, upper in pairwise(run)):
            return f"The cards on {run[0]} do not move with it. {one_line(inspect.getdoc(rules.can_carry))}"
        if to_gap and not any(map(self.table.is_empty, range(rules.piles))):
            return None  # The lack of a gap is the better reason, and `longest_run` may count on there being one.
        longest = rules.longest_run(self.table, to_gap)
        if len(run) > longest:
            return f"That is {len(run)} cards, and {longest} can move. {one_line(inspect.getdoc(rules.longest_run))}"
        return None

    def _why_not_there(self, kind: Kind, card: int, onto: int = 0) -> str | None:
        """Return why a card that can leave its place cannot go where the move says."""
        rules = self.rules
        table = self.table
        source = table.place_of(card)
        if kind == TO_FOUNDATION:
            target, reason = self._foundation_for(card)
            return reason or objection(rules.can_move, table, card, target)

        if kind == TO_PILE:
            targets = [pile for pile in range(rules.piles) if table.is_free(pile) and table.top(pile) == onto]
            if not targets:
                return f"{NAMES[onto]} is not the free top card of a pile."
            if source in targets:
                return "Those two are in the same pile."
        elif kind == TO_GAP:
            pile = self.position.piles[source] if 0 <= source < rules.piles else (NAMES[card],)
            if reason := self._why_no_gap(source, len(pile) - pile.index(NAMES[card])):
                return reason
            targets = [int(first_gap(table._record))]
        else:
            targets = list(filter(table.is_empty, range(rules.the_cell, rules.the_cell + rules.cells)))
            if not targets:
                return "No cell is empty."
        return objection(rules.can_move, table, card, targets[0])


def _pattern(kind: Kind) -> str:
    notation = kind.notation.replace("+", r"\+")
    if kind in RUN_KINDS:
        notation = notation.removesuffix(":{count}") + "(?::{count})?"
    return notation.format(**_FIELDS)


def _refusal(card: str, kind: Kind, onto: str | None, reason: str | None) -> str:
    """Say in words what was tried, and then why it cannot be done."""
    if kind == PAIR:
        attempt = f"go with {onto}"
    elif onto:
        attempt = f"go on {onto}"
    elif kind in (TO_GAP, RUN_TO_GAP):
        attempt = "go to an empty pile"
    elif kind.place:
        attempt = "go to a cell" if kind == TO_CELL else f"go to the {kind.place}"
    else:
        attempt = "be discarded"
    return f"{card} cannot {attempt}. {reason or 'The rules say why.'}".strip()
