"""The rows that a batch of afterstates picks, kept so that training can sum them again and take the gradient.

After two moves of one position, many cards pick the same rows. Such a list is stored once, and summed once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from patience_agents.features.row_sums import ALL_ROOM, CARD_SHARE, LISTS, ROOM, SHARED, WHOLE, WIDTH, add_list
from patience_gym.lowlevel import bits, inlined, kernel_of

_BLOCK = 16  # rows, which are compared and copied at once
_SUMS = LISTS * WIDTH
_SIGN_BITS = 32
_SIGN_WORDS = -(-LISTS // _SIGN_BITS)


@dataclass
class RowLists:
    """A batch of afterstates."""

    rows: np.ndarray  # Each list is its length and then its rows. The one at 0 is empty.
    starts: np.ndarray  # for each afterstate, where each of its lists is
    cards: np.ndarray  # for each afterstate, the set of the lists that are summed as cards

    def __getitem__(self, chosen: np.ndarray) -> "RowLists":
        """Some of the afterstates."""
        return RowLists(self.rows, self.starts[chosen], self.cards[chosen])

    def sum(self, embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the afterstates' features, and the signs that `add_gradient` needs."""
        features = np.empty((len(self.cards), WIDTH), np.float32)
        signs = np.empty((len(self.cards), _SIGN_WORDS, WIDTH), np.uint32)
        _sum_lists(self.rows, self.starts, self.cards, embeddings, features, signs)
        return features, signs

    def add_gradient(
        self, signs: np.ndarray, of_features: np.ndarray, gradient: np.ndarray, is_touched: np.ndarray
    ) -> None:
        """Add to the gradient of the embeddings, given that of the features, and mark the rows that it adds to."""
        _add_gradient(self.rows, self.starts, self.cards, signs, of_features, gradient, is_touched)


def make_lists(version: Any, relations: Any, is_detailed: bool, *afterstates: np.ndarray) -> RowLists:
    """List the rows of afterstates. The arguments are those of `summing_kernel` and of its kernel."""
    size = len(afterstates[0])
    rows = np.empty((size + 1) * ALL_ROOM, np.uint16)  # Little of it is ever touched.
    starts = np.zeros((size, LISTS), np.uint32)
    cards = np.empty(size, np.int64)
    end = _listing_kernel(version)(relations, is_detailed, *afterstates, rows, starts, cards)
    return RowLists(rows[:end].copy(), starts, cards)


@cache
def _listing_kernel(version: Any) -> Callable[..., int]:
    @kernel_of("training")
    def write_lists(
        relations: Any,
        is_detailed: bool,
        observations: np.ndarray,
        gains: np.ndarray,
        draws: np.ndarray,
        stored: np.ndarray,
        starts: np.ndarray,
        cards: np.ndarray,
    ) -> int:
        rows = bits.scratch(ALL_ROOM, np.uint16)
        last_rows = bits.scratch(ALL_ROOM, np.uint16)
        last_starts = bits.scratch(LISTS, np.uint32)
        for place in range(ALL_ROOM):
            rows[place] = last_rows[place] = 0
        stored[0] = 0
        end = 1
        for index in range(len(observations)):
            lists = version.list_rows(relations, is_detailed, observations[index], gains[index], draws[index], rows)
            cards[index] = lists | 1 << WHOLE
            lists |= 1 << SHARED
            while lists:
                number = bits.lowest(lists)
                lists &= lists - 1
                first = number * ROOM
                length = 1 + rows[first]
                # Store it, to be overwritten if it proves to be as it was.
                is_new = False
                for offset in range(0, length, _BLOCK):
                    is_new |= _differ(rows, last_rows, first + offset)
                    bits.copy_bytes(rows, first + offset, last_rows, first + offset, _BLOCK)
                    bits.copy_bytes(rows, first + offset, stored, end + offset, _BLOCK)
                last_starts[number] = end if is_new else last_starts[number]
                starts[index, number] = last_starts[number]
                end += is_new * length
        return end

    return write_lists


@inlined
def _differ(rows: np.ndarray, others: np.ndarray, start: int) -> bool:
    difference = 0
    for offset in range(_BLOCK):
        place = np.uint64(start + offset)
        difference |= rows[place] ^ others[place]
    return difference != 0


@kernel_of("training")
def _sum_lists(
    rows: np.ndarray,
    starts: np.ndarray,
    cards: np.ndarray,
    embeddings: np.ndarray,
    features: np.ndarray,
    signs: np.ndarray,
) -> None:
    """For each unit, `signs` gets a bit for each card whose sum passes the ReLU."""
    sums = bits.scratch(_SUMS, np.float32)
    summed = bits.scratch(LISTS, np.uint32)  # the lists that those are the sums of
    total = bits.scratch(WIDTH, np.float32)
    passed = bits.scratch(WIDTH, np.uint32)
    shared = sums[SHARED * WIDTH :]
    _clear(sums)
    _clear(summed)
    for index in range(len(cards)):
        changed = _changes(starts[index], summed)
        while changed:
            number = bits.lowest(changed)
            changed &= changed - 1
            summed[number] = starts[index, number]
            _clear(total)
            add_list(embeddings, rows, summed[number], total)
            bits.copy_bytes(total, 0, sums, number * WIDTH, WIDTH)

        _clear(total)
        for word in range(_SIGN_WORDS):
            _clear(passed)
            remaining = cards[index] >> word * _SIGN_BITS & (1 << _SIGN_BITS) - 1
            while remaining:
                own = sums[(word * _SIGN_BITS + bits.lowest(remaining)) * WIDTH :]
                bit = np.uint32(remaining & -remaining)
                remaining &= remaining - 1
                for unit in range(WIDTH):
                    value = shared[unit] + own[unit]
                    total[unit] += value if value > 0 else np.float32(0)
                    passed[unit] |= bit if value > 0 else np.uint32(0)
            bits.copy_bytes(passed, 0, signs[index, word], 0, WIDTH)
        for unit in range(WIDTH):
            features[index, unit] = CARD_SHARE * total[unit]


@kernel_of("training")
def _add_gradient(
    rows: np.ndarray,
    starts: np.ndarray,
    cards: np.ndarray,
    signs: np.ndarray,
    of_features: np.ndarray,
    gradient: np.ndarray,
    is_touched: np.ndarray,
) -> None:
    of_sums = bits.scratch(_SUMS, np.float32)
    given = bits.scratch(WIDTH, np.float32)
    of_shared = bits.scratch(WIDTH, np.float32)
    following = bits.scratch(LISTS, np.uint32)
    _clear(of_sums)
    for index in range(len(cards)):
        for unit in range(WIDTH):
            given[unit] = CARD_SHARE * of_features[index, unit]
        _clear(of_shared)
        remaining = cards[index]
        while remaining:
            card = bits.lowest(remaining)
            remaining &= remaining - 1
            own = of_sums[card * WIDTH :]
            word = signs[index, card // _SIGN_BITS]
            bit = np.uint32(1 << card % _SIGN_BITS)
            for unit in range(WIDTH):
                passed = given[unit] if np.uint32(word[unit] & bit) else np.float32(0)
                own[unit] += passed
                of_shared[unit] += passed
        bits.add_floats(of_shared, 0, of_sums, SHARED * WIDTH, WIDTH)

        # A list passes its gradient on to its rows when the next afterstate does not have it.
        _clear(following)
        if index + 1 < len(cards):
            bits.copy_bytes(starts[index + 1], 0, following, 0, LISTS)
        changed = _changes(starts[index], following)
        while changed:
            number = bits.lowest(changed)
            changed &= changed - 1
            start = starts[index, number]
            bits.copy_bytes(of_sums, number * WIDTH, given, 0, WIDTH)
            _clear(of_sums[number * WIDTH : (number + 1) * WIDTH])
            for place in range(start + 1, start + 1 + rows[start]):
                row = rows[np.uint64(place)]
                bits.add_floats(given, 0, gradient, row * WIDTH, WIDTH)
                is_touched[row] = True


@kernel_of("training")
def move_rows(parts: np.ndarray, is_touched: np.ndarray, total: np.ndarray) -> None:
    """Add the marked rows of several gradients to `total`, and leave those gradients clear."""
    for row in range(len(total)):
        for part in range(len(parts)):
            if is_touched[part, row]:
                bits.add_floats(parts[part, row], 0, total, row * WIDTH, WIDTH)
                _clear(parts[part, row])


@inlined
def _changes(starts: np.ndarray, others: np.ndarray) -> int:
    """The set of the lists that differ between two afterstates."""
    changed = 0
    for number in range(LISTS):
        changed |= (starts[number] != others[number]) << number
    return changed


@inlined
def _clear(values: np.ndarray) -> None:
    for index in range(len(values)):
        values[index] = 0
