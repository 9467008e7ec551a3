"""Spider, with one, two and four suits."""

from patience_gym.rules import (
    ACE,
    CLUBS,
    DEAL,
    HEARTS,
    RESIGN,
    RUN_TO_GAP,
    RUN_TO_PILE,
    Rules,
    Table,
    rank,
    suit,
)

SUIT = 13  # cards


class Spider(Rules):
    """Spider: build eight runs from king down to ace, each in one suit.

    Two packs are used. Ten piles have five or six cards, and only the top card of each is face up. The other
    50 are the stock.

    - Cards that go down in one suit are a run. A run moves together, and so does any upper part of it.
    - `2>5` moves to pile 5 the cards of pile 2 that fit there: on the next rank up, in any suit.
    - `2>gap` moves one card to the leftmost empty pile, and `2>gap:3` moves three. A whole pile never does.
    - `deal` puts a card face up on every pile. It is not legal while a pile is empty.
    - A run from king to ace leaves the piles at once. A face-down card is turned up as soon as it is free.
    - `resign` is legal when no move deals, removes a run or shows a card.

    The score is the number of cards removed, and of face-up cards that lie on the next rank up in their own
    suit. It can fall, and 104 wins.
    """

    id = "Spider-v0"
    title = "Spider"
    packs = 2
    piles = 10
    moves = RUN_TO_PILE, RUN_TO_GAP, DEAL, RESIGN
    most_moved = SUIT - 1
    perfect_score = 104
    piles_alike = True
    suits = "alike"
    tuned = "patience_gym.games.fast.spider:FOUR_SUITS"

    def lay_out(self, table: Table) -> None:
        for dealt in range(4 * self.piles):
            table.deal_face_down(dealt % self.piles)
        for pile in range(0, self.piles, 3):
            table.deal_face_down(pile)
        for pile in range(self.piles):
            table.deal(pile)

    def can_stack(self, card: int, onto: int) -> bool:
        """A card goes only on the next rank up."""
        return rank(card) + 1 == rank(onto)

    def can_carry(self, card: int, onto: int) -> bool:
        """Cards move together only if they go down in one suit."""
        return self.can_stack(card, onto) and suit(card) == suit(onto)

    def can_deal(self, table: Table) -> bool:
        """Every pile must have a card before a deal."""
        return all(table.has_cards(pile) for pile in range(self.piles))

    def deal(self, table: Table) -> None:
        super().deal(table)
        for pile in range(self.piles):
            self.remove_suit(table, pile)

    def shift_many(self, table: Table, source: int, target: int, count: int) -> None:
        table.move(source, target, count)
        self.remove_suit(table, target)

    def remove_suit(self, table: Table, pile: int) -> None:
        if rank(table.top(pile)) == ACE and self.run_length(table, pile, 0) == SUIT:
            for _ in range(SUIT):
                table.discard(pile)

    def removes_cards(self, table: Table, source: int, target: int, count: int) -> bool:
        top = table.top(source)
        if rank(top) != ACE or table.is_empty(target):
            return False
        return suit(top) == suit(table.top(target)) and count + self.run_length(table, target, 0) == SUIT

    def run_length(self, table: Table, pile: int, depth: int) -> int:
        """How many cards are in the run that goes down from the face-up card at this depth."""
        face_up = table.height(pile) - table.face_down(pile)
        end = depth + 1
        while end < face_up and self.can_carry(table.card(pile, end - 1), table.card(pile, end)):
            end += 1
        return end - depth

    def score(self, table: Table) -> int:
        score = table.discarded
        for pile in range(self.piles):
            for depth in range(1, table.height(pile) - table.face_down(pile)):
                score += self.can_carry(table.card(pile, depth - 1), table.card(pile, depth))
        return score

    def can_arise(self, table: Table) -> bool:
        """Cards leave 13 at a time, as soon as they are a run from king to ace, and the stock has whole deals."""
        for pile in range(self.piles):
            for depth in range(table.height(pile) - table.face_down(pile) - SUIT + 1):
                if self.run_length(table, pile, depth) == SUIT:
                    return False
        return table.discarded % SUIT == 0 and table.stock % self.piles == 0


class Spider2Suits(Spider):
    """With two suits, the 104 cards are four sets of clubs and four of hearts."""

    id = "Spider2Suits-v0"
    title = "Spider, with two suits"
    pack_suits = CLUBS, HEARTS
    piles_alike = True
    suits = "alike"
    can_arise = Spider.can_arise
    tuned = "patience_gym.games.fast.spider:TWO_SUITS"


class Spider1Suit(Spider):
    """With one suit, the 104 cards are eight sets of clubs."""

    id = "Spider1Suit-v0"
    title = "Spider, with one suit"
    pack_suits = (CLUBS,)
    piles_alike = True
    can_arise = Spider.can_arise
    tuned = "patience_gym.games.fast.spider:ONE_SUIT"
