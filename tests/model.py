"""The rules in plain Python, sharing nothing with the engine, and a search that prunes nothing."""

from dataclasses import dataclass, replace
from itertools import pairwise, permutations

from patience_gym import Position

RANKS = "A23456789TJQK"
PACK = [rank + suit for rank in RANKS for suit in "CDHS"]


@dataclass(frozen=True)
class Model:
    piles: tuple
    stock: tuple

    @property
    def position(self):
        return Position(self.piles, self.stock)

    def legal(self):
        return {"end"} if self.over() else self.moves()

    def shifted(self, source, target):
        """The piles after a card goes from `source` to `target`: each a pile number, or s or x."""
        piles = [list(pile) for pile in self.piles]
        card = self.stock[0] if source == "s" else piles[int(source) - 1].pop()
        if target != "x":
            piles[int(target) - 1].append(card)
        return replace(self, piles=tuple(map(tuple, piles)), stock=self.stock[source == "s" :])


@dataclass(frozen=True)
class AcesUp(Model):
    lone_moves: bool = True
    forced_discards: bool = False

    def discards(self):
        tops = {number: pile[-1] for number, pile in enumerate(self.piles, 1) if pile}
        order = "23456789TJQKA".index
        return {
            f"{number}>x"
            for number, card in tops.items()
            if any(other[1] == card[1] and order(other[0]) > order(card[0]) for other in tops.values())
        }

    def gap_moves(self, fewest):
        pairs = permutations(enumerate(self.piles, 1), 2)
        return {f"{a}>{b}" for (a, source), (b, target) in pairs if len(source) >= fewest and not target}

    def moves(self):
        if self.forced_discards and self.discards():
            return self.discards()
        return self.discards() | self.gap_moves(1 if self.lone_moves else 2) | ({"deal"} if self.stock else set())

    def play(self, move):
        if move == "deal":
            piles = tuple((*pile, card) for pile, card in zip(self.piles, self.stock, strict=False))
            return replace(self, piles=piles, stock=self.stock[4:])
        return self.shifted(*move.split(">"))

    def over(self):
        return not (self.stock or self.discards() or self.gap_moves(2))

    def won(self):
        return not self.stock and all(len(pile) == 1 and pile[0][0] == "A" for pile in self.piles)

    def score(self):
        return 52 - len(self.stock) - sum(map(len, self.piles))


class UpAndUp(Model):
    def follows(self, card, other):
        return RANKS.index(card[0]) == RANKS.index(other[0]) + 1

    def moves(self):
        sources = {number: pile[-1] for number, pile in enumerate(self.piles, 1) if pile}
        playable = sources | ({"s": self.stock[0]} if self.stock else {})
        return {f"{a}>{b}" for a, card in playable.items() for b, top in sources.items() if self.follows(card, top)}

    def is_hop(self, move):
        pile = () if move[0] == "s" else self.piles[int(move.split(">")[0]) - 1]
        return len(pile) > 1 and self.follows(pile[-1], pile[-2])

    def play(self, move):
        return self.shifted(*move.split(">"))

    def over(self):
        """By trying every series of hops, where the engine uses a closed form."""
        seen, waiting = {self.key()}, [self]
        while waiting:
            game = waiting.pop()
            moves = game.moves()
            if not all(map(game.is_hop, moves)):
                return False
            for after in map(game.play, moves):
                if after.key() not in seen:
                    seen.add(after.key())
                    waiting.append(after)
        return True

    def key(self):
        return tuple("".join(card[0] for card in pile) for pile in self.piles), len(self.stock)

    def score(self):
        rising = sum(RANKS.index(a[0]) < RANKS.index(b[0]) for pile in self.piles for a, b in pairwise(pile))
        return rising + sum(map(bool, self.piles))

    def won(self):
        return self.score() == sum(map(len, self.piles)) and self.over()


class UpAndUpStock(UpAndUp):
    def follows(self, card, other):
        return RANKS.index(card[0]) == (RANKS.index(other[0]) + 1) % 13

    def play(self, move):
        after = super().play(move)
        return after.shifted("s", after.piles.index(()) + 1) if () in after.piles else after

    def over(self):
        return not self.stock or super().over()

    def won(self):
        return not self.stock

    def score(self):
        return sum(map(len, self.piles))


def model_of(env_id, position, **options):
    if env_id == "AcesUp-v0":
        return AcesUp(position.piles, position.stock, **options)
    return (UpAndUpStock if env_id == "UpAndUpStock-v0" else UpAndUp)(position.piles, position.stock)


def best_score(game):
    """The best score of all the positions that can be reached."""
    key = getattr(type(game), "key", lambda game: game)
    seen, waiting, best = {key(game)}, [game], 0
    while waiting:
        game = waiting.pop()
        best = max(best, game.score())
        for after in map(game.play, () if isinstance(game, UpAndUpStock) and game.over() else game.moves()):
            if key(after) not in seen:
                seen.add(key(after))
                waiting.append(after)
    return best
