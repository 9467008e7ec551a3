"""Up and Up without a stock."""

from patience_gym.cards import PACK
from patience_gym.games.stacking import Stacking
from patience_gym.rules import Option, Table, rank


class UpAndUp(Stacking):
    """Up and Up: put ten face-up piles into ascending order.

    The first `cards` cards are dealt face up, one by one, round ten piles. There is no stock.

    - `2>3` moves the top card of pile 2 onto that of pile 3, which must be exactly one rank lower, in any
      suit. Aces are low, nothing goes on a king, and an empty pile stays empty.
    - Moving a card that already lies on the rank below it is a hop. A hop decides which card is uncovered,
      so it can matter, but hops alone could go on for ever.

    The game is over when no series of hops leads to any other move. It is won if every pile then ascends from
    bottom to top, even if it skips ranks. The score counts the cards that are in order: those at the
    bottom of a pile or on a lower rank. It never falls.
    """

    id = "UpAndUp-v0"
    title = "Up and Up"
    headline = "mean_score"
    piles = 10
    piles_alike = True
    suits = "ignored"
    pile_facts = "patience_gym.games.fast.up_and_up"
    tuned = "patience_gym.games.fast.up_and_up"
    tactics = "patience_agents.specialists.up_and_up"
    cards = Option(PACK, "How many cards are dealt.", range(piles, PACK + 1))

    def lay_out(self, table: Table) -> None:
        for dealt in range(self.cards):
            table.deal(dealt % self.piles)
        table.discard_stock()

    def can_stack(self, card: int, onto: int) -> bool:
        """A card goes only on the rank just below it. Aces are low."""
        return rank(card) == rank(onto) + 1

    def is_in_order(self, table: Table, pile: int, depth: int) -> bool:
        return depth == table.height(pile) - 1 or rank(table.card(pile, depth)) > rank(table.card(pile, depth + 1))

    def score(self, table: Table) -> int:
        return sum(
            self.is_in_order(table, pile, depth) for pile in range(self.piles) for depth in range(table.height(pile))
        )

    def perfect_score(self, table: Table) -> int:
        return PACK - table.discarded

    def can_arise(self, table: Table) -> bool:
        """There is no stock."""
        return table.stock == 0


class UpAndUpWinnable(UpAndUp):
    """On winnable deals, the rules and the heights of the piles are the same, but every deal can be won.

    Such a deal is not a uniform shuffle. The cards are first laid out, rank by rank, in ascending piles:
    each joins a random pile that shows the rank below or, one time in six, starts a new run. The game is
    then played backwards, lifting random cards off their predecessors onto random short piles, until every
    pile has its dealt height. A deck or position that you supply is played as given, with no such promise.
    """

    id = "UpAndUpWinnable-v0"
    title = "Up and Up on winnable deals"
    headline = "win_rate"
    shuffle = "patience_gym.games.winnable_deals:shuffle_for"
