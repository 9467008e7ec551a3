"""The clearing games: Golf, TriPeaks and Pyramid."""

from patience_gym.games.dominances import (
    card_with_no_choice,
    pyramid_that_blocks_itself,
    too_few_neighbours,
    too_few_neighbours_in_line,
)
from patience_gym.rules import DEAL, DRAW, KING, PAIR, REMOVE, TO_FOUNDATION, Rules, Table, rank

ROW = 0.5  # of a card's height, so that each row overlaps the one above it


class Clearing(Rules):
    """The aim is to empty the piles, which start with `perfect_score` cards."""

    def cards_left(self, table: Table) -> int:
        return sum(table.height(pile) for pile in range(self.piles))

    def score(self, table: Table) -> int:
        return self.perfect_score - self.cards_left(table)

    def ends_early(self, table: Table) -> bool:
        return self.cards_left(table) == 0

    def can_arise(self, table: Table) -> bool:
        """The piles hold no more cards than they are dealt."""
        return self.cards_left(table) <= self.perfect_score


class OneFoundation(Clearing):
    """Cards are played, or dealt, onto one foundation. One that is covered there is out of play."""

    moves = TO_FOUNDATION, DEAL

    def move_card(self, table: Table, card: int, place: int) -> None:
        table.discard(place)
        table.put(card, place)

    def deal(self, table: Table) -> None:
        table.discard(self.the_foundation)
        table.deal(self.the_foundation)

    def can_arise(self, table: Table) -> bool:
        """The piles hold no more cards than they are dealt, and the foundation has its top card alone."""
        return table.height(self.the_foundation) == 1 and super().can_arise(table)


class Golf(OneFoundation):
    """Golf: clear seven piles onto one foundation.

    Thirty-five cards are dealt face up round seven piles, and the next starts the foundation.

    - `7H>f` plays a pile's top card, if it is one rank above or below the foundation's, in any suit. Ranks
      do not wrap round, so an ace and a king are not neighbours.
    - `deal` turns a card from the stock onto the foundation. There is one pass.

    The score is the number of cards cleared from the piles, and 35 wins.
    """

    id = "Golf-v0"
    title = "Golf"
    piles = 7
    perfect_score = 35
    piles_alike = True
    suits = "ignored"
    can_arise = OneFoundation.can_arise
    dominances = (too_few_neighbours_in_line,)

    def lay_out(self, table: Table) -> None:
        for dealt in range(self.perfect_score):
            table.deal(dealt % self.piles)
        table.deal(self.the_foundation)

    def can_follow(self, card: int, top: int) -> bool:
        """A card must be one rank above or below the foundation's. An ace and a king are not neighbours."""
        return abs(rank(card) - rank(top)) == 1


class TriPeaks(OneFoundation):
    """TriPeaks: clear three peaks onto one foundation.

    Twenty-eight cards lie in rows of 3, 6, 9 and 10, and the next starts the foundation. A card is covered by
    the two that overlap it in the row below, and is face down until they have gone.

    - `7H>f` plays an uncovered card, if it is one rank above or below the foundation's, in any suit. Ranks
      wrap round, so an ace and a king are neighbours.
    - `deal` turns a card from the stock onto the foundation. There is one pass.

    The score is the number of cards cleared from the peaks, and 28 wins.
    """

    id = "TriPeaks-v0"
    title = "TriPeaks"
    piles = 28
    perfect_score = 28
    layout = (
        *((x, 0 * ROW) for x in (1.5, 4.5, 7.5)),
        *((x, 1 * ROW) for x in (1, 2, 4, 5, 7, 8)),
        *((x + 0.5, 2 * ROW) for x in range(9)),
        *((x, 3 * ROW) for x in range(10)),
    )
    suits = "ignored"
    can_arise = OneFoundation.can_arise
    dominances = (too_few_neighbours,)

    def lay_out(self, table: Table) -> None:
        for pile in range(self.piles):
            table.deal_face_down(pile)
        table.deal(self.the_foundation)

    def can_follow(self, card: int, top: int) -> bool:
        """A card must be one rank above or below the foundation's. An ace and a king are neighbours."""
        return abs(rank(card) - rank(top)) in (1, 12)


class Pyramid(Clearing):
    """Pyramid: clear a pyramid, by pairs whose ranks add up to 13.

    Twenty-eight cards lie face up in rows of one to seven, and the next starts the waste. A card is covered by
    the two that overlap it in the row below. Available are uncovered cards, the top of the waste, and the top
    of the stock, which is face up.

    - `6S+7H` removes two available cards whose ranks add up to 13. An ace is 1, a jack 11 and a queen 12.
    - `KH>x` removes an available king.
    - `deal` moves the stock's top card to the waste or, if there is none, turns the waste over. There are
      three passes, and cards that have been seen stay known.

    The score is the number of cards cleared from the pyramid, and 28 wins.
    """

    id = "Pyramid-v0"
    title = "Pyramid"
    piles = 28
    perfect_score = 28
    moves = PAIR, REMOVE, DRAW
    layout = tuple((x + (6 - row) / 2, row * ROW) for row in range(7) for x in range(row + 1))
    passes = 3
    stock_face_up = True
    suits = "ignored"
    can_arise = Clearing.can_arise
    dominances = card_with_no_choice, pyramid_that_blocks_itself

    def lay_out(self, table: Table) -> None:
        for pile in range(self.piles):
            table.deal(pile)
        table.deal(self.the_waste)

    def can_pair(self, card: int, other: int) -> bool:
        """Two cards go together only if their ranks add up to 13."""
        return (rank(card) + 1) + (rank(other) + 1) == 13

    def can_go_alone(self, card: int) -> bool:
        """Only a king goes alone."""
        return rank(card) == KING
