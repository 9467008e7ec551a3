"""One standard form for all the observations that differ only by a game's claimed symmetries.

Stored networks were trained on this form, so it must not change.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from patience_gym.game import Game
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.record import MAX_CODES, MAX_PLACES, NONE, OUT_OF_PLAY, UNSEEN, rank, suit

KEY_DEPTH = 12  # piles are sorted by the ranks of so many cards from the top

# A move has two operands. Each is 0 for nothing, 1 plus a place, or _FIRST_CARD plus a card.
_FIRST_CARD = MAX_PLACES + 1
_OPERANDS = _FIRST_CARD + MAX_CODES


class Symmetries(NamedTuple):
    """What relabelling needs to know of a game."""

    places: int
    alike_piles: int
    suits_alike: bool
    codes: int  # the length of an observation's list by card
    goes_by_face: bool
    faces: np.ndarray
    suits: np.ndarray  # of the pack
    first_twin: np.ndarray  # for each face, the lowest code of the cards that the rules cannot tell from it
    next_twin: np.ndarray  # for each code, the next higher one of those
    moves: np.ndarray  # for each action, a number for its kind and count, and then its two operands
    actions: np.ndarray  # the inverse of `moves`


def relabel(game: Game, compact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort the piles and rename the cards of sound compact observations. Return them, and what each action becomes."""
    standard = np.empty_like(compact)
    actions = np.empty((len(compact), len(game.moves)), np.int64)
    _relabel(_symmetries_of(game), compact, standard, actions)
    return standard, actions


@cache
def _symmetries_of(game: Game) -> Symmetries:
    rules = game.rules
    families = list(dict.fromkeys((move.kind, move.count) for move in game.actions))
    moves = np.empty((len(game.actions), 3), np.uint8)
    for action, move in enumerate(game.actions):
        moves[action] = families.index((move.kind, move.count)), rules.SOURCES[action] + 1, rules.TARGETS[action] + 1
        for operand, card in enumerate(move.cards, 1):
            moves[action, operand] += _FIRST_CARD + card

    family, first, second = moves.T
    actions = np.zeros((len(families), _OPERANDS, _OPERANDS), np.uint16)
    actions[family, second, first] = np.arange(len(moves))  # renaming may reverse the two cards of a pair
    actions[family, first, second] = np.arange(len(moves))

    pack = game.pack
    first_twin = np.full(len(rules.CARD_CLASS), NONE, np.uint8)
    next_twin = np.full(MAX_CODES, NONE, np.uint8)
    for code in reversed(pack.codes):
        face = pack.faces[code]
        next_twin[code] = first_twin[face]
        first_twin[rules.CARD_CLASS[face] == rules.CARD_CLASS] = code
    cards = rules.CODE_COUNT, rules.RELATIONS.goes_by_face, pack.faces, np.array(pack.suits), first_twin, next_twin
    return Symmetries(rules.PLACES, rules.ALIKE_PILES, rules.SUITS == "alike", *cards, moves, actions)


@kernel_of("the simulator")
def _relabel(symmetries: Symmetries, compact: np.ndarray, standard: np.ndarray, actions: np.ndarray) -> None:
    places = symmetries.places
    moves = symmetries.moves
    codes = symmetries.codes
    first_count = places + codes + 2  # of the face-down cards, if the observation has those
    order = bits.scratch(MAX_PLACES, np.uint8)[:places]
    names = bits.scratch(MAX_CODES, np.uint8)
    operands = bits.scratch(_OPERANDS, np.uint8)
    operands[0] = 0
    for row in range(len(compact)):
        seen = compact[row]
        under = seen[places:]
        out = standard[row]
        _order_piles(symmetries, seen, order)
        _name_cards(symmetries, seen, order, names)

        bits.copy_bytes(seen, 0, out, 0, len(seen))
        for place in range(places):
            out[place] = names[seen[order[place]]]
            operands[order[place] + 1] = place + 1
            if len(seen) > first_count:
                out[first_count + place] = seen[first_count + order[place]]
        for card in range(codes):
            out[places + names[card]] = names[under[card]]
            operands[_FIRST_CARD + card] = _FIRST_CARD + names[card]
        out[places + codes + 1] = names[under[codes + 1]]
        for move in range(len(moves)):
            actions[row, move] = symmetries.actions[moves[move, 0], operands[moves[move, 1]], operands[moves[move, 2]]]


@inlined
def _order_piles(symmetries: Symmetries, seen: np.ndarray, order: np.ndarray) -> None:
    """Sort the alike piles by their face-down cards, then by height, and then by their ranks from the top down.

    Heights come before ranks because a plain network cannot easily work them out.
    """
    under = seen[len(order) :]
    alike = symmetries.alike_piles
    down = under[symmetries.codes + 2 :]  # empty if the game hides no cards
    keys = bits.scratch(MAX_PLACES, np.int64)
    for pile in range(len(order)):
        order[pile] = pile
        card = seen[pile]
        height = 0
        ranks = 0
        while card != NONE:
            height += 1
            if height <= KEY_DEPTH:
                ranks |= rank(card) << 4 * (KEY_DEPTH - height)
            card = under[card]
        face_down = min(signed(down[pile]), 15) if len(down) else 0
        keys[pile] = ((face_down << 6 | min(height, 63)) << 4 * KEY_DEPTH | ranks) << 5 | pile
    for pile in range(alike):
        earlier = 0
        for other in range(alike):
            earlier += keys[other] < keys[pile]
        order[earlier] = pile


@inlined
def _name_cards(symmetries: Symmetries, seen: np.ndarray, order: np.ndarray, names: np.ndarray) -> None:
    """Suits that are alike, and cards that are twins, take their new names in the order in which they are met."""
    met = bits.scratch(MAX_CODES, np.uint8)
    count = _list_cards(symmetries, seen, order, met)
    free = bits.scratch(MAX_CODES, np.uint8)  # for each first twin, the next name to give
    for code in range(MAX_CODES):
        names[code] = free[code] = code
    new_suits = bits.scratch(4, np.int64)
    new_suits[:] = -1
    suits_met = 0
    for card in met[:count]:
        face = signed(symmetries.faces[card])
        if symmetries.suits_alike:
            if new_suits[suit(face)] < 0:
                new_suits[suit(face)] = symmetries.suits[suits_met]
                suits_met += 1
            face = 4 * rank(face) + new_suits[suit(face)]
        first = symmetries.first_twin[face]
        names[card] = free[first]
        free[first] = symmetries.next_twin[free[first]]


@inlined
def _list_cards(symmetries: Symmetries, seen: np.ndarray, order: np.ndarray, met: np.ndarray) -> int:
    """List the piles' cards level by level from the top, then the stock's seen cards, the unseen ones and the rest.

    Copies of a card are listed in the order in which an observation numbers them. Returns how many cards there are.
    """
    under = seen[len(order) :]
    count = 0
    if symmetries.goes_by_face:
        for pile in order:
            count = _list_down_from(seen[pile], under, met, count)
    else:
        for pile in order:
            met[count] = seen[pile]
            count += seen[pile] != NONE
        above = 0
        while above < count:
            below = under[met[above]]
            met[count] = below
            count += below != NONE
            above += 1

    face_up = under[symmetries.codes + 1]
    count = _list_down_from(face_up, under, met, count)
    for state in (OUT_OF_PLAY, UNSEEN) if symmetries.goes_by_face else (UNSEEN, OUT_OF_PLAY):
        for card in range(symmetries.codes):
            met[count] = card
            count += (under[card] == state) & (card != face_up)
    return count


@inlined
def _list_down_from(card: int, under: np.ndarray, met: np.ndarray, count: int) -> int:
    while card != NONE and card != UNSEEN:  # a face-up stock card may lie on UNSEEN
        met[count] = card
        count += 1
        card = under[card]
    return count
