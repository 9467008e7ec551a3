"""Why a move is refused. The mask decides that it is, and this puts the reason into words.

A reason is either what the kind of move needs of the table, such as a card to move, or the docstring of the game's
`can_` method that says no. So a user's game gets the same reasons as ours. No reason tells where an unseen card is.
"""

import inspect
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from patience_gym.cards import CODES, NAMES
from patience_gym.position import Position
from patience_gym.rules.kinds import (
    DEAL,
    DRAW,
    KINDS,
    PAIR,
    PLAY_STOCK,
    RELEASE,
    REMOVE,
    RESERVE,
    RESIGN,
    SHIFT_MANY,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    Kind,
)
from patience_gym.rules.movable import find_movable, foundation_for
from patience_gym.rules.objections import objection, one_line
from patience_gym.rules.record import UNSEEN
from patience_gym.rules.relations import Relations
from patience_gym.rules.table import STOCK, Table

# The fields of the kinds' notations, as patterns.
_FIELDS = {name: rf"(?P<{name}>[0-9]{{1,3}})" for name in ("source", "target", "count")}
_FIELDS |= {name: rf"(?P<{name}>[2-9ATJQK][CDHS])" for name in ("card", "other")}

# What is said of a kind of move that a game does not have.
_LACKING = {
    "deal": "Nothing is dealt in this game.",
    "discard": "Nothing is discarded in this game.",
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


@dataclass
class Referee:
    """Explains the refusals in one position. `rules` and `table` come from `at_position`."""

    rules: Any
    table: Table
    relations: Relations
    position: Position

    def explain(self, move: str) -> str | None:
        """Return why a move is not legal, or None if the text is no move in this game's notation.

        `move` is in the standard spelling. It need not be among the game's actions.
        """
        for kind in (*self.rules.moves, *KINDS):
            if match := re.fullmatch(kind.notation.replace("+", r"\+").format(**_FIELDS), move):
                break
        else:
            return None
        fields = match.groupdict()

        if kind not in self.rules.moves:
            # A game whose moves name cards may well have a foundation, although it has no move `2>f`.
            is_in_style = kind.names_cards == any(own.names_cards for own in self.rules.moves)
            return _LACKING.get(kind.name) if is_in_style or not fields else None
        if kind == RESIGN:
            return "You cannot resign while a move plays to a foundation, takes from the stock or shows a card."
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
        count = int(fields.pop("count", 1))
        return self._explain_pile_move(kind, [int(number) - 1 for number in fields.values()], count)

    def _explain_pile_move(self, kind: Kind, piles: list[int], count: int) -> str | None:
        """`piles` are those that the move names, counted from 0."""
        table = self.table
        for pile in piles:
            if not 0 <= pile < self.rules.piles:
                return f"There is no pile {pile + 1}: they are numbered 1 to {self.rules.piles}."
        if len(set(piles)) < len(piles):
            return "A card must move to a different pile."
        if kind == RESERVE and table.has_cards(self.rules.the_reserve):
            return "The reserve holds one card, and is full."

        if kind == PLAY_STOCK:
            cards = self.position.stock[:1]
        else:
            source = self.rules.the_reserve if kind == RELEASE else piles[0]
            name = "The reserve" if kind == RELEASE else f"Pile {source + 1}"
            if table.is_empty(source):
                return f"{name} is empty."
            if table.height(source) < count:
                return f"{name} has fewer than {count} cards."
            if table.height(source) - table.face_down(source) < count:
                return "A face-down card cannot move."
            if not table.is_free(source):
                return f"{name} is covered."
            cards = self.position.piles[source][-count:]

        arguments = [*piles, count] if kind == SHIFT_MANY else piles
        reason = objection(getattr(self.rules, f"can_{kind.name}"), table, *arguments)
        if "{target}" not in kind.notation:
            return _refusal(cards[0], kind, None, reason)
        onto = NAMES[table.top(piles[-1])] if table.is_free(piles[-1]) else f"pile {piles[-1] + 1}"
        return _refusal(cards[0], kind, onto, reason)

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
            target = int(foundation_for(table._record, self.relations, card))
            if table.has_cards(target):
                reason = objection(rules.can_follow, card, table.top(target))
            else:
                reason = objection(rules.can_start_foundation, card)
            return reason or objection(rules.can_move, table, card, target)

        if kind == TO_PILE:
            targets = [pile for pile in range(rules.piles) if table.is_free(pile) and table.top(pile) == onto]
            if not targets:
                return f"{NAMES[onto]} is not the free top card of a pile."
            if source in targets:
                return "Those two are in the same pile."
        else:
            places = range(rules.piles) if kind == TO_GAP else range(rules.the_cell, rules.the_cell + rules.cells)
            targets = list(filter(table.is_empty, places))
            if not targets:
                return f"No {kind.place or 'pile'} is empty."
            if kind == TO_GAP and source in places and self.position.piles[source][0] == NAMES[card]:
                return "To move a whole pile to an empty one would change nothing."
        return objection(rules.can_move, table, card, targets[0])


def _refusal(card: str, kind: Kind, onto: str | None, reason: str | None) -> str:
    """Say in words what was tried, and then why it cannot be done."""
    if kind == PAIR:
        attempt = f"go with {onto}"
    elif onto:
        attempt = f"go on {onto}"
    elif kind == TO_GAP:
        attempt = "go to an empty pile"
    elif kind.place:
        attempt = "go to a cell" if kind == TO_CELL else f"go to the {kind.place}"
    else:
        attempt = "be discarded"
    return f"{card} cannot {attempt}. {reason or 'The rules say why.'}".strip()
