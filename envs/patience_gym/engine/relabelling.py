"""One standard form for all the observations that differ only by a game's declared symmetries.

Stored networks were trained on this form, so it must not change.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from patience_gym.cards import PACK
from patience_gym.game import Game
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.record import MAX_PLACES, NONE, OUT_OF_PLAY, UNSEEN, rank, suit

KEY_DEPTH = 12  # piles are sorted by the ranks of so many cards from the top
_CODES = OUT_OF_PLAY + 1

# A move has two operands. Each is 0 for nothing, 1 plus a place, or _FIRST_CARD plus a card.
_FIRST_CARD = MAX_PLACES + 1
_OPERANDS = _FIRST_CARD + PACK


class Symmetries(NamedTuple):
    """What relabelling needs to know of a game."""

    places: int
    alike_piles: int
    suits_alike: bool
    twins: np.ndarray  # for each card, the set of those that the rules cannot tell from it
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
    twins = (rules.CARD_CLASS[:, None] == rules.CARD_CLASS) @ (1 << np.arange(PACK))
    return Symmetries(rules.PLACES, rules.ALIKE_PILES, rules.SUITS == "alike", twins, moves, actions)


@kernel_of("the simulator")
def _relabel(symmetries: Symmetries, compact: np.ndarray, standard: np.ndarray, actions: np.ndarray) -> None:
    places = symmetries.places
    moves = symmetries.moves
    first_count = places + PACK + 2  # of the face-down cards, if the observation has those
    order = bits.scratch(MAX_PLACES, np.uint8)[:places]
    names = bits.scratch(_CODES, np.uint8)
    operands = bits.scratch(_OPERANDS, np.uint8)
    operands[0] = 0
    for row in range(len(compact)):
        seen = compact[row]
        under = seen[places:]
        out = standard[row]
        _order_piles(symmetries.alike_piles, seen, order)
        _name_cards(symmetries, seen, order, names)

        bits.copy_bytes(seen, 0, out, 0, len(seen))
        for place in range(places):
            out[place] = names[seen[order[place]]]
            operands[order[place] + 1] = place + 1
            if len(seen) > first_count:
                out[first_count + place] = seen[first_count + order[place]]
        for card in range(PACK):
            out[places + names[card]] = names[under[card]]
            operands[_FIRST_CARD + card] = _FIRST_CARD + names[card]
        out[places + PACK + 1] = names[under[PACK + 1]]
        for move in range(len(moves)):
            actions[row, move] = symmetries.actions[moves[move, 0], operands[moves[move, 1]], operands[moves[move, 2]]]


@inlined
def _order_piles(alike: int, seen: np.ndarray, order: np.ndarray) -> None:
    """Sort the alike piles by their face-down cards, then by height, and then by their ranks from the top down.

    Heights come before ranks because a plain network cannot easily work them out.
    """
    under = seen[len(order) :]
    down = under[PACK + 2 :]  # empty if the game hides no cards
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
        keys[pile] = ((face_down << 6 | height) << 4 * KEY_DEPTH | ranks) << 5 | pile
    for pile in range(alike):
        earlier = 0
        for other in range(alike):
            earlier += keys[other] < keys[pile]
        order[earlier] = pile


@inlined
def _name_cards(symmetries: Symmetries, seen: np.ndarray, order: np.ndarray, names: np.ndarray) -> None:
    """Suits that are alike, and cards that are twins, take their new names in the order in which they are met."""
    met = bits.scratch(_CODES, np.uint8)
    _list_cards(seen, order, met)
    free_names = -1
    new_suits = bits.scratch(4, np.int64)
    new_suits[:] = -1
    suits_met = 0
    for card in met[:PACK]:
        if symmetries.suits_alike:
            if new_suits[suit(card)] < 0:
                new_suits[suit(card)] = suits_met
                suits_met += 1
            names[card] = 4 * rank(card) + new_suits[suit(card)]
        else:
            names[card] = bits.lowest(symmetries.twins[card] & free_names)
            free_names ^= 1 << names[card]
    for code in range(PACK, _CODES):
        names[code] = code


@inlined
def _list_cards(seen: np.ndarray, order: np.ndarray, met: np.ndarray) -> None:
    """List the piles' cards level by level from the top, then the stock's seen cards, the unseen ones and the rest."""
    under = seen[len(order) :]
    count = 0
    for pile in order:
        met[count] = seen[pile]
        count += seen[pile] != NONE
    above = 0
    while above < count:
        below = under[met[above]]
        met[count] = below
        count += below != NONE
        above += 1

    face_up = under[PACK + 1]
    card = face_up
    while card < NONE:
        met[count] = card
        count += 1
        card = under[card]
    for cards in (bits.members_equal(under, UNSEEN) & ~(1 << face_up), bits.members_equal(under, OUT_OF_PLAY)):
        while cards:
            met[count] = bits.lowest(cards)
            count += 1
            cards &= cards - 1
