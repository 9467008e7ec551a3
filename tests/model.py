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
        seen = {self.key()}
        waiting = [self]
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


class Fortunes(AcesUp):
    def moves(self):
        longer = {
            f"{move}:{count}" for move in self.gap_moves(2) for count in range(2, len(self.piles[int(move[0]) - 1]) + 1)
        }
        return super().moves() | longer

    def play(self, move):
        if ":" not in move:
            return super().play(move)
        piles = list(self.piles)
        source = int(move[0]) - 1
        count = int(move[4:])
        piles[source], piles[int(move[2]) - 1] = piles[source][:-count], piles[source][-count:]
        return replace(self, piles=tuple(piles))


class RussianAces(AcesUp):
    def play(self, move):
        if move != "deal":
            return super().play(move)
        game = self
        for number in ([n for n, pile in enumerate(self.piles, 1) if not pile] or [1, 2, 3, 4])[: len(self.stock)]:
            game = game.shifted("s", number)
        return game


class FiringSquad(AcesUp):
    """The reserve is the fifth pile."""

    @property
    def without_reserve(self):
        return AcesUp(self.piles[:4], self.stock)

    def moves(self):
        piles = list(enumerate(self.piles[:4], 1))
        own = {f"r>{n}" for n, pile in piles if not pile} if self.piles[4] else {f"{n}>r" for n, pile in piles if pile}
        return self.without_reserve.moves() | own

    def play(self, move):
        if move == "deal":
            dealt = self.without_reserve.play(move)
            return replace(self, piles=(*dealt.piles, self.piles[4]), stock=dealt.stock)
        return super().play(move.replace("r", "5"))

    def over(self):
        has_use = () in self.piles[:4] if self.piles[4] else any(len(pile) > 1 for pile in self.piles)
        return self.without_reserve.over() and not has_use

    def won(self):
        return self.without_reserve.won() and not self.piles[4]


class TrustyTwelve(UpAndUpStock):
    def follows(self, card, other):
        return RANKS.index(card[0]) + 1 == RANKS.index(other[0])

    def moves(self):
        return {move for move in super().moves() if move[0] != "s"}


class SweetSixteen(TrustyTwelve):
    def follows(self, card, other):
        return super().follows(card, other) and (card[1] in "DH") != (other[1] in "DH")

    def key(self):
        return tuple(tuple((card[0], card[1] in "DH") for card in pile) for pile in self.piles), len(self.stock)


def model_of(env_id, position, **options):
    name = env_id.removesuffix("-v0")
    model = globals()[{"UpAndUpWinnable": "UpAndUp", "KnottyNines": "TrustyTwelve"}.get(name, name)]
    return model(position.piles, position.stock, **(options if model is AcesUp else {}))


def best_score(game):
    """The best score of all the positions that can be reached."""
    key = getattr(type(game), "key", lambda game: game)
    seen = {key(game)}
    waiting = [game]
    best = 0
    while waiting:
        game = waiting.pop()
        best = max(best, game.score())
        for after in map(game.play, () if isinstance(game, UpAndUpStock) and game.over() else game.moves()):
            if key(after) not in seen:
                seen.add(key(after))
                waiting.append(after)
    return best
