"""Putting off each move of a line that could as well be made after the next card has been seen.

That loses nothing, and keeps the choice open. A value alone would make such moves whenever its errors favoured them.
"""

import numpy as np

from patience_agents.search.pruning import Claims, ways_claimed
from patience_gym.lowlevel import (
    ANY_ORDER,
    MASK_ROOM,
    CompiledRules,
    Record,
    attach,
    bits,
    compiled,
    count_unknown,
    hash_loose_key,
    kernel_of,
    scramble,
    signed,
)

LONGEST = 32  # moves in a line that is tried


@kernel_of("the search")
def postpone(
    description: int,
    claims: Claims,
    takes: np.ndarray,
    roots: np.ndarray,
    masks: np.ndarray,
    nodes: np.ndarray,
    lines: np.ndarray,
) -> None:
    """Shorten each line that turns up a card, and update its node's hash.

    Unless `masks` is empty, it has the moves that a line may start with at each root.
    """
    rules = attach(description, roots)
    shorter = bits.scratch(LONGEST, np.int16)
    for row in range(len(nodes)):
        node = nodes[row]
        line = lines[row]
        root = roots[node.root]
        steps = signed(node.steps)
        if node.draws == 0 or steps > LONGEST:
            continue

        _, goal = _reorder(rules, claims, takes, root, line[:steps], steps, shorter)
        put_off = steps - 2
        while put_off >= 0:
            kept, reached = _reorder(rules, claims, takes, root, line[:steps], put_off, shorter)
            if reached == goal and (len(masks) == 0 or masks[node.root, shorter[0]]):
                for step in range(steps):
                    line[step] = shorter[step] if step < kept else -1
                steps = kept
                _, goal = _reorder(rules, claims, takes, root, line[:steps], steps, shorter)
            put_off = min(put_off - 1, steps - 2)
        node.hash = goal + scramble(np.uint64(node.root))


@compiled
def _reorder(
    rules: CompiledRules,
    claims: Claims,
    takes: np.ndarray,
    root: Record,
    line: np.ndarray,
    put_off: int,
    shorter: np.ndarray,
) -> tuple[int, np.uint64]:
    """Play a line, but leave the move at index `put_off`, and any that then become illegal, until after its last.

    Write the other moves in `shorter`. Return how many they are, and a hash of where all the moves lead. The hash is 0
    if some move cannot be made, or if it is no longer the last move alone that turns up a card.
    """
    records = bits.scratch(1, rules.RECORD)
    legal = bits.scratch(MASK_ROOM, np.int8)
    later = bits.scratch(LONGEST, np.int16)
    records[0] = root
    record = records[0]
    unseen = count_unknown(rules, root)
    failure = 0, np.uint64(0)

    kept = 0
    for step in range(len(line)):
        move = line[step]
        if step != put_off and rules.mark_legal(record, legal) and legal[move]:
            rules.play(record, move)
            shorter[kept] = move
            kept += 1
        else:
            later[step - kept] = move
        has_turned_a_card = count_unknown(rules, record) != unseen
        is_last = step == len(line) - 1
        if has_turned_a_card != is_last:
            return failure

    for move in later[: len(line) - kept]:
        if not (rules.mark_legal(record, legal) and legal[move]):
            return failure
        rules.play(record, move)
    looseness = ANY_ORDER | ways_claimed(rules, claims, record)
    return kept, hash_loose_key(rules, record, looseness, takes)
