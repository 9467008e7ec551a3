"""What the games share in which a card goes on a card that it fits."""

from patience_gym.rules import SHIFT, Rules, Table


class Stacking(Rules):
    """A subclass says in `can_stack` which card fits which. To move a card from one such to another is a hop."""

    moves = (SHIFT,)

    def can_shift(self, table: Table, source: int, target: int) -> bool:
        """A top card may move only onto a top card that it fits."""
        return table.has_cards(target) and self.can_stack(table.top(source), table.top(target))

    def is_idle(self, table: Table, source: int, target: int, count: int) -> bool:
        return self.is_stacked(table, source, 0)

    def is_stacked(self, table: Table, pile: int, depth: int) -> bool:
        """Whether the card at this depth lies on one that it fits."""
        return depth + 1 < table.height(pile) and self.can_stack(table.card(pile, depth), table.card(pile, depth + 1))

    def idle_moves_help(self, table: Table) -> bool:
        return any(self.can_dig(table, pile) for pile in range(self.piles))

    def can_dig(self, table: Table, pile: int) -> bool:
        """Whether the top cards can hop away, one by one, until one moves that is not stacked.

        A hop uncovers a card just like the one that it covers, so each card's place can be looked for now.
        """
        for depth in range(table.height(pile)):
            card = table.card(pile, depth)
            if not any(
                table.has_cards(other) and self.can_stack(card, table.top(other)) for other in range(self.piles)
            ):
                return False
            if not self.is_stacked(table, pile, depth):
                return True
        return False
