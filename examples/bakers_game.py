from patience_gym import register
from patience_gym.games import FreeCell
from patience_gym.rules import rank, suit


@register
class BakersGame(FreeCell):
    """In Baker's Game, the piles are built down in suit instead."""

    id = "BakersGame-v0"
    title = "Baker's Game"
    piles_alike = True
    dominances = FreeCell.dominances

    def can_stack(self, card, onto):
        """A card goes only on the next rank up, in the same suit."""
        return suit(card) == suit(onto) and rank(card) + 1 == rank(onto)
