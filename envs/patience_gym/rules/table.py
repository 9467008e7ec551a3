"""The table as a game's rules see it."""

from dataclasses import dataclass

from patience_gym.cards import PACK
from patience_gym.jit.classes import expose_dataclass
from patience_gym.jit.compiler import OPTIONS
from patience_gym.jit.conversions import signed
from patience_gym.jit.mistakes import refuse
from patience_gym.rules.record import IN_STOCK, NONE, OUT_OF_PLAY, Record, cards_in_play, deal_card, height, put, take


@dataclass(frozen=True)
class Table:
    """The cards, with piles counted from 0. It refuses what is impossible, and shows no face-down card."""

    _record: Record
    _piles: int
    _places: int
    _face_up: bool
    _locked: bool  # while rules only look
    where: int = 0  # the calling line, in compiled code

    def has_cards(self, pile: int) -> bool:
        return self._record.top[self._place(pile)] != NONE

    def is_empty(self, pile: int) -> bool:
        return self._record.top[self._place(pile)] == NONE

    def is_free(self, pile: int) -> bool:
        """Whether it has a top card that is face up, and that no other pile covers."""
        return self.has_cards(pile)

    def face_down(self, pile: int) -> int:
        """How many of its cards are."""
        return 0 * self._place(pile)

    def height(self, pile: int) -> int:
        return height(self._record, self._place(pile))

    def top(self, pile: int) -> int:
        if self.is_empty(pile):
            refuse(self.where, "pile %lld is empty, so it has no top card: ask table.has_cards(pile) first", pile)
        return signed(self._record.top[signed(pile)])

    def card(self, pile: int, depth: int) -> int:
        """The card with `depth` others on top of it."""
        card = self._record.top[self._place(pile)]
        for _ in range(min(signed(depth), PACK)):
            card = self._record.under[card]
        if card == NONE or signed(depth) < 0:
            refuse(self.where, "the pile has no card at depth %lld: ask table.height(pile) first", depth)
        return signed(card)

    @property
    def stock(self) -> int:
        """How many cards it has."""
        return PACK - signed(self._record.dealt)

    @property
    def discarded(self) -> int:
        """How many cards are out of play."""
        return PACK - cards_in_play(self._record)

    def is_in_play(self, card: int) -> bool:
        if not 0 <= signed(card) < PACK:
            refuse(self.where, "there is no card %lld", card)
        return self._record.under[signed(card)] != OUT_OF_PLAY

    def face_up(self) -> int:
        """The stock's top card."""
        if not self._face_up or self.stock == 0:
            refuse(self.where, "no card shows on the stock, of %lld cards: it shows only with PLAY_STOCK", self.stock)
        return signed(self._record.deck[self._record.dealt])

    def move(self, source: int, target: int, count: int = 1) -> None:
        """Move the top `count` cards, in their order."""
        self._check_room(target, signed(count))
        highest, lowest = self.top(source), self.card(source, signed(count) - 1)
        self._record.top[signed(source)] = self._record.under[lowest]
        self._record.under[lowest] = self._record.top[signed(target)]
        self._record.top[signed(target)] = highest

    def discard(self, pile: int) -> None:
        """Put the top card out of play."""
        self._check_unlocked()
        self.top(pile)
        self._record.under[take(self._record, signed(pile))] = OUT_OF_PLAY

    def deal(self, pile: int) -> None:
        """Put the stock's top card on a pile."""
        self._check_room(pile, 1)
        if self.stock == 0:
            refuse(self.where, "the stock is empty, so pile %lld gets no card: ask table.stock first", pile)
        deal_card(self._record, signed(pile))

    def deal_face_down(self, pile: int) -> None:
        refuse(self.where, "pile %lld gets a face-down card only if the class sets hides_cards = True", pile)

    def fetch(self, card: int, pile: int) -> None:
        """Take one card out of the stock, wherever it is, and put it on a pile."""
        self._check_room(pile, 1)
        record, wanted = self._record, signed(card)
        if not 0 <= wanted < PACK or record.under[wanted] != IN_STOCK:
            refuse(self.where, "card %lld is not in the stock", wanted)
        carried = wanted
        for place in range(signed(record.dealt), PACK):
            found = signed(record.deck[place])
            record.deck[place], carried = carried, found
            if found == wanted:
                break
        record.dealt += 1
        put(record, wanted, signed(pile))

    def discard_stock(self) -> None:
        self._check_unlocked()
        for place in range(signed(self._record.dealt), PACK):
            self._record.under[self._record.deck[place]] = OUT_OF_PLAY
        self._record.dealt = PACK

    def _place(self, pile: int) -> int:
        """A pile may be any kind of whole number, such as a member of an IntEnum."""
        if not 0 <= signed(pile) < self._places:
            refuse(self.where, "there is no pile %lld; in rules, piles count from 0", pile)
        return signed(pile)

    def _check_room(self, place: int, cards: int) -> None:
        self._check_unlocked()
        if self._place(place) >= self._piles and (cards > 1 or self.has_cards(place)):
            refuse(self.where, "place %lld is a reserve or a foundation, which holds one card", place)

    def _check_unlocked(self) -> None:
        if self._locked:
            refuse(self.where, "a rule that answers a question may not move cards", 0)


expose_dataclass(Table, OPTIONS)
