"""The classics in plain Python, sharing nothing with the engine. Shortcuts are found by dealing by hand."""

from copy import deepcopy
from itertools import combinations, pairwise

from model import RANKS

PEAKS = [(3, 4), (5, 6), (7, 8), (9, 10), (10, 11), (12, 13), (13, 14), (15, 16), (16, 17)]
COVERS = {
    "TriPeaks": PEAKS + [(pile + 9, pile + 10) for pile in range(9, 18)] + [()] * 10,
    "Pyramid": [
        (row * (row + 1) // 2 + x + row + 1, row * (row + 1) // 2 + x + row + 2)
        for row in range(6)
        for x in range(row + 1)
    ]
    + [()] * 7,
}


def value(card):
    return RANKS.index(card[0]) + 1


def fits(card, onto):
    return value(card) + 1 == value(onto) and (card[1] in "DH") != (onto[1] in "DH")


class Classic:
    def __init__(self, env_id, position, shortcuts=True, cells=4):
        self.name = env_id[:-3]
        self.shortcuts = shortcuts and "Klondike" in env_id
        self.room = cells * ("Cell" in env_id)
        count = {"FreeCell": 8, "TriPeaks": 28, "Pyramid": 28}.get(self.name, 7)
        self.piles = [list(pile) for pile in position.piles[:count]]
        self.stock = list(position.stock)
        self.hidden = {card for pile, down in zip(self.piles, position.down, strict=False) for card in pile[:down]}
        self.hidden |= set(self.stock[position.seen :])
        self.waste = list(position.piles[count]) if "Klondike" in env_id or "Pyramid" in env_id else []
        self.built = list(position.piles[-1]) if self.name in ("Golf", "TriPeaks") else []
        self.cells = []
        self.passes = 1
        self.resigned = False
        self.builds = count != 28 and self.name != "Golf"

    def free(self):
        covers = COVERS.get(self.name, [()] * len(self.piles))
        return [
            pile
            for pile, over in zip(self.piles, covers, strict=True)
            if pile and not any(self.piles[at] for at in over)
        ]

    def score(self):
        return len(self.built) if self.builds else (35 if self.name == "Golf" else 28) - sum(map(len, self.piles))

    def won(self):
        return len(self.built) == 52 if self.builds else not any(self.piles)

    def legal(self):
        moves = (
            set() if self.won() or self.resigned else self.building_moves() if self.builds else self.clearing_moves()
        )
        return moves or {"end"}

    def clearing_moves(self):
        tops = [pile[-1] for pile in self.free()]
        if self.name != "Pyramid":
            steps = (1,) if self.name == "Golf" else (1, 12)
            moves = {f"{card}>f" for card in tops if abs(value(card) - value(self.built[-1])) in steps}
            return moves | ({"deal"} if self.stock else set())
        cards = sorted(tops + self.waste[-1:] + self.stock[:1], key=value)
        moves = {f"{low}+{high}" for low, high in combinations(cards, 2) if value(low) + value(high) == 13}
        can_deal = self.stock or (self.waste and self.passes < 3)
        return moves | {f"{card}>x" for card in cards if card[0] == "K"} | ({"deal"} if can_deal else set())

    def reachable(self):
        trial = deepcopy(self)
        cards = set(self.waste[-1:])
        for _ in range(60 * self.shortcuts):
            trial.deal()
            cards |= set(trial.waste[-1:])
        return cards

    def building_moves(self):
        heights = {suit: sum(card[1] == suit for card in self.built) for suit in "CDHS"}
        reachable = self.reachable()
        gaps = self.piles.count([])
        moves = {}
        back = [RANKS[height - 1] + suit for suit, height in heights.items() if height and self.name != "Yukon"]
        runs = [([card], None) for card in (*reachable, *self.cells, *back)]
        runs += [(pile[at:], pile) for pile in self.piles for at in range(len(pile)) if pile[at] not in self.hidden]
        for run, pile in runs:
            if self.name != "Yukon" and not all(fits(upper, lower) for lower, upper in pairwise(run)):
                continue
            card = run[0]
            longest = (self.room - len(self.cells) + 1) * 2**gaps if self.name == "FreeCell" else 200
            progress = card in reachable or (pile is not None and pile != run and pile[-len(run) - 1] in self.hidden)
            for other in self.piles:
                if other and other is not pile and fits(card, other[-1]) and len(run) <= longest:
                    moves[f"{card}>{other[-1]}"] = progress
            if gaps and pile != run and len(run) <= longest // 2 and (card[0] == "K" or self.name == "FreeCell"):
                moves[f"{card}>gap"] = progress
            if len(run) == 1 and value(card) == heights[card[1]] + 1:
                moves[f"{card}>f"] = True
            if len(run) == 1 and pile and len(self.cells) < self.room:
                moves[f"{card}>cell"] = False
        if not self.shortcuts and self.stock + self.waste:
            moves["deal"] = bool(self.hidden & set(self.stock))
        return {*moves, *["resign"] * (bool(moves) and not any(moves.values()))}

    def deal(self):
        if not self.stock:
            self.stock = self.waste
            self.waste = []
            self.passes = self.passes + 1
            return
        count = 3 if self.name == "Klondike" else 1
        self.hidden -= set(self.stock[:count])
        (self.built if self.name in ("Golf", "TriPeaks") else self.waste).extend(self.stock[:count])
        del self.stock[:count]

    def lift(self, card):
        while self.shortcuts and card in self.stock + self.waste and self.waste[-1:] != [card]:
            self.deal()
        place = next(place for place in (*self.piles, self.waste, self.stock, self.cells, self.built) if card in place)
        start = place.index(card)
        end = len(place) if any(place is pile for pile in self.piles) else start + 1
        cards = place[start:end]
        place[start:end] = []
        return cards

    def play(self, move):
        card = move[:2]
        target = move[3:]
        if move == "deal":
            self.deal()
        elif move == "resign":
            self.resigned = True
        elif "+" in move:
            self.lift(card), self.lift(target)
        elif move != "end":
            places = {pile[-1] if pile else "gap": pile for pile in reversed(self.piles)}
            (places | {"f": self.built, "cell": self.cells, "x": []})[target].extend(self.lift(card))
        self.hidden -= {*(pile[-1] for pile in self.free()), *self.stock[: self.name == "Pyramid"]}


def in_suit(card, onto):
    return value(card) + 1 == value(onto) and card[1] == onto[1]


class Spider:
    def __init__(self, position):
        self.piles = [list(pile) for pile in position.piles]
        self.down = list(position.down)
        self.stock = list(position.stock)

    def face_up(self, pile):
        return self.piles[pile][self.down[pile] :]

    def score(self):
        links = sum(in_suit(upper, lower) for pile in range(10) for lower, upper in pairwise(self.face_up(pile)))
        return links + 104 - len(self.stock) - sum(map(len, self.piles))

    def runs(self, pile):
        """The upper parts of a pile that can move."""
        cards = self.face_up(pile)
        parts = [cards[start:] for start in range(len(cards))]
        return [part for part in parts if all(in_suit(upper, lower) for lower, upper in pairwise(part))]

    def shifts(self):
        """The source, the target and the number of cards of each move."""
        moves = {}
        for source, pile in enumerate(self.piles):
            for run in self.runs(source):
                for target, other in enumerate(self.piles):
                    if other and target != source and value(run[0]) + 1 == value(other[-1]):
                        moves[f"{source + 1}>{target + 1}"] = source, target, len(run)
                if [] in self.piles and run != pile:
                    moves[f"{source + 1}>gap:{len(run)}".removesuffix(":1")] = source, self.piles.index([]), len(run)
        return moves

    def stage(self):
        return len(self.stock), sum(self.down), sum(map(len, self.piles))

    def legal(self):
        moves = {*self.shifts(), *(["deal"] if self.stock and all(self.piles) else [])}
        for move in moves:
            trial = deepcopy(self)
            trial.play(move)
            if trial.stage() != self.stage():
                return moves
        return {*moves, "resign"} if moves else {"end"}

    def play(self, move):
        if move == "deal":
            for pile in self.piles:
                pile.append(self.stock.pop(0))
        else:
            source, target, count = self.shifts()[move]
            self.piles[target] += self.piles[source][-count:]
            del self.piles[source][-count:]
        for number, pile in enumerate(self.piles):
            if any(len(run) == 13 for run in self.runs(number)):
                del pile[-13:]
            self.down[number] = min(self.down[number], max(len(pile) - 1, 0))
