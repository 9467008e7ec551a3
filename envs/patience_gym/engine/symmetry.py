"""Holding a game to the symmetries that it declares, on which the solver's proofs rest."""

from functools import cache
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.canonical import hash_cards
from patience_gym.engine.kernels import kernels_for
from patience_gym.engine.masks import MASK_ROOM, pick_at_random
from patience_gym.game import Game
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, kernel_of
from patience_gym.jit.overloads import extended_as
from patience_gym.rules import RulesError
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.chance import draw, scramble
from patience_gym.rules.constants import RENAMINGS
from patience_gym.rules.face_down import note_covered
from patience_gym.rules.positions import read_position, spell
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_PLACES, NONE, OUT_OF_PLAY, Record

HOLDS, PILES_DIFFER, SUITS_DIFFER = range(3)
POSITIONS, LONGEST_WALK, DEALS = 400, 60, 16
_WEIGHTS = scramble(np.arange(1, 2 * PACK + MAX_PLACES + 1, dtype=np.uint64))
_CODES = OUT_OF_PLAY + 1


def check_symmetries(game: Game, records: np.ndarray, positions: int = POSITIONS) -> None:
    """Raise RulesError if a claim fails at one of so many positions that random play reaches from these."""
    rules, found = game.rules, records[:1].copy()
    if rules.ALIKE_PILES or rules.SUITS != "distinct":
        fault = _walk(describe(rules), records, positions, found)
        if fault != HOLDS:
            claim = "piles_alike = True" if fault == PILES_DIFFER else f'suits = "{rules.SUITS}"'
            position = spell(read_position(found[0], rules.PLACES))
            raise RulesError(f"{game.id} declares {claim}, but its rules tell them apart at {position}")


@cache
def check_symmetries_on_deals(game: Game, rule_options: tuple[tuple[str, Any], ...]) -> None:
    records, masks = game.new_records(DEALS, dict(rule_options)), np.zeros((DEALS, len(game.moves)), np.int8)
    kernels_for(game.rules).start_deals(records, masks, np.arange(DEALS), np.arange(DEALS, dtype=np.uint64))
    check_symmetries(game, records, 2 * POSITIONS)


@kernel_of("the solver")
def _walk(description: int, records: np.ndarray, positions: int, found: np.ndarray) -> int:
    rules, mask, state, walks = attach(description, records), bits.scratch(MASK_ROOM, np.int8), np.uint64(0), 0
    mask[:] = 0
    while positions > 0:
        found[0], walks = records[walks % len(records)], walks + 1
        for _ in range(LONGEST_WALK):
            state, positions = scramble(state + np.uint64(1)), positions - 1
            fault = find_asymmetry(rules, found[0], state, max(rules.ALIKE_PILES, 4))
            if fault != HOLDS:
                return fault
            if not rules.mark_legal(found[0], mask):
                break
            state, move = pick_at_random(rules, mask, state)
            rules.play(found[0], move)
    return HOLDS


@compiled
def find_asymmetry(rules: CompiledRules, record: Record, state: np.uint64, tries: int) -> int:
    """Each try turns one random order of the piles round by a place, so that every pile comes to every place."""
    order, alike = bits.scratch(MAX_PLACES, np.int64), rules.ALIKE_PILES
    shuffled = bits.scratch(MAX_PLACES, np.int64)
    for pile in range(alike):
        state, place = draw(state, pile + 1)
        shuffled[pile] = shuffled[place]
        shuffled[place] = pile
    names = bits.scratch(_CODES, np.uint8)
    for turn in range(tries):
        state, renaming = draw(state, RENAMINGS)
        for claim in range(PILES_DIFFER if alike else SUITS_DIFFER, SUITS_DIFFER + 1):
            for pile in range(rules.PLACES):
                order[pile] = shuffled[(pile + turn) % alike] if claim == PILES_DIFFER and pile < alike else pile
            for place in range(alike + 1, rules.PLACES if claim == PILES_DIFFER else 0):  # cells, and foundations
                if rules.FIRST_ALIKE[place] < place and NONE not in (record.top[place - 1], record.top[place]):
                    order[place - 1], order[place] = order[place], order[place - 1]
            for code in range(len(names)):
                names[code] = code if claim == PILES_DIFFER else rules.SUIT_RENAMINGS[renaming, code]
            if not _is_image_alike(rules, record, order, names, claim == SUITS_DIFFER):
                return claim
    return HOLDS


@inlined
def _is_image_alike(
    rules: CompiledRules, record: Record, order: np.ndarray, names: np.ndarray, deals_alike: bool
) -> bool:
    """Whether, with its piles in this order and its cards so named, a position leads where it did."""
    room, ours = bits.scratch(3, rules.RECORD), bits.scratch(MASK_ROOM, np.int8)
    room[0] = record
    image, trial, theirs = room[0], room[1], bits.scratch(MASK_ROOM, np.int8)
    _write_image(rules, record, order, names, image)
    goes_on = rules.mark_legal(record, ours)
    if goes_on != rules.mark_legal(image, theirs) or rules.count_score(image) != record.score:
        return False
    if not goes_on:
        return rules.perfect_score(record) == rules.perfect_score(image)
    difference = np.uint64(0)
    for move in range(rules.END):
        names_nothing = max(rules.SOURCES[move], rules.TARGETS[move], rules.CARDS[move]) < 0
        if not deals_alike and names_nothing:  # `deal` goes by the piles' order
            difference += np.uint64(ours[move] != theirs[move])
            continue
        if ours[move]:
            room[1] = room[2] = record
            rules.play(trial, move)
            _write_image(rules, trial, order, names, room[2])
            difference += _hash(rules, room[2])
        if theirs[move]:
            room[1] = image
            rules.play(trial, move)
            difference -= _hash(rules, trial)
    return difference == 0


@inlined
def _rename_cards(rules: CompiledRules, record: Record, order: np.ndarray, names: np.ndarray, image: Record) -> None:
    for pile in range(rules.PLACES):
        image.top[pile] = names[record.top[order[pile]]]
    for card in range(PACK):
        image.under[names[card]], image.deck[card] = names[record.under[card]], names[record.deck[card]]
    image.dealt, image.score = record.dealt, record.score


def _write_extended_image(
    rules: CompiledRules, record: Record, order: np.ndarray, names: np.ndarray, image: Record
) -> None:
    _rename_cards(rules, record, order, names, image)
    image.passes[0], image.resigned[0] = record.passes[0], record.resigned[0]
    for slot in range(PACK):
        image.lies_in[slot] = NONE
    for place in range(rules.PLACES):
        image.heights[place], image.down[place] = record.heights[order[place]], record.down[order[place]]
        slots = bits.members_equal(record.lies_in, order[place])
        while slots:
            image.lies_in[bits.lowest(slots)], slots = place, slots & slots - 1
    note_covered(image, rules.COVERS, MAX_PLACES)


@extended_as(_write_extended_image, inline=False)
def _write_image(rules: CompiledRules, record: Record, order: np.ndarray, names: np.ndarray, image: Record) -> None:
    _rename_cards(rules, record, order, names, image)


@extended_as(hash_cards, inline=False)
def _hash(rules: CompiledRules, record: Record) -> np.uint64:
    mixed = np.uint64(record.score)
    for card in range(PACK):
        mixed += _WEIGHTS[card] * np.uint64(record.under[card])
    for place in range(record.dealt, PACK):
        mixed += _WEIGHTS[PACK + place] * np.uint64(record.deck[place])
    for pile in range(rules.PLACES):
        mixed += _WEIGHTS[2 * PACK + pile] * np.uint64(record.top[pile])
    return scramble(mixed)
