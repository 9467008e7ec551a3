"""The keys of positions, and the hash set that holds them."""

import numpy as np
import pytest

from patience_gym import Position
from patience_gym.config import GameConfig
from patience_gym.engine.hash_set import add_hash, add_key, clear_keys
from patience_gym.engine.keys import (
    ANY_ORDER,
    ANY_PARENT,
    ANY_TURN,
    EXACT,
    KEEP_SUITS,
    KEY_WORDS,
    MAX_KEY_WORDS,
    write_key,
)
from patience_gym.engine.starts import read_start
from patience_gym.jit.compiler import kernel
from patience_gym.rules.by_address import attach, describe
from patience_gym.rules.positions import write_position


@kernel
def write_first_key(description, records, looseness, takes, key):
    write_key(attach(description, records), records[0], looseness, takes, key)


@kernel
def add_with_one_hash(slots, keys, were_new):
    clear_keys(slots, keys.shape[1])
    for row in range(len(keys)):
        were_new[row] = add_key(slots, keys[row], 3)


@kernel
def add_one(slots, hashed):
    return add_hash(slots, hashed)


def key_of(game, position, looseness):
    engine = GameConfig.of(f"{game}-v0").new_engine(1)
    engine.start(np.arange(1), read_start(engine.game, {"position": position}, 1, engine.rule_options))
    rules = engine.game.rules
    key = np.zeros(KEY_WORDS, np.uint64)
    write_first_key(describe(rules), engine.records, looseness, rules.RELATIONS.takes, key)
    return key.tobytes()


def golf(*piles, stock=""):
    return Position([*piles, *[""] * (7 - len(piles)), "9C"], stock)


def klondike(*piles, waste="", stock=""):
    """All that is left out lies on the foundations, up to the tens or jacks."""
    foundations = [" ".join(rank + suit for rank in "A23456789T") for suit in "DHS"]
    clubs = "AC 2C 3C 4C 5C 6C 7C 8C 9C TC JC"
    seen = len(stock.split())
    return Position([*piles, *[""] * (7 - len(piles)), waste, clubs, *foundations], stock, seen=seen)


TALL = " ".join(rank + suit for rank in "4567" for suit in "CDHS")
STACKED = klondike("KC QD", "KS", "<JD> JH", "<JS> QH", waste="KD QC", stock="KH QS")


@pytest.mark.parametrize(
    ("one", "other", "looseness", "are_alike"),
    [
        (golf("2C 3C", "5D"), golf("5D", "", "2C 3C"), EXACT, True),
        (golf("2C 3C", "2D 5D"), golf("2H 5S", "2C 3H"), EXACT, True),
        (golf("2C 3C"), golf("2C 3H"), KEEP_SUITS, False),
        (golf("2C 3C", "5D"), golf("3C 2C", "5D"), EXACT, False),
        (golf("2C 3C", "5D"), golf("2C", "5D 3C"), EXACT, False),
        (golf("2C", "5D", stock="KD"), golf("5D", "2C", stock="KD"), EXACT, False),
        (golf("2C", "5D", stock="KD"), golf("5D", "2C", stock="KD"), ANY_ORDER, True),
        (golf("2C", stock="KD"), golf("2C", stock="QD"), EXACT, False),
        (golf(f"2C 3C {TALL}"), golf(f"3C 2C {TALL}"), EXACT, False),
        (golf(f"2C 3C {TALL}"), golf("", f"2C 3C {TALL}"), EXACT, True),
    ],
)
def test_keys_are_equal_only_by_the_games_symmetries(one, other, looseness, are_alike):
    assert (key_of("Golf", one, looseness) == key_of("Golf", other, looseness)) == are_alike


@pytest.mark.parametrize(
    ("other", "alike_with"),
    [
        (klondike("KC", "KS QD", "<JD> JH", "<JS> QH", waste="KD QC", stock="KH QS"), ANY_PARENT),
        (klondike("KC QD", "KS", "<JD> JH", "<JS> QH", waste="KD", stock="QC KH QS"), ANY_TURN),
        (klondike("KC QD", "KS", "<JD> JH", "<JS> QH", waste="KD QC", stock="QS KH"), None),
        (klondike("KC QD", "KS", "<JS> JH", "<JD> QH", waste="KD QC", stock="KH QS"), None),
    ],
)
def test_a_loose_key_ignores_only_what_it_is_asked_to(other, alike_with):
    for looseness in (EXACT, ANY_PARENT, ANY_TURN):
        are_alike = key_of("Klondike", STACKED, looseness) == key_of("Klondike", other, looseness)
        assert are_alike == (looseness == alike_with)


def test_a_key_of_faces_tells_a_last_ace_of_clubs_from_no_card():
    config = GameConfig.of("Spider2Suits-v0")
    rules = config.game.rules
    piles = [f"{bottom} {rank}H" for rank in "A23456789TJQK" for bottom in ("AC", "")]
    keys = np.zeros((len(piles), MAX_KEY_WORDS), np.uint64)
    records = config.new_records(1)
    for pile, key in zip(piles, keys, strict=True):
        write_position(records[0], Position([pile, *[""] * 9]), rules.PACK)
        write_first_key(describe(rules), records, EXACT, rules.RELATIONS.takes, key)
    assert len(np.unique(keys, axis=0)) == len(piles)


def test_keys_with_the_same_hash_are_told_apart():
    """They fill all slots but one, so the search for a slot goes round the end."""
    keys = np.array([[1, 1], [1, 2], [2, 1], [1, 2], [3, 3], [3, 3]], np.uint64)
    were_new = np.zeros(len(keys), np.bool_)
    add_with_one_hash(np.ones(10, np.uint64), keys, were_new)
    assert were_new.tolist() == [True, True, True, False, True, False]


def test_a_hash_is_new_only_once():
    slots = np.zeros(4, np.uint64)
    answers = [add_one(slots, hashed) for hashed in (0, 7, 0, 7)]
    assert answers == [True, True, False, False]
