"""The table of a game that has face-down cards, or whose moves name a card."""

from dataclasses import dataclass

from patience_gym.cards import PACK
from patience_gym.jit import sets
from patience_gym.jit.classes import expose_dataclass, functions_of
from patience_gym.jit.compiler import OPTIONS
from patience_gym.jit.conversions import signed
from patience_gym.jit.mistakes import refuse
from patience_gym.rules.extended import NOWHERE, deal_face_up, face_down_slots, find_card, seen_top, take_back
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN, take
from patience_gym.rules.table import Table

STOCK = -1  # as a place


@dataclass(frozen=True)
class ExtendedTable(Table):
    """A face-down card counts in its pile's height, but no rule can read it."""

    _first_stack: int = 0  # the places between the piles and this one hold one card each
    _has_waste: bool = False  # which is that one

    def has_cards(self, pile: int) -> bool:
        return self._record.heights[self._place(pile)] != 0

    def is_empty(self, pile: int) -> bool:
        return self._record.heights[self._place(pile)] == 0

    def is_free(self, pile: int) -> bool:
        place = self._place(pile)
        return (self._record.top[place] != NONE) & (signed(self._record.covered) >> place & 1 == 0)

    def height(self, pile: int) -> int:
        return signed(self._record.heights[self._place(pile)])

    def face_down(self, pile: int) -> int:
        return signed(self._record.down[self._place(pile)])

    def top(self, pile: int) -> int:
        card = signed(self._record.top[self._place(pile)])
        if card == NONE and self.has_cards(pile):
            refuse(self.where, "the top card of pile %lld is face down: ask table.is_free(pile) first", pile)
        if card == NONE:
            refuse(self.where, "pile %lld is empty, so it has no top card: ask table.has_cards(pile) first", pile)
        return card

    def card(self, pile: int, depth: int) -> int:
        if not 0 <= signed(depth) < self.height(pile) - self.face_down(pile):
            refuse(
                self.where, "the pile has no face-up card at depth %lld: ask table.height and table.face_down", depth
            )
        card = self._record.top[signed(pile)]
        for _ in range(signed(depth)):
            card = self._record.under[card]
        return signed(card)

    def face_up(self) -> int:
        if seen_top(self._record) == NONE:
            refuse(self.where, "no card shows on the stock, of %lld cards: it shows with stock_face_up", self.stock)
        return seen_top(self._record)

    @property
    def passes(self) -> int:
        """How many passes through the stock are over. They are counted only if the game limits them."""
        return signed(self._record.passes)

    def place_of(self, card: int) -> int:
        """Where a seen card is: a place, or STOCK."""
        place = find_card(self._record, self._seen(card))[0]
        return STOCK if place == NOWHERE else place

    def move(self, source: int, target: int, count: int = 1) -> None:
        self._check_room(target, signed(count))
        self._carry(self.card(source, signed(count) - 1), signed(source), signed(target), signed(count))

    def put(self, card: int, place: int) -> None:
        """Move a card, with all that lies on it."""
        source, depth = find_card(self._record, self._seen(card))
        if source == NOWHERE:
            self._check_on_stock(card)
            self.deal(place)
        else:
            self._check_room(place, depth + 1)
            self._carry(signed(card), source, signed(place), depth + 1)

    def discard(self, pile: int) -> None:
        self._check_unlocked()
        self.top(pile)
        self._record.under[take(self._record, signed(pile))] = OUT_OF_PLAY
        self._record.heights[signed(pile)] -= 1

    def remove(self, card: int) -> None:
        """Put a card out of play, from the top of any place or of the stock."""
        self._check_unlocked()
        source, depth = find_card(self._record, self._seen(card))
        if source == NOWHERE:
            self._check_on_stock(card)
            self._record.under[signed(card)] = OUT_OF_PLAY
            self._record.dealt += 1
        elif depth:
            refuse(self.where, "card %lld lies under another, so it cannot be removed", card)
        else:
            self.discard(source)

    def deal(self, pile: int) -> None:
        self._check_dealing(pile)
        deal_face_up(self._record, signed(pile), 1)

    def deal_face_down(self, pile: int) -> None:
        """It is turned up as part of the move that frees it."""
        self._check_dealing(pile)
        record, place = self._record, signed(pile)
        if place >= self._piles or record.top[place] != NONE or seen_top(record) != NONE:
            refuse(
                self.where, "place %lld takes no face-down card: those are unseen, and at the bottom of a pile", pile
            )
        if self._has_waste and self.has_cards(self._first_stack):  # its cards may go back to the slots before `dealt`
            refuse(self.where, "deal the face-down cards of pile %lld before any card goes to the waste", pile)
        record.lies_in[record.dealt] = place
        record.dealt += 1
        record.down[place] += 1
        record.heights[place] += 1

    def fetch(self, card: int, pile: int) -> None:
        record, dealt = self._record, signed(self._record.dealt)
        slot = sets.highest(sets.where_52(record.deck, signed(card))) if 0 <= signed(card) < PACK else -1
        if slot < dealt or seen_top(record) != NONE:
            refuse(self.where, "card %lld is not in the stock, or the stock has been seen", card)
        self._check_unlocked()
        for later in range(slot, dealt, -1):
            record.deck[later] = record.deck[later - 1]
        record.deck[dealt] = signed(card)
        self.deal(pile)

    def turn_over(self, place: int) -> None:
        """Make a place's cards the stock, which must be empty. They stay seen."""
        self._check_unlocked()
        cards = self.height(place) - self.face_down(place)
        if self.stock or face_down_slots(self._record) >> PACK - cards:
            refuse(self.where, "place %lld cannot be turned over: there is a stock, or late face-down cards", place)
        take_back(self._record, signed(place), cards)

    def _carry(self, lowest: int, source: int, target: int, count: int) -> None:
        record = self._record
        highest, record.top[source] = record.top[source], record.under[lowest]
        record.under[lowest] = record.top[target]
        record.top[target] = highest
        record.heights[source] -= count
        record.heights[target] += count

    def _seen(self, card: int) -> int:
        if not self.is_in_play(card) or self._record.under[signed(card)] == UNSEEN:
            refuse(self.where, "card %lld is unseen or out of play, so no rule can ask for it", card)
        return signed(card)

    def _check_on_stock(self, card: int) -> None:
        if signed(card) != seen_top(self._record):
            refuse(self.where, "card %lld is inside the stock", card)

    def _check_dealing(self, pile: int) -> None:
        self._check_room(pile, 1)
        if self.stock == 0:
            refuse(self.where, "the stock is empty, so pile %lld gets no card: ask table.stock first", pile)

    def _check_room(self, place: int, cards: int) -> None:
        self._check_unlocked()
        if self._piles <= self._place(place) < self._first_stack and (cards > 1 or self.has_cards(place)):
            refuse(self.where, "place %lld is a cell or a reserve, which holds one card", place)


METHODS = dict(functions_of(ExtendedTable))
expose_dataclass(ExtendedTable, OPTIONS)
