"""What the solver's two searches share: a tree of positions, their progress, and the step that opens a position."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from patience_agents.search.pruning import Claims, list_undominated, ways_claimed
from patience_gym.lowlevel import (
    EXACT,
    HOLDS,
    LONGEST_STEP_LIMIT,
    MASK_ROOM,
    MAX_KEY_WORDS,
    MAX_MOVES,
    PACK,
    STEP_LIMIT,
    CompiledRules,
    Record,
    add_key,
    bits,
    compiled,
    find_asymmetry,
    inlined,
    key_words,
    prefetch_key,
    refuse,
    signed,
    write_key,
)

CHECK_EVERY = 512  # one in so many of the opened positions is tested against the game's symmetries

NODE = np.dtype(
    [
        ("loose_hash", np.uint64),
        ("parent", np.int32),
        ("depth", np.int16),
        ("move", np.uint16),
        # For the heaps of the best-first search.
        ("left", np.int32),
        ("right", np.int32),
        ("merit", np.float32),
        # For the order of the depth-first search.
        ("kind", np.uint8),
        ("peak", np.uint8),  # the highest score on the way here
    ],
    align=True,
)
PROGRESS = np.dtype(
    [
        ("nodes", np.int64),  # left in the budget
        ("opened", np.int64),  # how many positions have been opened
        ("best", np.int64),  # the score of the best ending so far, or -1
        ("length", np.int64),  # of the line to that ending
        ("line", np.uint16, LONGEST_STEP_LIMIT),
        ("highest", np.int64),  # the highest score of any position
        ("perfect", np.int64),  # the `perfect_score` at the start
        ("varies", np.bool_),  # some position had another, so a win may score less than a loss
        ("falls", np.bool_),  # some move lowered the score
        ("won", np.bool_),
        ("lost", np.bool_),
        ("takes", np.int64, PACK + 1),  # for each face, the set of those that can be stacked on it
    ],
    align=True,
)
Progress: TypeAlias = Any
_HASHED_KEY = np.dtype([("words", np.uint64, MAX_KEY_WORDS), ("hash", np.uint64)])


class Tree(NamedTuple):
    """The root comes first in `records` and `nodes`."""

    records: np.ndarray
    nodes: np.ndarray
    visited: np.ndarray  # a hash set of whole keys


@compiled
def plant(rules: CompiledRules, tree: Tree, progress: Progress, claims: Claims, looseness: int, record: Record) -> None:
    """Make a position the root of a tree whose `visited` is empty."""
    key = bits.scratch(MAX_KEY_WORDS, np.uint64)[: key_words(record)]
    root = tree.nodes[0]
    tree.records[0] = record
    root.depth = 0
    root.kind = 0
    root.peak = record.score
    root.loose_hash = write_key(rules, record, looseness | ways_claimed(rules, claims, record), progress.takes[:], key)
    add_key(tree.visited, key, root.loose_hash)


@compiled
def expand(
    rules: CompiledRules,
    tree: Tree,
    progress: Progress,
    claims: Claims,
    looseness: int,
    keeps_score: bool,
    parent: int,
    end: int,
) -> int:
    """Add the new positions that are one move from `parent`, from index `end` on. If the game is over, note its score.

    Positions share a key if the claims say that they make no difference, or if `looseness` assumes so. A move from one
    of them to another may still be needed on the way, so the key after such a move is exact. With `keeps_score`, no
    move that lowers the score is followed.

    Returns the index after the last new position, or -1 if there is no room or the line is at the step limit.
    """
    record = tree.records[parent]
    moves = bits.scratch(MAX_MOVES, np.int64)
    count = _list_moves(rules, tree.nodes, progress, claims, record, parent, moves)
    if count == 0:
        return end
    depth = tree.nodes[parent].depth
    step_limit = STEP_LIMIT if len(record.deck) == PACK else LONGEST_STEP_LIMIT
    if depth == step_limit or end + count > len(tree.records):
        return -1
    progress.nodes -= count

    # Each stage is done for all the children before the next, so that the processor need not wait for memory.
    children = tree.records[end:]
    child_nodes = tree.nodes[end:]
    tried = moves[:count]
    count = 0
    for move in tried:
        children[count] = record
        rules.play(children[count], move)
        moves[count] = move
        falls = children[count].score < record.score
        progress.falls |= falls
        count += not (falls and keeps_score)

    keys = bits.scratch(MAX_MOVES, _HASHED_KEY)
    words = key_words(record)
    takes = progress.takes[:]
    for index in range(count):
        key = keys[index]
        ways = looseness | ways_claimed(rules, claims, children[index])
        key.hash = write_key(rules, children[index], ways, takes, key.words[:])
        child_nodes[index].loose_hash = key.hash
        if ways and key.hash == tree.nodes[parent].loose_hash:
            key.hash = write_key(rules, children[index], EXACT, takes, key.words[:])
        prefetch_key(tree.visited, words, key.hash)

    for index in range(count):
        if add_key(tree.visited, keys[index].words[:words], keys[index].hash):
            node = tree.nodes[end]
            node.loose_hash = child_nodes[index].loose_hash
            node.parent = parent
            node.depth = depth + 1
            node.move = moves[index]
            tree.records[end] = children[index]
            end += 1
    return end


@inlined
def _list_moves(
    rules: CompiledRules,
    nodes: np.ndarray,
    progress: Progress,
    claims: Claims,
    record: Record,
    node: int,
    moves: np.ndarray,
) -> int:
    """Note a position in `progress`, write the moves that are worth trying there, and return how many there are."""
    score = signed(record.score)
    perfect = rules.perfect_score(record)
    progress.highest = max(progress.highest, score)
    progress.varies |= perfect != progress.perfect
    progress.opened += 1
    if progress.opened % CHECK_EVERY == 0 and find_asymmetry(rules, record, np.uint64(progress.opened), 1) != HOLDS:
        refuse(0, "this game's rules tell apart piles or suits that its `piles_alike` or `suits` says are alike", 0)

    legal = bits.scratch(MASK_ROOM, np.int8)
    if not rules.mark_legal(record, legal):
        if score == perfect or score > progress.best:
            progress.won = score == perfect
            progress.best = score
            progress.length = nodes[node].depth
            for step in range(progress.length - 1, -1, -1):
                progress.line[step] = nodes[node].move
                node = nodes[node].parent
        return 0
    if claims.hopeless and rules.judge_loss(record, claims.hopeless):
        return 0
    if rules.RESIGN >= 0 and score <= progress.best and score != perfect:
        legal[rules.RESIGN] = 0
    return list_undominated(rules, claims, record, legal, moves)
