"""Testing the symmetries that a game claims, on which the solver's proofs rest.

An image of a position has its places in another order, or its cards renamed. If the symmetry holds, the positions that
follow the image are the images of those that follow the original.
"""

from functools import cache
from typing import Any

import numpy as np

from patience_gym.engine.keys import ANY_ORDER, KEEP_SUITS, hash_key
from patience_gym.engine.masks import MASK_ROOM, pick_at_random
from patience_gym.engine.starts import begin_all
from patience_gym.game import Game
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, kernel_of
from patience_gym.rules import RulesError
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.chance import draw, scramble
from patience_gym.rules.constants import RENAMINGS
from patience_gym.rules.face_down import note_covered
from patience_gym.rules.positions import spell
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_CODES, MAX_PLACES, NONE, OUT_OF_PLAY, Record, hides_cards

HOLDS, PILES_DIFFER, SUITS_DIFFER = range(3)
POSITIONS = 400
LONGEST_WALK = 60
DEALS = 16
_LOOSENESS = ANY_ORDER | KEEP_SUITS


def check_symmetries(game: Game, records: np.ndarray, positions: int = POSITIONS) -> None:
    """Play at random from these records for so many positions. Raise RulesError if a claimed symmetry fails."""
    rules = game.rules
    if rules.ALIKE_PILES or rules.SUITS != "distinct":
        walker = records[:1].copy()
        fault = _walk(describe(rules), records, positions, walker)
        if fault != HOLDS:
            claim = "piles_alike = True" if fault == PILES_DIFFER else f'suits = "{rules.SUITS}"'
            position = spell(game.position_of(walker[0]))
            raise RulesError(f"{game.id} claims {claim}, but its rules tell them apart at {position}")


@cache
def check_symmetries_on_deals(game: Game, rule_options: tuple[tuple[str, Any], ...]) -> None:
    """`check_symmetries` from the first few deals, once in a process."""
    check_symmetries(game, begin_all(game, dict(rule_options), range(DEALS))._records, 2 * POSITIONS)


@kernel_of("the solver")
def _walk(description: int, records: np.ndarray, positions: int, walker: np.ndarray) -> int:
    """Return HOLDS or the first fault. `walker` is left at the position that has it."""
    rules = attach(description, records)
    mask = bits.scratch(MASK_ROOM, np.int8)
    mask[:] = 0
    state = np.uint64(0)
    walks = 0
    while positions > 0:
        walker[0] = records[walks % len(records)]
        walks += 1
        for _ in range(LONGEST_WALK):
            positions -= 1
            state = scramble(state + np.uint64(1))
            fault = find_asymmetry(rules, walker[0], state, max(rules.ALIKE_PILES, 4))
            if fault != HOLDS:
                return fault
            if not rules.mark_legal(walker[0], mask):
                break
            state, move = pick_at_random(rules, mask, state)
            rules.play(walker[0], move)
    return HOLDS


@compiled
def find_asymmetry(rules: CompiledRules, record: Record, state: np.uint64, tries: int) -> int:
    """Test both symmetries at one position, and return HOLDS or the one that fails.

    The piles are shuffled once, and each try tests another rotation of that order, and another renaming of the suits.
    """
    alike = rules.ALIKE_PILES
    shuffled = bits.scratch(MAX_PLACES, np.int64)
    for pile in range(alike):
        state, other = draw(state, pile + 1)
        shuffled[pile] = shuffled[other]
        shuffled[other] = pile

    order = bits.scratch(MAX_PLACES, np.int64)
    names = bits.scratch(MAX_CODES, np.uint8)
    for rotation in range(tries):
        state, renaming = draw(state, RENAMINGS)
        for fault in range(PILES_DIFFER if alike else SUITS_DIFFER, SUITS_DIFFER + 1):
            moves_piles = fault == PILES_DIFFER
            for code in range(max(len(record.under), OUT_OF_PLAY + 1)):
                names[code] = code if moves_piles else rules.SUIT_RENAMINGS[renaming, code]
            for place in range(rules.PLACES):
                order[place] = place
                if moves_piles and place < alike:
                    order[place] = shuffled[(place + rotation) % alike]
                elif moves_piles and rules.FIRST_ALIKE[place] < place:  # noqa: SIM102 (a cell or a foundation)
                    if record.top[place - 1] != NONE and record.top[place] != NONE:
                        order[place] = order[place - 1]
                        order[place - 1] = place
            if not _image_plays_alike(rules, record, order, names, moves_piles):
                return fault
    return HOLDS


@inlined
def _image_plays_alike(
    rules: CompiledRules, record: Record, order: np.ndarray, names: np.ndarray, moves_piles: bool
) -> bool:
    copies = bits.scratch(3, rules.RECORD)
    image = copies[0]
    trial = copies[1]
    image_of_trial = copies[2]
    legal = bits.scratch(MASK_ROOM, np.int8)
    legal_in_image = bits.scratch(MASK_ROOM, np.int8)
    copies[0] = record
    _write_image(rules, record, order, names, image)
    goes_on = rules.mark_legal(record, legal)
    if goes_on != rules.mark_legal(image, legal_in_image) or rules.count_score(image) != record.score:
        return False
    if not goes_on:
        return rules.perfect_score(record) == rules.perfect_score(image)

    # Two sets of positions are equal, in whatever order they are met, if their hashes have equal sums.
    difference = np.uint64(0)
    for move in range(rules.END):
        names_nothing = max(rules.SOURCES[move], rules.TARGETS[move], rules.CARDS[move]) < 0
        if moves_piles and names_nothing:  # `deal` goes by the piles' order, so only its legality must agree
            difference += np.uint64(legal[move] != legal_in_image[move])
            continue
        if legal[move]:
            copies[1] = record
            rules.play(trial, move)
            copies[2] = trial
            _write_image(rules, trial, order, names, image_of_trial)
            difference += hash_key(rules, image_of_trial, _LOOSENESS)
        if legal_in_image[move]:
            copies[1] = image
            rules.play(trial, move)
            difference -= hash_key(rules, trial, _LOOSENESS)
    return difference == 0


@compiled
def _write_image(rules: CompiledRules, record: Record, order: np.ndarray, names: np.ndarray, image: Record) -> None:
    """`image` starts as a copy of the record. Its place `p` gets the cards of place `order[p]`, renamed."""
    for card in range(len(record.under)):
        image.under[names[card]] = names[record.under[card]]
    for slot in range(len(record.deck)):
        image.deck[slot] = names[record.deck[slot]]
    for place in range(rules.PLACES):
        image.top[place] = names[record.top[order[place]]]
        if hides_cards(record):
            image.heights[place] = record.heights[order[place]]
            image.down[place] = record.down[order[place]]
        for slot in range(len(record.lies_in)):
            if record.lies_in[slot] == order[place]:
                image.lies_in[slot] = place
    note_covered(image, rules.COVERS, rules.PLACES)
