from patience_gym import register
from patience_gym.games import KlondikeDraw1
from patience_gym.rules import rank, suit


@register
class Trigon(KlondikeDraw1):
    """In Trigon, the piles are built down in suit instead."""

    id = "Trigon-v0"
    title = "Trigon"
    piles_alike = True
    dominances = KlondikeDraw1.dominances

    def can_stack(self, card, onto):
        """A card goes only on the next rank up, in the same suit."""
        return suit(card) == suit(onto) and rank(card) + 1 == rank(onto)
