"""The table as a game's rules see it."""

from dataclasses import dataclass

from patience_gym.jit.classes import expose_dataclass, functions_of
from patience_gym.jit.compiler import OPTIONS
from patience_gym.jit.conversions import signed
from patience_gym.jit.mistakes import refuse
from patience_gym.rules.face_down import face_down, is_covered
from patience_gym.rules.record import (
    NONE,
    NOWHERE,
    OUT_OF_PLAY,
    UNSEEN,
    Record,
    add_to_height,
    cards_in_play,
    face_of,
    find_card,
    goes_by_face,
    has_cards,
    height,
    is_card,
    note_moved,
    take,
)
from patience_gym.rules.stock import deal_card, next_in_stock, passes_over, seen_top, stock_size, take_back

STOCK = -1  # as a place


@dataclass(frozen=True)
class Table:
    """The cards, as a game's methods are given them. Places count from 0, and a `pile` may be any place.

    It refuses what is impossible, such as the top of an empty pile, with a `RulesError` that gives your line. It shows
    no unseen card. It gives out faces, so no rule can tell two copies of a card apart.
    """

    _record: Record
    _piles: int
    _first_stack: int  # the places between the piles and this one hold one card each
    _places: int
    _has_waste: bool  # which is then the first stack
    _stock_face_up: bool
    _suit_bits: int
    _locked: bool  # while rules only look
    where: int = 0  # the calling line, in compiled code

    def has_cards(self, pile: int) -> bool:
        """Return whether `pile` has a card."""
        return has_cards(self._record, self._place(pile))

    def is_empty(self, pile: int) -> bool:
        """Return whether `pile` has no card."""
        return not has_cards(self._record, self._place(pile))

    def is_free(self, pile: int) -> bool:
        """Return whether `pile` has a top card that is face up, and that no other pile covers."""
        place = self._place(pile)
        return (self._record.top[place] != NONE) & (not is_covered(self._record, place))

    def height(self, pile: int) -> int:
        """Return how many cards `pile` has, face up or down."""
        return height(self._record, self._place(pile))

    def face_down(self, pile: int) -> int:
        """Return how many cards of `pile` are face down."""
        return face_down(self._record, self._place(pile))

    def top(self, pile: int) -> int:
        """Return the top card of `pile`."""
        card = signed(self._record.top[self._place(pile)])
        if card == NONE and self.has_cards(pile):
            refuse(self.where, "the top card of pile %lld is face down: ask table.is_free(pile) first", pile)
        if card == NONE:
            refuse(self.where, "pile %lld is empty, so it has no top card: ask table.has_cards(pile) first", pile)
        return face_of(self._record, self._suit_bits, card)

    def card(self, pile: int, depth: int) -> int:
        """Return the face-up card of `pile` that has `depth` others on top of it."""
        return face_of(self._record, self._suit_bits, self._code_at(pile, depth))

    def _code_at(self, pile: int, depth: int) -> int:
        card = self._record.top[self._place(pile)]
        for _ in range(min(signed(depth), len(self._record.deck))):
            card = self._record.under[card]
        if card == NONE or signed(depth) < 0:
            refuse(
                self.where, "the pile has no face-up card at depth %lld: ask table.height and table.face_down", depth
            )
        return signed(card)

    @property
    def stock(self) -> int:
        """How many cards the stock has."""
        return stock_size(self._record)

    @property
    def discarded(self) -> int:
        """How many cards are out of play."""
        return len(self._record.deck) - cards_in_play(self._record)

    @property
    def passes(self) -> int:
        """How many passes through the stock are over. They are counted only if the game limits them."""
        return passes_over(self._record)

    def is_in_play(self, card: int) -> bool:
        """Return whether `card` has not been put out of play."""
        if goes_by_face(self._record):
            refuse(self.where, "in this game card %lld could be any of its copies: name a pile instead", card)
        if not is_card(self._record, signed(card)):
            refuse(self.where, "there is no card %lld", card)
        return self._record.under[signed(card)] != OUT_OF_PLAY

    def face_up(self) -> int:
        """Return the stock's top card, if it shows."""
        card = self._showing_on_stock()
        if card == NONE:
            refuse(
                self.where,
                "no card shows on the stock, of %lld cards: it shows with PLAY_STOCK or stock_face_up",
                self.stock,
            )
        return face_of(self._record, self._suit_bits, card)

    def place_of(self, card: int) -> int:
        """Return where a seen `card` is: a place, or `STOCK`."""
        place, _ = self._find(card)
        return STOCK if place == NOWHERE else place

    def move(self, source: int, target: int, count: int = 1) -> None:
        """Move the top `count` cards of `source` to `target`, in their order."""
        self._check_room(target, signed(count))
        self.top(source)
        lowest = self._code_at(source, signed(count) - 1)
        self._carry(lowest, signed(source), signed(target), signed(count))

    def put(self, card: int, place: int) -> None:
        """Move `card` to `place`, with all that lies on it."""
        source, depth = self._find(card)
        if source == NOWHERE:
            self._check_on_stock(card)
            self.deal(place)
        else:
            self._check_room(place, depth + 1)
            self._carry(signed(card), source, signed(place), depth + 1)

    def discard(self, pile: int) -> None:
        """Put the top card of `pile` out of play."""
        self._check_unlocked()
        self.top(pile)
        self._record.under[take(self._record, signed(pile))] = OUT_OF_PLAY
        add_to_height(self._record, signed(pile), -1)

    def remove(self, card: int) -> None:
        """Put `card` out of play, from the top of any place or of the stock."""
        self._check_unlocked()
        source, depth = self._find(card)
        if source == NOWHERE:
            self._check_on_stock(card)
            self._record.under[signed(card)] = OUT_OF_PLAY
            self._record.dealt += 1
        elif depth:
            refuse(self.where, "card %lld lies under another, so it cannot be removed", card)
        else:
            self.discard(source)

    def deal(self, pile: int) -> None:
        """Put the stock's top card on `pile`."""
        self._check_dealing(pile)
        deal_card(self._record, signed(pile))

    def deal_face_down(self, pile: int) -> None:
        """Put the stock's top card on `pile`, face down. It is turned up as part of the move that frees it."""
        self._check_hides_cards(pile)
        self._check_dealing(pile)
        record = self._record
        place = signed(pile)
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
        """Take `card` out of the stock, wherever it is, and put it on `pile`."""
        self._check_room(pile, 1)
        record = self._record
        dealt = signed(record.dealt)
        slot = dealt
        while slot < len(record.deck) and face_of(record, self._suit_bits, record.deck[slot]) != signed(card):
            slot += 1
        if slot == len(record.deck) or seen_top(record) != NONE:
            refuse(self.where, "card %lld is not in the stock, or the stock has been seen", card)
        code = record.deck[slot]
        for later in range(slot, dealt, -1):
            record.deck[later] = record.deck[later - 1]
        record.deck[dealt] = code
        deal_card(record, signed(pile))

    def discard_stock(self) -> None:
        """Put the whole stock out of play."""
        self._check_unlocked()
        record = self._record
        for slot in range(signed(record.dealt), len(record.deck)):
            record.under[record.deck[slot]] = OUT_OF_PLAY
        record.dealt = len(record.deck)

    def turn_over(self, place: int) -> None:
        """Make the cards of `place` the stock, which must be empty. They stay seen."""
        self._check_hides_cards(place)
        self._check_unlocked()
        record = self._record
        cards = self.height(place) - self.face_down(place)
        is_blocked = self.stock > 0
        for slot in range(len(record.lies_in) - cards, len(record.lies_in)):  # the slots that the cards go back to
            is_blocked |= record.lies_in[slot] != NONE
        if is_blocked:
            refuse(self.where, "place %lld cannot be turned over: there is a stock, or late face-down cards", place)
        take_back(record, signed(place), cards)

    def _place(self, pile: int) -> int:
        """A pile may be any kind of whole number, such as a member of an IntEnum."""
        if not 0 <= signed(pile) < self._places:
            refuse(self.where, "there is no pile %lld; in rules, piles count from 0", pile)
        return signed(pile)

    def _showing_on_stock(self) -> int:
        return next_in_stock(self._record) if self._stock_face_up else seen_top(self._record)

    def _find(self, card: int) -> tuple[int, int]:
        is_in_play = self.is_in_play(card)
        is_seen = self._record.under[signed(card)] != UNSEEN or signed(card) == self._showing_on_stock()
        if not (is_in_play and is_seen):
            refuse(self.where, "card %lld is unseen or out of play, so no rule can ask for it", card)
        return find_card(self._record, signed(card))

    def _carry(self, lowest: int, source: int, target: int, count: int) -> None:
        record = self._record
        highest = record.top[source]
        record.top[source] = record.under[lowest]
        record.under[lowest] = record.top[target]
        record.top[target] = highest
        add_to_height(record, source, -count)
        add_to_height(record, target, count)
        note_moved(record, lowest)

    def _check_on_stock(self, card: int) -> None:
        if signed(card) != next_in_stock(self._record):
            refuse(self.where, "card %lld is inside the stock", card)

    def _check_dealing(self, pile: int) -> None:
        self._check_room(pile, 1)
        if self.stock == 0:
            refuse(self.where, "the stock is empty, so pile %lld gets no card: ask table.stock first", pile)

    def _check_room(self, place: int, cards: int) -> None:
        self._check_unlocked()
        if self._piles <= self._place(place) < self._first_stack and (cards > 1 or self.has_cards(place)):
            refuse(self.where, "place %lld is not a pile, and holds one card", place)

    def _check_hides_cards(self, place: int) -> None:
        """A class is known to need this room if its own methods ask for it, but not if only a helper does."""
        if not len(self._record.down):
            refuse(self.where, "to turn cards of place %lld face down, set hides_cards = True in the class", place)

    def _check_unlocked(self) -> None:
        if self._locked:
            refuse(self.where, "a rule that answers a question may not move cards", 0)


METHODS = dict(functions_of(Table))
expose_dataclass(Table, OPTIONS)
