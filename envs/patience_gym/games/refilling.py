"""Up and Up with a stock, and its relatives."""

from patience_gym.cards import PACK
from patience_gym.games.stacking import Stacking
from patience_gym.rules import PLAY_STOCK, SHIFT, Table, is_red, rank, rank_above


class Refilling(Stacking):
    """An emptied pile is refilled from the stock, and the aim is to use the stock up."""

    def shift(self, table: Table, source: int, target: int) -> None:
        table.move(source, target)
        if table.is_empty(source) and table.stock > 0:
            table.deal(source)

    def ends_early(self, table: Table) -> bool:
        return table.stock == 0

    def score(self, table: Table) -> int:
        return PACK - table.discarded - table.stock

    def perfect_score(self, table: Table) -> int:
        return PACK - table.discarded

    def can_arise(self, table: Table) -> bool:
        """While there is a stock, no pile stays empty."""
        return table.stock == 0 or all(table.has_cards(pile) for pile in range(self.piles))


class UpAndUpStock(Refilling):
    """Up and Up with a stock: play the whole stock onto ten piles.

    Ten piles start with one card each. The other 42 cards form a stock, whose top card is face up.

    - `2>3` moves the top card of pile 2 onto that of pile 3, which must be exactly one rank lower, in any
      suit. Ranks wrap round: an ace goes on a king, and a two on an ace.
    - `s>3` plays the stock's face-up card on pile 3, by the same rule.
    - A pile that is emptied takes the stock's top card as part of the same move.
    - Moving a card that already lies on the rank below it is a hop.

    The game is won as soon as the stock is empty. It is lost when no series of hops leads to any other move.
    The score is the number of cards on the piles, from 10 to 52.
    """

    id = "UpAndUpStock-v0"
    title = "Up and Up with a stock"
    piles = 10
    moves = SHIFT, PLAY_STOCK
    piles_alike = True
    suits = "ignored"
    can_arise = Refilling.can_arise
    pile_facts = "patience_gym.games.fast.up_and_up_stock"
    tuned = "patience_gym.games.fast.up_and_up_stock"
    tactics = "patience_agents.specialists.up_and_up"

    def can_stack(self, card: int, onto: int) -> bool:
        """A card goes only on the rank just below it. An ace goes on a king."""
        return rank(card) == rank_above(onto)

    def can_play_stock(self, table: Table, pile: int) -> bool:
        return table.has_cards(pile) and self.can_stack(table.face_up(), table.top(pile))


class TrustyTwelve(Refilling):
    """Trusty Twelve: use up the stock by emptying piles.

    Twelve piles start with one card each. The rest form a face-down stock, which is never played directly.

    - `2>3` moves the top card of pile 2 onto that of pile 3, which must be exactly one rank higher, in any
      suit. Aces are low, and a king goes on nothing.
    - A pile that is emptied takes the stock's top card as part of the same move.
    - Moving a card that already lies on one that it fits is a hop.

    The game is won as soon as the stock is empty. It is lost when no series of hops leads to any other move.
    The score is the number of cards on the piles, up to 52.
    """

    id = "TrustyTwelve-v0"
    title = "Trusty Twelve"
    piles = 12
    piles_alike = True
    suits = "ignored"
    tuned = "patience_gym.games.fast.descending:TWELVE"
    can_arise = Refilling.can_arise

    def can_stack(self, card: int, onto: int) -> bool:
        """A card goes only on the rank just above it. Aces are low."""
        return rank(card) == rank(onto) - 1


class KnottyNines(TrustyTwelve):
    """Knotty Nines has nine piles instead. Wins are very rare, so it is played for score."""

    id = "KnottyNines-v0"
    title = "Knotty Nines"
    headline = "mean_score"
    piles = 9
    piles_alike = True
    suits = "ignored"
    tuned = "patience_gym.games.fast.descending:NINE"
    can_arise = Refilling.can_arise


class SweetSixteen(TrustyTwelve):
    """Sweet Sixteen has sixteen piles instead, and a card goes only on one of the other colour."""

    id = "SweetSixteen-v0"
    title = "Sweet Sixteen"
    piles = 16
    piles_alike = True
    suits = "colours"
    tuned = "patience_gym.games.fast.descending:SIXTEEN"
    can_arise = Refilling.can_arise

    def can_stack(self, card: int, onto: int) -> bool:
        """A card goes only on the rank just above it, in the other colour. Aces are low."""
        return super().can_stack(card, onto) and is_red(card) != is_red(onto)
