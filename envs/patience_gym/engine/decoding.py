"""From a compact observation back to a record, in compiled code.

Kernels use a record's bytes as indices and check no bounds. So whatever comes from outside, be it an observation, a
saved state or a pickle, must first pass `find_fault`.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_gym.engine.kernels import refresh_mask
from patience_gym.engine.observation import (
    MAX_COMPACT_SIZE,
    compact_size,
    face_up_card,
    write_as_numbered,
    write_default,
)
from patience_gym.engine.unseen import count_unknown, guess_stock
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, kernel_of
from patience_gym.jit.conversions import signed
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.face_down import (
    ALL_CARDS,
    covered_piles,
    note_covered,
    piles_to_turn,
)
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import (
    MAX_CODES,
    MAX_MOVES,
    NONE,
    OUT_OF_PLAY,
    SECOND_PACK,
    UNSEEN,
    Record,
    count_in,
    gather,
    goes_by_face,
    has_resigned,
    height,
    hides_cards,
    is_card,
    rank,
)
from patience_gym.rules.stock import passes_over
from patience_gym.rules.words import KING

# What can be wrong with an observation. The last two may also be true of an afterstate that waits for a card.
SOUND, NOT_A_CARD, IN_TWO_PLACES, IN_NO_PILE, MISCOUNTED, NOT_A_FLAG, NOT_IN_STOCK, NO_FACE_UP, CANNOT_ARISE = range(9)
CAUSES = {
    NOT_A_CARD: "{number} is not the code of a card there",
    IN_TWO_PLACES: "{card} is in two places",
    IN_NO_PILE: "{card} is on the table, but in no pile",
    MISCOUNTED: "its {number} unseen cards do not fit the size of its stock and its counts of face-down cards",
    NOT_A_FLAG: "{number} is neither 0 nor 1",
    NOT_IN_STOCK: "{card} cannot be face up on the stock",
    NO_FACE_UP: "no card is face up on the stock, as in an afterstate",
    CANNOT_ARISE: "it cannot arise with these options, or it is an afterstate that waits for a card",
}


@compiled
def find_fault(rules: CompiledRules, compact: np.ndarray) -> tuple[int, int]:
    """Check that each card is in exactly one place. Return SOUND or the fault, and the card or number at fault."""
    under = compact[rules.PLACES :]
    codes = rules.CODE_COUNT
    stock = signed(under[codes])
    face_up = signed(under[codes + 1])
    counts = compact[rules.PLACES + codes + 2 : compact_size(rules)]  # empty if the game hides no cards
    unseen = 0
    unplaced = bits.scratch(2, np.int64)  # a set for each pack
    for first in range(0, codes, SECOND_PACK):
        hidden = bits.members_equal(under[first:], UNSEEN)
        unseen += bits.count(hidden)
        unplaced[first // SECOND_PACK] = ALL_CARDS ^ hidden ^ bits.members_equal(under[first:], OUT_OF_PLAY)

    for code in range(NONE, min(codes, SECOND_PACK)):
        if under[code] != NONE:
            return NOT_A_CARD, code
    if face_up != NONE and (face_up >= codes or rank(face_up) > KING):
        return NOT_A_CARD, face_up
    if not len(counts) and face_up != NONE and not (rules.STOCK_FACE_UP and under[face_up] == UNSEEN):
        return NOT_IN_STOCK, face_up
    if len(counts) and counts[-1] > 1:
        return NOT_A_FLAG, signed(counts[-1])

    unseen_in_stock = stock
    for place in range(rules.PLACES + 1 if len(counts) else rules.PLACES):
        is_stock = place == rules.PLACES  # whose seen cards are linked like a pile
        card = face_up if is_stock else signed(compact[place])
        while card != NONE:
            if card >= codes or rank(card) > KING:
                return NOT_A_CARD, card
            pack = card // SECOND_PACK
            bit = 1 << card % SECOND_PACK
            if not unplaced[pack] & bit:
                return IN_TWO_PLACES, card
            unplaced[pack] ^= bit
            unseen_in_stock -= is_stock
            card = signed(under[card])
    for first in range(0, codes, SECOND_PACK):
        if unplaced[first // SECOND_PACK]:
            return IN_NO_PILE, first + bits.lowest(unplaced[first // SECOND_PACK])

    unseen_in_piles = 0
    for count in counts[: rules.PLACES]:
        unseen_in_piles += count
    if unseen_in_stock < 0 or unseen_in_stock + unseen_in_piles != unseen:
        return MISCOUNTED, unseen
    if rules.STOCK_FACE_UP and stock and face_up == NONE:
        return NO_FACE_UP, 0
    return SOUND, 0


@inlined
def read_cards(rules: CompiledRules, compact: np.ndarray, record: Record) -> None:
    """Set a record's cards to those of a sound observation. Call `guess_stock` before a move that may deal."""
    gather(record)
    bits.copy_bytes(compact, 0, record.top, 0, rules.PLACES)
    bits.copy_bytes(compact, rules.PLACES, record.under, 0, rules.CODE_COUNT)
    counts = compact[rules.PLACES + rules.CODE_COUNT :]
    record.dealt = len(record.deck) - counts[0]

    card = signed(counts[1])
    for slot in range(record.dealt, len(record.deck)):  # the cards that show in the stock, and then NONE
        record.deck[slot] = card
        if card == NONE or record.under[card] == UNSEEN:
            break
        card = signed(record.under[card])

    if hides_cards(record):
        bits.copy_bytes(counts, 2, record.down, 0, rules.PLACES)
        record.passes[0] = counts[rules.PLACES + 2]
        record.resigned[0] = counts[rules.PLACES + 3]
        free_slot = 0
        for place in range(rules.PLACES):
            for _ in range(record.down[place]):
                record.lies_in[free_slot] = place
                free_slot += 1
            cards = signed(record.down[place])
            card = signed(record.top[place])
            while card != NONE:
                cards += 1
                card = signed(record.under[card])
            record.heights[place] = cards
        if rules.HAS_COVERS:
            note_covered(record, rules.COVERS, len(record.top))
        guess_stock(rules, record)  # since any move may turn a card up


@inlined
def read_compact(rules: CompiledRules, compact: np.ndarray, record: Record) -> None:
    """As `read_cards`, and set the score too."""
    read_cards(rules, compact, record)
    record.score = rules.count_score(record)


@kernel_of("the simulator")
def read_rows(
    description: int, compact: np.ndarray, is_strict: bool, records: np.ndarray, masks: np.ndarray, faults: np.ndarray
) -> None:
    """Write each row's record, legal moves and fault.

    With `is_strict`, the unknown cards are guessed, and the game is asked whether the position can arise.
    """
    rules = attach(description, records)
    for row in range(len(compact)):
        record = records[row]
        fault, faults[row, 1] = find_fault(rules, compact[row])
        if fault in (SOUND, NO_FACE_UP):
            read_cards(rules, compact[row], record)
            if is_strict:
                guess_stock(rules, record)
        if fault == SOUND and is_strict and not rules.can_arise(record):
            fault = CANNOT_ARISE
        if fault == SOUND:
            record.score = rules.count_score(record)
            record.last_move = rules.NO_MOVE
            record.finished = refresh_mask(rules, record, masks[row])  # so that a win is not paid a second time
        faults[row, 0] = fault


@cache
def widening_kernel(layout: CompiledRules) -> Callable[..., None]:
    """The kernel that makes default observations from sound compact ones."""

    @kernel_of("observations")
    def widen(compact: np.ndarray, records: np.ndarray, out: np.ndarray) -> None:
        for row in range(len(compact)):
            read_cards(layout, compact[row], records[0])
            write_default(layout, records[0], out[row])

    return widen


def are_sound(rules: CompiledRules, records: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """For each record, whether rules can safely run on it, and its score, ending and mask follow from its cards."""
    sound = records["finished"].view(np.uint8) <= 1  # compiled code would see only one bit of it
    _check_records(describe(rules), records, masks, sound)
    return sound


@kernel_of("saved states")
def _check_records(description: int, records: np.ndarray, masks: np.ndarray, sound: np.ndarray) -> None:
    rules = attach(description, records)
    legal = bits.scratch(MAX_MOVES, np.int8)
    for slot in range(len(records)):
        record = records[slot]
        if not _are_cards_sound(rules, record):
            sound[slot] = False
            continue
        is_over = refresh_mask(rules, record, legal)
        is_wrong = record.score != rules.count_score(record) or (record.finished and not is_over)
        is_wrong |= record.steps < 0 or rules.END < record.last_move < rules.NO_MOVE
        for move in range(rules.END + 1):
            is_wrong |= masks[slot, move] != legal[move]
        sound[slot] &= not is_wrong


@inlined
def _are_cards_sound(rules: CompiledRules, record: Record) -> bool:
    """Whether it equals the record that is read back from its observation, but for where its unknown cards lie."""
    is_wrong = record.dealt > len(record.deck) or record.under[NONE] != NONE
    for card in record.deck:
        is_wrong |= not is_card(record, card)
    if goes_by_face(record):
        is_wrong |= not is_card(record, record.moved[0])
    if is_wrong:
        return False
    compact = bits.scratch(MAX_COMPACT_SIZE, np.uint8)
    write_as_numbered(rules, record, compact)
    if find_fault(rules, compact)[0] != SOUND:
        return False

    rebuilt = bits.scratch(1, rules.RECORD)[0]
    read_cards(rules, compact, rebuilt)
    in_stock = count_unknown(rules, record)
    for place in range(len(record.top)):
        is_wrong |= record.top[place] != rebuilt.top[place] or height(record, place) != height(rebuilt, place)
        if hides_cards(record):
            is_wrong |= not record.down[place] == rebuilt.down[place] == count_in(record.lies_in, place)
            in_stock -= record.down[place]
    is_wrong |= covered_piles(record) != covered_piles(rebuilt) or piles_to_turn(record) != 0
    is_wrong |= passes_over(record) >= rules.MOST_PASSES or (has_resigned(record) and rules.RESIGN < 0)

    # The unknown cards must fill the face-down slots and the unseen part of the stock, once each.
    is_met = bits.scratch(MAX_CODES, np.bool_)
    is_met[:] = False
    unmet = count_unknown(rules, record)
    for slot, card in enumerate(record.deck):
        is_face_down = hides_cards(record) and record.lies_in[slot] != NONE
        is_wrong |= is_face_down and slot >= record.dealt
        if is_face_down or slot >= len(record.deck) - in_stock:
            is_wrong |= record.under[card] != UNSEEN or card == face_up_card(rules, record) or is_met[card]
            is_met[card] = True
            unmet -= 1
        elif slot >= record.dealt:
            is_wrong |= card != rebuilt.deck[slot]
    return not is_wrong and unmet == 0
