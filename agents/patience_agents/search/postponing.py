"""Putting off each move of a line that could as well be made after the next card has been seen.

That loses nothing, and keeps the choice open. A value alone would make such moves whenever its errors favoured them.
"""

import numpy as np

from patience_agents.search.keys import BLIND, MAX_KEY_WORDS, write_loose_key
from patience_agents.search.pruning import Claims, ways_claimed
from patience_gym.lowlevel import (
    MASK_ROOM,
    CompiledRules,
    Record,
    attach,
    bits,
    compiled,
    hide_draws,
    kernel_of,
    signed,
    unseen_slots,
    write_compact,
)

LONGEST = 32  # line that is tried
_ROOM = 2 * LONGEST


@kernel_of("the search")
def postpone(
    description: int,
    claims: Claims,
    takes: np.ndarray,
    roots: np.ndarray,
    masks: np.ndarray,
    nodes: np.ndarray,
    lines: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Rewrite each line that turns up a card, with its node and its afterstates."""
    rules, shorter = attach(description, roots), bits.scratch(_ROOM, np.int16)
    room = bits.scratch(2, rules.RECORD)
    for row in range(len(nodes)):
        node, line = nodes[row], lines[row]
        root, steps, skipped = roots[node.root], signed(node.steps), signed(node.steps) - 2
        if node.draws == 0 or steps > LONGEST:
            continue
        node.hash = _reorder(rules, claims, takes, root, line[:steps], -1, shorter)[1]
        while skipped >= 0:
            kept, end = _reorder(rules, claims, takes, root, line[:steps], skipped, shorter)
            if end == node.hash and (len(masks) == 0 or masks[node.root, shorter[0]]):
                for step in range(steps):
                    line[step] = shorter[step] if step < kept else -1
                steps, node.hash = kept, _reorder(rules, claims, takes, root, line[:kept], -1, shorter)[1]
            skipped = min(skipped - 1, steps - 2)
        room[0] = root
        for step in range(steps):
            room[1] = room[0]
            rules.play(room[0], line[step])
            node.score = room[0].score
            if step == steps - 1:
                hide_draws(rules, room[1], room[0])
            write_compact(rules, room[0], passed[row, step])
        node.steps = steps


@compiled
def _reorder(
    rules: CompiledRules,
    claims: Claims,
    takes: np.ndarray,
    root: Record,
    line: np.ndarray,
    skipped: int,
    order: np.ndarray,
) -> tuple[int, np.uint64]:
    """Play a line, but one move, and any that is then illegal, after its last. Only the last may turn up a card.

    Returns how many moves come up to and with the last, and a hash of where they all lead, or 0.
    """
    records, legal, key = (
        bits.scratch(1, rules.RECORD),
        bits.scratch(MASK_ROOM, np.int8),
        bits.scratch(MAX_KEY_WORDS, np.uint64),
    )
    records[0] = root
    record, unseen, kept, later = records[0], unseen_slots(rules, root), 0, order[LONGEST:]
    for step in range(len(line)):
        is_last = step == len(line) - 1
        if step != skipped and rules.mark_legal(record, legal) and legal[line[step]]:
            rules.play(record, line[step])
            order[kept], kept = line[step], kept + 1
            if (unseen_slots(rules, record) != unseen) != is_last:
                return 0, np.uint64(0)
        elif is_last:
            return 0, np.uint64(0)
        else:
            later[step - kept] = line[step]
    for move in later[: len(line) - kept]:
        if not (rules.mark_legal(record, legal) and legal[move]):
            return 0, np.uint64(0)
        rules.play(record, move)
    return kept, write_loose_key(rules, record, record.deck, takes, BLIND | ways_claimed(rules, claims, record), key)
