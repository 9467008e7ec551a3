"""A variant is a subclass that changes one rule."""

from patience_gym import register
from patience_gym.games import AcesUp
from patience_gym.rules import ACE, rank


@register
class AcesToGaps(AcesUp):
    """In this variant, only an ace may move to an empty pile."""

    id = "AcesToGaps-v0"
    title = "Aces Up, with only aces to gaps"
    piles_alike = True
    suits = "alike"

    def can_shift(self, table, source, target):
        """Only an ace may move, and only to an empty pile."""
        return rank(table.top(source)) == ACE and super().can_shift(table, source, target)
