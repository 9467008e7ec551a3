"""One spelling for all the positions that differ only by a game's declared symmetries."""

from functools import cache
from typing import NamedTuple

import numpy as np

from patience_gym.cards import PACK
from patience_gym.game import Game
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.rules.record import MAX_PLACES, NONE, OUT_OF_PLAY, UNSEEN, rank, suit

KEY_DEPTH = 12
ROOM = OUT_OF_PLAY + 1  # for an entry for each code of a card, or each place


_CARDS = MAX_PLACES + 1  # a move names nothing as 0, a place as its number + 1, and a card as its code + this
_THINGS = _CARDS + PACK


class Symmetries(NamedTuple):
    alike_piles: int
    suits_alike: bool
    twins: np.ndarray  # for each card, the set of those that the rules cannot tell from it
    moves: np.ndarray  # for each action: its kind and count as one number, and the two things that it names
    actions: np.ndarray  # by those three
    places: int = 0


def relabel(game: Game, compact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sound positions with their piles in order and their cards renamed; and what each action becomes there."""
    positions, actions = np.empty_like(compact), np.empty((len(compact), len(game.moves)), np.int64)
    _relabel(_symmetries_of(game), compact, positions, actions)
    return positions, actions


@cache
def _symmetries_of(game: Game) -> Symmetries:
    rules = game.rules
    families = list(dict.fromkeys((move.kind, move.count) for move in game.actions))
    family = [families.index((move.kind, move.count)) for move in game.actions]
    named = [[*(card + _CARDS for card in move.cards), 0, 0][:2] for move in game.actions]
    moves = np.column_stack([family, np.column_stack([rules.SOURCES, rules.TARGETS]) + 1 + named]).astype(np.uint8)
    actions = np.zeros((len(families), _THINGS, _THINGS), np.uint16)
    actions[moves[:, 0], moves[:, 2], moves[:, 1]] = np.arange(len(moves))  # a pair may change its order
    actions[tuple(moves.T)] = np.arange(len(moves))
    twins = (rules.CARD_CLASS[:, None] == rules.CARD_CLASS) @ (1 << np.arange(PACK))
    return Symmetries(rules.ALIKE_PILES, rules.SUITS == "alike", twins, moves, actions, rules.PLACES)


@kernel_of("the simulator")
def _relabel(symmetries: Symmetries, compact: np.ndarray, positions: np.ndarray, actions: np.ndarray) -> None:
    places, order, names = symmetries.places, bits.scratch(MAX_PLACES, np.uint8), bits.scratch(ROOM, np.uint8)
    renamed, end = bits.scratch(_THINGS, np.uint8), symmetries.places + PACK + 2
    for row in range(len(compact)):
        seen, out, under = compact[row], positions[row], compact[row, places:]
        _order_piles(symmetries.alike_piles, seen, order[:places])
        _name_cards(symmetries, seen, order[:places], names)
        renamed[0] = 0
        for place in range(places):
            out[place], renamed[order[place] + 1] = names[seen[order[place]]], place + 1
        for card in range(PACK):
            out[places + names[card]], renamed[_CARDS + card] = names[under[card]], _CARDS + names[card]
        out[end - 2], out[end - 1] = under[PACK], names[under[PACK + 1]]
        for index in range(len(seen) - end):  # the face-down cards, and what follows them
            out[end + index] = seen[end + (order[index] if index < places else index)]
        moves = symmetries.moves
        for move in range(len(moves)):
            actions[row, move] = symmetries.actions[moves[move, 0], renamed[moves[move, 1]], renamed[moves[move, 2]]]


@inlined
def _order_piles(alike: int, seen: np.ndarray, order: np.ndarray) -> None:
    """By height, and then by their ranks from the top down. Heights are what a plain network cannot easily see."""
    keys = bits.scratch(MAX_PLACES, np.int64)
    for pile in range(len(order)):
        card, ranks, height, order[pile] = seen[pile], 0, 0, pile
        down = np.int64(seen[len(order) + PACK + 2 + pile]) if len(seen) > len(order) + PACK + 2 else 0
        while card != NONE:
            ranks |= rank(card) << 4 * KEY_DEPTH >> 4 * min(height + 1, KEY_DEPTH + 1)
            card, height = seen[len(order) + card], height + 1
        keys[pile] = ((min(down, 15) << 6 | height) << 4 * KEY_DEPTH | ranks) << 5 | pile
    for pile in range(alike):
        earlier = 0
        for other in range(alike):
            earlier += keys[other] < keys[pile]
        order[earlier] = pile


@inlined
def _name_cards(symmetries: Symmetries, seen: np.ndarray, order: np.ndarray, names: np.ndarray) -> None:
    """Suits that are alike, and twins, take their names in order of appearance: by depth, and then in the stock."""
    under, met, level = seen[len(order) :], bits.scratch(ROOM, np.uint8), 0
    count = 0
    for pile in order:
        met[count], count = seen[pile], count + (seen[pile] != NONE)
    while level < count:
        below, level = under[met[level]], level + 1
        met[count], count = below, count + (below != NONE)
    in_stock = under[PACK + 1]
    while in_stock < NONE:
        met[count], count, in_stock = in_stock, count + 1, under[in_stock]
    for others in (
        bits.members_equal(under, UNSEEN) & ~(1 << under[PACK + 1]),
        bits.members_equal(under, OUT_OF_PLAY),
    ):
        while others:
            met[count], count, others = bits.lowest(others), count + 1, others & others - 1

    free, suits, named = -1, bits.scratch(4, np.int64), 0
    for old in range(4):
        suits[old] = -1
    for card in met[:PACK]:
        if symmetries.suits_alike:
            if suits[suit(card)] < 0:
                suits[suit(card)], named = named, named + 1
            names[card] = 4 * rank(card) + suits[suit(card)]
        else:
            names[card] = bits.lowest(symmetries.twins[card] & free)
            free ^= 1 << names[card]
    names[NONE], names[UNSEEN], names[OUT_OF_PLAY] = NONE, UNSEEN, OUT_OF_PLAY
