"""A whole game from nothing."""

from patience_gym import Rules, register
from patience_gym.games.dominances import too_few_neighbours
from patience_gym.rules import BUILD, card_named, rank

ACE_OF_SPADES = card_named("AS")


@register
class BlackHole(Rules):
    """Black Hole: play every card into the hole.

    The ace of spades starts the hole, which is the foundation. The other 51 cards are dealt face up, one
    by one, round 17 piles.

    - `2>f` plays the top card of pile 2 into the hole. It must be one rank above or below the card there,
      in any suit. Ranks wrap round, so an ace and a king are neighbours.

    Nothing else moves. The score is the number of cards played, and 51 wins.
    """

    id = "BlackHole-v0"
    title = "Black Hole"
    piles = 17
    perfect_score = 51
    moves = (BUILD,)
    piles_alike = True
    suits = "ignored"
    dominances = (too_few_neighbours,)

    def lay_out(self, table):
        table.fetch(ACE_OF_SPADES, self.the_foundation)
        for dealt in range(51):
            table.deal(dealt % self.piles)

    def can_build(self, table, pile):
        """A card must be one rank above or below the one in the hole."""
        return abs(rank(table.top(pile)) - rank(table.top(self.the_foundation))) in (1, 12)

    def can_arise(self, table):
        """There is no stock, and the last pile is the card on top of the hole."""
        return table.stock == 0 and table.has_cards(self.the_foundation)
