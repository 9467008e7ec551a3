"""Forty Thieves, a game of two packs."""

from patience_gym import register
from patience_gym.games import Building
from patience_gym.rules import DRAW, RESIGN, RUN_TO_GAP, RUN_TO_PILE, TOP_TO_FOUNDATION, rank, suit


@register
class FortyThieves(Building):
    """Forty Thieves: build eight foundations up in suit, from ace to king.

    Two packs are used. Ten piles have four cards each, all face up, and the next card starts the waste.

    - One card moves at a time, from a pile or the waste. `2>5` and `w>5` put it on the next rank up in its
      own suit, `2>gap` puts it on an empty pile, and `2>f` plays it to a foundation.
    - `deal` turns one card onto the waste. There is one pass.
    - `resign` is legal when no move plays to a foundation, or takes a card from the stock or waste.

    The score is the number of cards on the foundations, and 104 wins.
    """

    id = "FortyThieves-v0"
    title = "Forty Thieves"
    packs = 2
    piles = 10
    foundations = 8
    moves = TOP_TO_FOUNDATION, RUN_TO_PILE, RUN_TO_GAP, DRAW, RESIGN
    most_moved = 1
    perfect_score = 104
    piles_alike = True
    suits = "alike"

    def lay_out(self, table):
        for dealt in range(40):
            table.deal(dealt % self.piles)
        table.deal(self.the_waste)

    def can_stack(self, card, onto):
        """A card goes only on the next rank up, in the same suit."""
        return suit(card) == suit(onto) and rank(card) + 1 == rank(onto)
