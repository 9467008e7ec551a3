"""Aces Up and its relatives."""

from patience_gym.cards import PACK
from patience_gym.games.dominances import deal_that_stays, discard_after_the_last_deal, discard_of_the_lowest
from patience_gym.rules import (
    DEAL,
    DISCARD,
    RELEASE,
    RESERVE,
    SHIFT,
    SHIFT_MANY,
    Option,
    Rules,
    Table,
    card_named,
    high_rank,
    suit,
)

ACES = tuple(map(card_named, ("AC", "AD", "AH", "AS")))


class AcesUp(Rules):
    """Aces Up: discard every card but the four aces.

    Four piles start with one card each, and the other 48 cards form a face-down stock. Cards that have
    been dealt stay visible. Aces are high.

    - `2>x` discards the top card of pile 2. Another pile must show a higher card of the same suit.
    - `2>3` moves the top card of pile 2 to pile 3, which must be empty. A pile's only card may move too.
    - `deal` puts a card on each of the four piles, empty or not. It is allowed whenever stock is left,
      even if a discard or a gap is available. There is no second pass.

    The game is over when the stock is used up, nothing can be discarded, and no move to a gap would
    uncover a card. It is won if each pile then holds just an ace; aces on top of other cards do not count.
    The score is the number of cards discarded, from 0 to 48.
    """

    id = "AcesUp-v0"
    title = "Aces Up"
    piles = 4
    perfect_score = 48
    moves = DISCARD, SHIFT, DEAL
    piles_alike = True
    suits = "alike"
    pile_facts = "patience_gym.games.fast.aces_up"
    tuned = "patience_gym.games.fast.aces_up"
    tactics = "patience_agents.specialists.aces_up"
    lone_moves = Option(True, "A pile's only card may move to an empty pile.")
    forced_discards = Option(False, "While a discard is legal, only discards are.")

    def beats(self, card: int, other: int) -> bool:
        return suit(card) == suit(other) and high_rank(card) > high_rank(other)

    def can_discard(self, table: Table, pile: int) -> bool:
        """Another pile must show a higher card of the same suit. Aces are high."""
        card = table.top(pile)
        return any(table.has_cards(other) and self.beats(table.top(other), card) for other in range(self.piles))

    def can_shift(self, table: Table, source: int, target: int) -> bool:
        """A card may move only to an empty pile."""
        return table.is_empty(target) and self.can_leave(table, source) and self.can_pass_up_discards(table)

    def can_deal(self, table: Table) -> bool:
        return self.can_pass_up_discards(table)

    def can_leave(self, table: Table, pile: int) -> bool:
        """Without lone_moves, a pile's only card stays put."""
        return self.lone_moves or table.height(pile) > 1

    def can_pass_up_discards(self, table: Table) -> bool:
        """With forced_discards, a discard comes first."""
        return not self.forced_discards or not any(
            table.has_cards(pile) and self.can_discard(table, pile) for pile in range(self.piles)
        )

    def is_idle(self, table: Table, source: int, target: int, count: int) -> bool:
        """A move that uncovers no card does not keep the game going."""
        return count == table.height(source)

    def can_arise(self, table: Table) -> bool:
        """Aces are never discarded, and the stock holds a multiple of four cards, up to 48."""
        return has_all_aces(table) and table.stock % self.piles == 0 and table.stock < PACK


class Fortunes(AcesUp):
    """In Fortunes, any number of cards from the top of a pile may move together to an empty pile, the whole
    pile too. `2>3:4` moves four, in their order, and `2>3` moves one. No pile can grow past 13 cards.
    """

    id = "Fortunes-v0"
    title = "Fortunes"
    moves = DISCARD, SHIFT, SHIFT_MANY, DEAL
    piles_alike = True
    suits = "alike"
    tuned = "patience_gym.games.fast.fortunes"
    dominances = discard_after_the_last_deal, discard_of_the_lowest, deal_that_stays
    lone_moves = True
    forced_discards = False

    def can_shift_many(self, table: Table, source: int, target: int, count: int) -> bool:
        """Cards may move only to an empty pile."""
        return table.is_empty(target)

    def can_arise(self, table: Table) -> bool:
        """There are 13 deals in all, so no pile can have, or grow to, more than 13 cards."""
        deals_left = table.stock // self.piles
        return super().can_arise(table) and all(table.height(pile) + deals_left <= 13 for pile in range(self.piles))


class RussianAces(AcesUp):
    """In Russian Aces, `deal` puts a card on each empty pile only or, if there is none, on all four. It goes
    from left to right until the stock runs out, so the stock may have any size.
    """

    id = "RussianAces-v0"
    title = "Russian Aces"
    piles_alike = True
    suits = "alike"
    dominances = (discard_after_the_last_deal,)
    lone_moves = True
    forced_discards = False

    def deal(self, table: Table) -> None:
        has_gap = any(table.is_empty(pile) for pile in range(self.piles))
        for pile in range(self.piles):
            if table.stock > 0 and (table.is_empty(pile) or not has_gap):
                table.deal(pile)

    def can_arise(self, table: Table) -> bool:
        """Aces are never discarded, and the stock holds up to 48 cards."""
        return has_all_aces(table) and table.stock <= PACK - self.piles


class FiringSquad(AcesUp):
    """Firing Squad adds a reserve for one card. `2>r` moves a top card there, and `r>3` moves it on to an
    empty pile. In the reserve it beats nothing and cannot be discarded. The game goes on while a move to
    the reserve would uncover a card, or its card has a gap to go to. A win needs the aces on the four piles.
    """

    id = "FiringSquad-v0"
    title = "Firing Squad"
    moves = DISCARD, SHIFT, RESERVE, RELEASE, DEAL
    piles_alike = True
    suits = "alike"
    can_arise = AcesUp.can_arise
    lone_moves = True
    forced_discards = False

    def can_release(self, table: Table, pile: int) -> bool:
        """The reserve's card may move only to an empty pile."""
        return table.is_empty(pile)

    def is_idle(self, table: Table, source: int, target: int, count: int) -> bool:
        return source != self.the_reserve and super().is_idle(table, source, target, count)


def has_all_aces(table: Table) -> bool:
    return all(table.is_in_play(ace) for ace in ACES)
