"""The building games: Klondike, FreeCell and Yukon."""

from patience_gym.cards import PACK
from patience_gym.games.dominances import (
    SAFE_CARDS,
    any_parent,
    any_turn,
    card_that_can_never_leave,
    card_that_nothing_fits,
    splitting_a_run,
)
from patience_gym.rules import (
    ACE,
    DRAW,
    KING,
    RESIGN,
    TO_CELL,
    TO_FOUNDATION,
    TO_GAP,
    TO_PILE,
    UNLIMITED,
    Option,
    Rules,
    Table,
    is_red,
    rank,
    suit,
)


class Building(Rules):
    """Four foundations go up in suit from ace to king, and the piles go down in alternating colours."""

    moves = TO_FOUNDATION, TO_PILE, TO_GAP, RESIGN
    foundations = 4
    perfect_score = PACK

    def can_start_foundation(self, card: int) -> bool:
        """A foundation starts with an ace."""
        return rank(card) == ACE

    def can_follow(self, card: int, top: int) -> bool:
        """A foundation goes up in suit, one rank at a time from the ace."""
        return suit(card) == suit(top) and rank(card) == rank(top) + 1

    def can_stack(self, card: int, onto: int) -> bool:
        """A card goes only on the next rank up, in the other colour."""
        return rank(card) + 1 == rank(onto) and is_red(card) != is_red(onto)

    def can_take_back(self, card: int) -> bool:
        return True

    def score(self, table: Table) -> int:
        return sum(table.height(self.the_foundation + index) for index in range(self.foundations))

    def ends_early(self, table: Table) -> bool:
        return self.score(table) == self.perfect_score

    def is_built(self, table: Table, place: int) -> bool:
        """Whether a foundation's cards are in their order."""
        height = table.height(place)
        in_order = all(self.can_follow(table.card(place, at), table.card(place, at + 1)) for at in range(height - 1))
        return height == 0 or (in_order and self.can_start_foundation(table.card(place, height - 1)))

    def can_arise(self, table: Table) -> bool:
        """All 52 cards are in play, and each foundation is built up from its first card."""
        foundations = range(self.the_foundation, self.the_foundation + self.foundations)
        return table.discarded == 0 and all(self.is_built(table, place) for place in foundations)


class Klondike(Building):
    """Klondike: build four foundations up in suit, from ace to king.

    Seven piles have one to seven cards, and only the top card of each is face up. The other 24 are the stock.

    - `7H>8S` puts 7H, with the run on it, on the next rank up in the other colour. It may come from a pile,
      the waste or a foundation. A face-down card is turned up as soon as it is free.
    - `KH>gap` does the same to an empty pile, which takes only a king. `7H>f` plays to a foundation.
    - `deal` turns three cards onto the waste, one by one. With no stock left, it turns the waste over, as
      often as you like. Cards that have been seen stay known.
    - With `shortcuts`, the stock is known from the start. Any card that dealing alone would bring to the top
      of the waste may be played at once: the move makes those deals, and `deal` is not offered.
    - `resign` is legal when no move plays to a foundation, takes a card from the stock or waste, or shows one.

    The score is the number of cards on the foundations, and 52 wins.
    """

    id = "Klondike-v0"
    title = "Klondike"
    piles = 7
    moves = TO_FOUNDATION, TO_PILE, TO_GAP, DRAW, RESIGN
    cards_drawn = 3
    passes = UNLIMITED
    shortcuts = Option(True, "The stock is known, and any card that dealing would reach may be played at once.")
    piles_alike = True
    can_arise = Building.can_arise
    dominances = *SAFE_CARDS, splitting_a_run, card_that_can_never_leave, any_parent, any_turn

    def lay_out(self, table: Table) -> None:
        for row in range(1, self.piles):
            for pile in range(self.piles - 1, row - 1, -1):
                table.deal_face_down(pile)
        for pile in range(self.piles - 1, -1, -1):
            table.deal(pile)
        for _ in range(self.cards_drawn):
            table.deal(self.the_waste)

    def can_fill_gap(self, card: int) -> bool:
        """An empty pile takes only a king."""
        return rank(card) == KING


class KlondikeDraw1(Klondike):
    """Drawing one, `deal` turns a single card instead of three."""

    id = "KlondikeDraw1-v0"
    title = "Klondike, drawing one"
    cards_drawn = 1
    piles_alike = True
    can_arise = Building.can_arise
    dominances = Klondike.dominances


class FreeCell(Building):
    """FreeCell: build four foundations up in suit, from ace to king.

    All the cards are dealt face up, round eight piles. Each of four cells can hold any one card.

    - `7H>8S` puts 7H, with the run on it, on the next rank up in the other colour. It may come from a pile,
      a cell or a foundation. `7H>gap` does the same to an empty pile, which takes any card.
    - A run may be as long as could be moved card by card: one more than the empty cells, doubled for each
      empty pile other than the one that it goes to.
    - `7H>cell` puts a pile's top card in an empty cell, and `7H>f` plays to a foundation.
    - `resign` is legal when no move plays to a foundation.

    The score is the number of cards on the foundations, and 52 wins.
    """

    id = "FreeCell-v0"
    title = "FreeCell"
    piles = 8
    moves = TO_FOUNDATION, TO_PILE, TO_GAP, TO_CELL, RESIGN
    cells = Option(4, "How many cells there are.", range(5))
    piles_alike = True
    dominances = SAFE_CARDS

    def lay_out(self, table: Table) -> None:
        for dealt in range(PACK):
            table.deal(dealt % self.piles)

    def longest_run(self, table: Table, to_gap: bool) -> int:
        """A run may have one card more than the empty cells, doubled for each other empty pile."""
        cells = sum(table.is_empty(self.the_cell + index) for index in range(self.cells))
        gaps = sum(table.is_empty(pile) for pile in range(self.piles))
        return (cells + 1) << (gaps - to_gap)

    def can_arise(self, table: Table) -> bool:
        """All 52 cards are face up on the table, and each foundation is built up from its ace."""
        is_open = table.stock == 0 and not any(table.face_down(pile) for pile in range(self.piles))
        return is_open and super().can_arise(table)


class Yukon(Building):
    """Yukon: build four foundations up in suit, from ace to king.

    Seven piles have no, one, and up to six face-down cards. On those lies one face-up card in the first pile,
    and five in the others. There is no stock.

    - `7H>8S` puts any face-up card, with all that lies on it in whatever order, on the next rank up in the
      other colour. A face-down card is turned up as soon as it is free.
    - `KH>gap` does the same to an empty pile, which takes only a king.
    - `7H>f` plays to a foundation, from which nothing comes back.
    - `resign` is legal when no move plays to a foundation or shows a card.

    The score is the number of cards on the foundations, and 52 wins.
    """

    id = "Yukon-v0"
    title = "Yukon"
    piles = 7
    piles_alike = True
    dominances = card_that_nothing_fits, card_that_can_never_leave

    def lay_out(self, table: Table) -> None:
        for row in range(1, self.piles):
            for pile in range(row, self.piles):
                table.deal_face_down(pile)
        for _ in range(4):
            for pile in range(1, self.piles):
                table.deal(pile)
        for pile in range(self.piles):
            table.deal(pile)

    def can_carry(self, card: int, onto: int) -> bool:
        return True

    def can_fill_gap(self, card: int) -> bool:
        """An empty pile takes only a king."""
        return rank(card) == KING

    def can_take_back(self, card: int) -> bool:
        """Nothing comes back from a foundation."""
        return False

    def can_arise(self, table: Table) -> bool:
        """All 52 cards are on the table, and each foundation is built up from its ace."""
        return table.stock == 0 and super().can_arise(table)
