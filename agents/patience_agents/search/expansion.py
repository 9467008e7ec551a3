"""What the solver's two searches share: their record of progress, and the step from a position to its children."""

from typing import NamedTuple

import numpy as np

from patience_agents.search.keys import MAX_KEY_WORDS, write_loose_key
from patience_agents.search.pruning import Claims, list_undominated, ways_claimed
from patience_agents.search.visited import add_if_new, slot_for
from patience_gym.lowlevel import (
    HOLDS,
    MASK_ROOM,
    MAX_MOVES,
    STEP_LIMIT,
    CompiledRules,
    Record,
    bits,
    compiled,
    find_asymmetry,
    inlined,
    refuse,
)

CHECK_EVERY = 512  # of the positions that are opened, one in so many is held to the game's symmetries
_KEYS_ROOM = MAX_MOVES * MAX_KEY_WORDS

LINK = np.dtype(
    [
        ("loose", np.uint64),  # a hash that is the same for positions that are claimed to make no difference
        *(("parent", np.int32), ("depth", np.int16), ("move", np.uint16)),
        *(("left", np.int32), ("right", np.int32), ("merit", np.float32)),  # in the best-first search's heaps
        *(("kind", np.uint8), ("peak", np.uint8)),  # for the order of the depth-first search
    ],
    align=True,
)
PROGRESS = np.dtype(
    [
        ("best", np.int64),  # the score of the best ending so far, or -1
        ("length", np.int64),  # of its line
        ("nodes", np.int64),  # left in the budget
        ("highest", np.int64),  # score of any position
        ("opened", np.int64),  # positions
        ("perfect", np.int64),  # `perfect_score` at the start
        ("varies", np.bool_),  # some position had another, so a win may score less than a loss
        ("won", np.bool_),  # the best ending is a win
        ("lost", np.bool_),  # no ending is
        ("falls", np.bool_),  # some move lowered the score
    ],
    align=True,
)


class Tree(NamedTuple):
    """The first position is the root."""

    records: np.ndarray
    links: np.ndarray
    visited: np.ndarray
    takes: np.ndarray  # for each card, those that can be stacked on it
    progress: np.ndarray
    line: np.ndarray  # the best so far


@compiled
def plant(rules: CompiledRules, tree: Tree, claims: Claims, loosened: int, record: Record) -> None:
    key, link = bits.scratch(MAX_KEY_WORDS, np.uint64), tree.links[0]
    tree.records[0], link.depth, link.kind, link.peak = record, 0, 0, record.score
    link.loose = write_loose_key(
        rules, record, tree.records[0].deck, tree.takes, loosened | ways_claimed(rules, claims, record), key
    )
    add_if_new(tree.visited, slot_for(tree.visited, link.loose), key)


@compiled
def expand(rules: CompiledRules, tree: Tree, claims: Claims, loosened: int, node: int, end: int) -> int:
    """Note an ending, or else add the new positions that are one move away. Return where those end, or -1 for no room.

    Positions that are claimed to make no difference, or that `loosened` takes to make none, have one key. A move from
    one of them to another may still be needed on the way, so then the key is exact.
    """
    progress, here, legal = tree.progress[0], tree.records[node], bits.scratch(MASK_ROOM, np.int8)
    moves, perfect, parent = bits.scratch(MAX_MOVES, np.int64), rules.perfect_score(here), tree.links[node]
    progress.highest, progress.opened = max(progress.highest, here.score), progress.opened + 1
    progress.varies |= perfect != progress.perfect
    if progress.opened % CHECK_EVERY == 0 and find_asymmetry(rules, here, np.uint64(progress.opened), 1) != HOLDS:
        refuse(0, "this game's rules tell apart piles or suits that its `piles_alike` or `suits` says are alike", 0)
    if not rules.mark_legal(here, legal):
        if here.score == perfect or here.score > progress.best:
            progress.won, progress.best, progress.length = here.score == perfect, here.score, _write_line(tree, node)
        return end
    if claims.hopeless and rules.judge_position(here, claims.hopeless):
        return end
    if rules.RESIGN >= 0 and here.score <= progress.best and here.score != perfect:
        legal[rules.RESIGN] = 0
    count = list_undominated(rules, claims, here, legal, moves)
    if parent.depth == STEP_LIMIT or end + count > len(tree.records):
        return -1
    keys, slots = bits.scratch(_KEYS_ROOM, np.uint64), bits.scratch(MAX_MOVES, np.uint64)
    children, links, first_deck = tree.records[end:], tree.links[end:], tree.records[0].deck
    for index in range(count):
        children[index] = here
        rules.play(children[index], moves[index])
    for index in range(count):  # all are looked up only afterwards, when their slots have reached the cache
        child, key = children[index], keys[index * MAX_KEY_WORDS :]
        ways = loosened | ways_claimed(rules, claims, child)
        mixed = links[index].loose = write_loose_key(rules, child, first_deck, tree.takes, ways, key)
        if ways and mixed == parent.loose:
            mixed = write_loose_key(rules, child, first_deck, tree.takes, 0, key)
        slots[index] = slot_for(tree.visited, mixed)
    progress.nodes -= count
    for index in range(count):
        progress.falls |= children[index].score < here.score
        if add_if_new(tree.visited, slots[index], keys[index * MAX_KEY_WORDS :]):
            link = tree.links[end]
            link.loose, link.parent, link.depth, link.move = links[index].loose, node, parent.depth + 1, moves[index]
            tree.records[end] = children[index]
            end += 1
    return end


@inlined
def _write_line(tree: Tree, last: int) -> int:
    length = tree.links[last].depth
    for step in range(length - 1, -1, -1):
        tree.line[step], last = tree.links[last].move, tree.links[last].parent
    return length
