"""The compiled steps of the beam search: listing moves, making them without a look at any card, and replaying lines."""

import numpy as np

from patience_agents.search.keys import BLIND, MAX_KEY_WORDS, write_loose_key
from patience_agents.search.pruning import Claims, list_undominated, ways_claimed
from patience_gym.lowlevel import (
    MASK_ROOM,
    MAX_MOVES,
    PACK,
    attach,
    bits,
    draw,
    guess_stock,
    hide_draws,
    inlined,
    kernel_of,
    list_legal,
    read_compact,
    scramble,
    unseen_slots,
    write_compact,
)

NODE = np.dtype(
    [
        *(("hash", np.uint64), ("loose", np.uint64)),  # the second is as in the solver
        *(("root", np.int32), ("parent", np.int32)),
        *(("move", np.int16), ("first", np.int16), ("steps", np.int16)),  # the last move, the first, and how many
        *(("draws", np.uint8), ("score", np.uint8), ("perfect", np.uint8), ("over", np.bool_)),
    ],
    align=True,
)


@kernel_of("the search")
def read_records(description: int, compact: np.ndarray, records: np.ndarray) -> None:
    """With the unseen cards in the order of their codes, so that nothing can depend on where they really are."""
    rules = attach(description, records)
    for row in range(len(compact)):
        read_compact(rules, compact[row], records[row])
        guess_stock(rules, records[row])


@kernel_of("the search")
def list_moves(
    description: int, claims: Claims, records: np.ndarray, picks: np.ndarray, masks: np.ndarray, listed: np.ndarray
) -> int:
    """List each move that the claims and any `masks` leave, after its table's place in `picks`."""
    rules, legal, count = attach(description, records), bits.scratch(MASK_ROOM, np.int8), 0
    moves = bits.scratch(MAX_MOVES, np.int64)
    for index in range(len(picks)):
        record, found = records[picks[index]], 0
        if rules.mark_legal(record, legal):
            for move in range(rules.END if len(masks) else 0):
                legal[move] &= masks[index, move]
            found = list_undominated(rules, claims, record, legal, moves)
            found = found if found else list_legal(rules, legal, moves)
        if not found:
            moves[0], found = rules.END, 1
        for move in moves[:found]:
            listed[count, 0], listed[count, 1], count = index, move, count + 1
    return count


@kernel_of("the search")
def make_moves(
    description: int,
    claims: Claims,
    takes: np.ndarray,
    before: np.ndarray,
    picks: np.ndarray,
    parents: np.ndarray,
    listed: np.ndarray,
    kept: np.ndarray,
    met: np.ndarray,
    records: np.ndarray,
    nodes: np.ndarray,
    compact: np.ndarray,
) -> int:
    """Write each afterstate that is in neither set of hashes, `kept` and `met`, and return how many there are."""
    rules, legal, count = attach(description, records), bits.scratch(MASK_ROOM, np.int8), 0
    key = bits.scratch(MAX_KEY_WORDS, np.uint64)
    for row in range(len(listed)):
        index, move, node = listed[row, 0], listed[row, 1], nodes[count]
        records[count], parent = before[picks[index]], parents[index]
        record, salt = records[count], np.uint64(parent.root + 1)
        if move != rules.END:
            rules.play(record, move)
        ways = ways_claimed(rules, claims, record)
        node.hash = node.loose = write_loose_key(rules, record, record.deck, takes, BLIND | ways, key)
        if ways and (node.loose == parent.loose or parent.steps == 0):
            node.hash = write_loose_key(rules, record, record.deck, takes, BLIND, key)
        node.hash = scramble(node.hash + salt) | np.uint64(1)
        if kept[_find(kept, node.hash)] or met[_find(met, node.hash)]:
            continue
        met[_find(met, node.hash)] = node.hash
        node.root, node.parent, node.move, node.steps = parent.root, index, move, parent.steps + 1
        node.first = parent.first if parent.first >= 0 else move
        node.score, node.perfect, node.over = (
            record.score,
            rules.perfect_score(record),
            not rules.mark_legal(record, legal),
        )
        node.draws = hide_draws(rules, before[picks[index]], record)
        node.over &= node.draws == 0
        write_compact(rules, record, compact[count])
        count += 1
    return count


@kernel_of("the search")
def follow_lines(description: int, roots: np.ndarray, nodes: np.ndarray, lines: np.ndarray, passed: np.ndarray) -> None:
    """Play each line from its root, as far as an unseen card, and fill in its blank node and its afterstates.

    A move that is not legal when its turn comes is taken out of the line.
    """
    rules = attach(description, roots)
    legal = bits.scratch(MASK_ROOM, np.int8)
    room = bits.scratch(2, rules.RECORD)
    record = room[0]
    for row in range(len(roots)):
        node = nodes[row]
        line = lines[row]
        room[0] = roots[row]
        goes_on = rules.mark_legal(record, legal)
        for step in range(len(line)):
            move = line[step]
            line[step] = -1
            if move < 0 or node.draws or not (move == rules.END or (goes_on and legal[move])):
                continue
            room[1] = record
            if move != rules.END:
                rules.play(record, move)
            goes_on = rules.mark_legal(record, legal)
            node.score = record.score
            node.perfect = rules.perfect_score(record)
            node.draws = hide_draws(rules, room[1], record)
            node.over = not goes_on and node.draws == 0
            node.move = move
            write_compact(rules, record, passed[row, node.steps])
            line[node.steps] = move
            node.steps += 1
        node.root = row
        node.first = line[0]


@kernel_of("the search")
def add_hashes(kept: np.ndarray, hashes: np.ndarray) -> None:
    for one in hashes:
        kept[_find(kept, one)] = one


@inlined
def _find(hashes: np.ndarray, wanted: np.uint64) -> int:
    """Where it is, or would go. The length is a power of two."""
    slot = np.int64(wanted >> np.uint64(24)) & len(hashes) - 1
    while hashes[slot] and hashes[slot] != wanted:
        slot = slot + 1 & len(hashes) - 1
    return slot  # type: ignore[return-value]


@kernel_of("the search")
def count_unseen(description: int, records: np.ndarray, counts: np.ndarray) -> None:
    rules = attach(description, records)
    for row in range(len(records)):
        counts[row] = bits.count(unseen_slots(rules, records[row]))


@kernel_of("the search")
def guess_cards(description: int, records: np.ndarray, guesses: np.ndarray) -> None:
    """Guesses with consecutive numbers turn one order of the unseen cards round, so each card comes to each place."""
    rules, cards = attach(description, records), bits.scratch(PACK, np.uint8)
    for row in range(len(records)):
        deck, slots = records[row].deck, unseen_slots(rules, records[row])
        count, rest = bits.count(slots), slots
        state = scramble(np.uint64(slots) + np.uint64(guesses[row] // max(count, 1)))
        for index in range(count):
            state, other = draw(state, index + 1)
            cards[index] = cards[other]
            cards[other], rest = deck[bits.lowest(rest)], rest & rest - 1
        for index in range(count):
            deck[bits.lowest(slots)], slots = cards[(index + guesses[row]) % count], slots & slots - 1


@kernel_of("the search")
def play_lines(description: int, records: np.ndarray, lines: np.ndarray, compact: np.ndarray, over: np.ndarray) -> None:
    """A line ends at its first negative move. Write what can be seen after each."""
    rules, legal = attach(description, records), bits.scratch(MASK_ROOM, np.int8)
    for row in range(len(records)):
        record = records[row]
        for move in lines[row]:
            if move < 0:
                break
            record.steps += 1
            if move != rules.END:
                rules.play(record, move)
        over[row] = not rules.mark_legal(record, legal)
        write_compact(rules, record, compact[row])
