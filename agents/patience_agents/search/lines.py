"""The compiled steps of the beam search. A line is a sequence of moves, stored in a row that is padded with -1."""

from typing import Any

import numpy as np

from patience_agents.search.pruning import Claims, list_undominated, ways_claimed
from patience_gym.lowlevel import (
    ANY_ORDER,
    MASK_ROOM,
    MAX_CODES,
    MAX_MOVES,
    CompiledRules,
    Record,
    add_hash,
    attach,
    bits,
    compiled,
    count_unknown,
    draw,
    guess_stock,
    has_cards,
    hash_loose_key,
    hide_draws,
    kernel_of,
    list_legal,
    list_unknown,
    quick_hash,
    read_compact,
    scramble,
    write_compact,
)

# The end of a line.
NODE = np.dtype(
    [
        ("hash", np.uint64),  # of its position and its root
        ("loose", np.uint64),  # the hash of its position's loose key
        ("root", np.int32),  # the index of the position that the line starts from
        ("parent", np.int32),  # the index, in the previous beam, of the line that it extends
        ("move", np.int16),  # its last move
        ("first", np.int16),  # its first move
        ("steps", np.int16),
        ("draws", np.uint8),  # the unseen cards that its last move turns up
        ("score", np.uint8),
        ("perfect", np.uint8),  # the score that would win
        ("gaps", np.uint8),  # the empty places, other than foundations
        ("over", np.bool_),  # whether the game has ended, with no card turned up
    ],
    align=True,
)


@kernel_of("the search")
def read_records(description: int, compact: np.ndarray, records: np.ndarray, unseen: np.ndarray) -> None:
    """Fill in a record for each observation, and count its unseen cards.

    Those are put in the order of their codes, so nothing that a search does can depend on where they really are.
    """
    rules = attach(description, records)
    for row in range(len(compact)):
        read_compact(rules, compact[row], records[row])
        guess_stock(rules, records[row])
        unseen[row] = count_unknown(rules, records[row])


@kernel_of("the search")
def list_moves(description: int, claims: Claims, records: np.ndarray, masks: np.ndarray, listed: np.ndarray) -> int:
    """Write a row and a move in `listed` for each move that is worth trying, and return how many there are.

    Unless `masks` is empty, it narrows the legal moves. A game that is over has the one move `end`.
    """
    rules = attach(description, records)
    legal = bits.scratch(MASK_ROOM, np.int8)
    moves = bits.scratch(MAX_MOVES, np.int64)
    count = 0
    for row in range(len(records)):
        found = 0
        if rules.mark_legal(records[row], legal):
            if len(masks):
                for move in range(rules.END):
                    legal[move] &= masks[row, move]
            found = list_undominated(rules, claims, records[row], legal, moves)
            if not found:
                found = list_legal(rules, legal, moves)
        if not found:
            moves[0] = rules.END
            found = 1
        for move in moves[:found]:
            listed[count, 0] = row
            listed[count, 1] = move
            count += 1
    return count


@kernel_of("the search")
def make_moves(
    description: int,
    claims: Claims,
    takes: np.ndarray,
    before: np.ndarray,
    parents: np.ndarray,
    listed: np.ndarray,
    known: np.ndarray,
    visited: np.ndarray,
    records: np.ndarray,
    nodes: np.ndarray,
    compact: np.ndarray,
) -> int:
    """Make the `listed` moves in the records `before`, whose nodes are `parents`.

    Write the record, node and compact afterstate of each distinct result whose hash is not among the `known` ones, and
    return how many there are. `visited` is an empty hash set with room for them all.
    """
    rules = attach(description, records)
    for hashed in known:
        add_hash(visited, hashed)

    count = 0
    for index in range(len(listed)):
        row = listed[index, 0]
        move = listed[index, 1]
        parent = parents[row]
        node = nodes[count]
        records[count] = before[row]
        record = records[count]
        if move != rules.END:
            rules.play(record, move)

        # A move that leaves the loose key unchanged may still be needed on the way to progress. So its result is told
        # apart by the exact key, and so is that of each first move.
        ways = ways_claimed(rules, claims, record)
        node.loose = hash_loose_key(rules, record, ANY_ORDER | ways, takes)
        node.hash = node.loose
        if ways and (node.loose == parent.loose or parent.steps == 0):
            node.hash = hash_loose_key(rules, record, ANY_ORDER, takes)
        node.hash += scramble(np.uint64(parent.root))
        if not add_hash(visited, node.hash):
            continue

        node.root = parent.root
        node.parent = row
        node.move = move
        node.first = parent.first if parent.steps else move
        node.steps = parent.steps + 1
        _write_afterstate(rules, before[row], record, node, compact[count])
        count += 1
    return count


@kernel_of("the search")
def follow_lines(
    description: int, roots: np.ndarray, nodes: np.ndarray, lines: np.ndarray, compact: np.ndarray
) -> None:
    """Play each line from its node's root, as far as an unseen card. Fill in the node and its compact afterstate.

    A move that is not legal when its turn comes is taken out of the line.
    """
    rules = attach(description, roots)
    legal = bits.scratch(MASK_ROOM, np.int8)
    records = bits.scratch(2, rules.RECORD)
    record = records[0]
    for row in range(len(nodes)):
        node = nodes[row]
        line = lines[row]
        records[0] = roots[node.root]
        records[1] = record
        unseen = count_unknown(rules, record)
        for step in range(len(line)):
            move = line[step]
            line[step] = -1
            if move < 0 or count_unknown(rules, record) != unseen:
                continue
            if move != rules.END:
                if not (rules.mark_legal(record, legal) and legal[move]):
                    continue
                records[1] = record
                rules.play(record, move)
            line[node.steps] = move
            node.move = move
            node.steps += 1
        node.first = line[0]
        _write_afterstate(rules, records[1], record, node, compact[row])


@compiled
def _write_afterstate(rules: CompiledRules, before: Record, after: Record, node: Any, compact: np.ndarray) -> None:
    """Describe the result of a move. Any card that it turned up is hidden again, which spoils `after` for play."""
    gaps = 0
    for place in range(rules.TABLEAU):
        gaps += not has_cards(after, place)
    node.gaps = gaps
    node.perfect = rules.perfect_score(after)
    goes_on = rules.mark_legal(after, bits.scratch(MASK_ROOM, np.int8))
    node.draws = hide_draws(rules, before, after)
    node.score = after.score
    node.over = not goes_on and node.draws == 0
    write_compact(rules, after, compact)


@kernel_of("the search")
def play_lines(description: int, records: np.ndarray, lines: np.ndarray, hashes: np.ndarray, over: np.ndarray) -> None:
    """Play a line in each record. Write a hash of each position on the way, and whether the game ends."""
    rules = attach(description, records)
    legal = bits.scratch(MASK_ROOM, np.int8)
    for row in range(len(records)):
        record = records[row]
        for step in range(hashes.shape[1]):
            hashes[row, step] = quick_hash(rules, record)
            if step == lines.shape[1] or lines[row, step] < 0:
                break
            record.steps += 1
            if lines[row, step] != rules.END:
                rules.play(record, lines[row, step])
        over[row] = not rules.mark_legal(record, legal)


@kernel_of("the search")
def guess_cards(description: int, records: np.ndarray, guesses: np.ndarray) -> None:
    """Reorder each record's unseen cards, according to the number of its guess.

    Consecutive guesses are rotations of one shuffle, so each card comes to each place equally often.
    """
    rules = attach(description, records)
    cards = bits.scratch(MAX_CODES, np.uint8)
    slots = bits.scratch(MAX_CODES, np.uint8)
    for row in range(len(records)):
        deck = records[row].deck
        count = list_unknown(rules, records[row], cards, slots)
        seed = guesses[row] // max(count, 1)
        for slot in slots[:count]:
            seed += 1 << slot % 64
        state = scramble(np.uint64(seed))
        for index in range(count):
            state, other = draw(state, index + 1)
            cards[index] = cards[other]
            cards[other] = deck[slots[index]]
        for index in range(count):
            deck[slots[index]] = cards[(index + guesses[row]) % count]
