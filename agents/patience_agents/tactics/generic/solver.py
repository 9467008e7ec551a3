"""A solver for any game: one depth-first search that visits no position twice.

A move that scores or draws goes a frame deeper. Within a frame, the positions that other moves reach are taken
breadth first, so that a line never wanders through them and stays far inside the step limit.
"""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.tactics.generic.keys import MAX_KEY_WORDS, key_words, write_key
from patience_gym.engine.behaviour import HIGHEST_SCORE
from patience_gym.engine.extended_loops import stage_of
from patience_gym.engine.kernels import MASK_ROOM, list_legal
from patience_gym.engine.symmetry import HOLDS, find_asymmetry
from patience_gym.game import STEP_LIMIT
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined
from patience_gym.jit.mistakes import refuse
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_MOVES, NO_MOVE, Record, extended_as

GENERAL = True
FIRST_TABLE_SIZE = 1 << 11
CHECK_EVERY = 512  # of the positions that it opens, one in so many is held to the game's symmetries
_KEYS_ROOM = MAX_MOVES * MAX_KEY_WORDS
SCORED, IDLE, DREW = range(3)  # how a position was reached, in the order in which they are tried

LINK = np.dtype(
    [("parent", np.int32), ("depth", np.int16), ("move", np.uint16), ("kind", np.uint8), ("peak", np.uint8)]
)
PROGRESS = np.dtype(
    [
        ("best", np.int64),  # the score of the best ending so far, or -1
        ("length", np.int64),  # of its line
        ("nodes", np.int64),  # left in the budget
        ("room", np.int64),  # left in the hash table
        ("highest", np.int64),  # score of any position
        ("opened", np.int64),  # positions
        ("perfect", np.int64),  # `perfect_score` at the start
        ("varies", np.bool_),  # some position had another, so a win may score less than a loss
        ("won", np.bool_),  # the best ending is a win
        ("lost", np.bool_),  # no ending is
        ("falls", np.bool_),  # some move lowered the score
        ("cut", np.bool_),  # some line was given up, for its length or for lack of room
    ],
    align=True,
)


class Workspace(NamedTuple):
    visited: np.ndarray  # a hash table of whole keys, so that no two positions are ever confused
    tables: np.ndarray  # the positions of every open frame
    links: np.ndarray
    frames: np.ndarray  # for each, where to look next for each kind of position; and where it starts
    progress: np.ndarray


def new_workspace(rules: CompiledRules, memory: int) -> Workspace:
    frames = np.zeros((STEP_LIMIT + 2, 4), np.int64)
    positions = memory // 8 // (rules.TABLE.itemsize + LINK.itemsize)
    slots = (memory * 7 // 8 - frames.nbytes) // (8 * key_words(rules))
    visited = np.zeros((min(slots, 2**32), key_words(rules)), np.uint64)
    tables, links = np.zeros(positions, rules.TABLE), np.zeros(positions, LINK)
    return Workspace(visited, tables, links, frames, np.zeros(1, PROGRESS))


@compiled
def solve(
    rules: CompiledRules, table: Record, space: Workspace, nodes: int, wins_only: bool, moves: np.ndarray
) -> tuple[int, int]:
    """Knowing no line to be hopeless before its end, this has nothing to save with `wins_only`."""
    progress, size = space.progress[0], FIRST_TABLE_SIZE
    progress.best, progress.length, progress.nodes, progress.opened = -1, 0, nodes, 0
    progress.perfect, progress.varies, progress.won, progress.lost = rules.perfect_score(table), False, False, False
    while not _search(rules, table, space, space.visited[:size], moves):
        if progress.won or progress.nodes < 0 or size == len(space.visited):
            progress.cut = True
            break
        size = min(size * 16, len(space.visited))  # a small table is quicker to clear and to read
    if progress.cut or progress.won:
        return progress.length, HIGHEST_SCORE if progress.varies else progress.perfect
    progress.lost = True
    # Where scores never fall, one above the best ending is held by a game that can only go round in circles.
    return progress.length, progress.best if progress.falls else progress.highest


@inlined
def is_lost(space: Workspace) -> bool:
    return space.progress[0].lost


@compiled
def _search(rules: CompiledRules, table: Record, space: Workspace, visited: np.ndarray, moves: np.ndarray) -> bool:
    """Return False if the nodes or the hash table ran out before the search ended."""
    progress, links, frames = space.progress[0], space.links, space.frames
    progress.room, progress.highest, progress.falls, progress.cut = len(visited) * 4 // 5, table.score, False, False
    for slot in range(len(visited)):
        visited[slot, 0] = 0
    space.tables[0], links[0].depth, links[0].kind, links[0].peak = table, 0, SCORED, table.score
    key = bits.scratch(MAX_KEY_WORDS, np.uint64)
    _add_if_new(visited, _slot_of(rules, table, table.deck, visited, key), key)
    for index in range(4):
        frames[0, index] = 0
    depth, end = 0, 1
    while depth >= 0 and not progress.won:
        node = _next_in_frame(links, frames[depth], end)
        if node < 0:
            depth, end = depth - 1, frames[depth, 3]
            continue
        if links[node].kind != IDLE:
            depth += 1
            for index in range(4):
                frames[depth, index] = end
        end = _expand(rules, space, visited, node, end, moves)
        if progress.nodes < 0 or progress.room < max(NO_MOVE, rules.END):
            return False
    return True


@inlined
def _next_in_frame(links: np.ndarray, frame: np.ndarray, end: int) -> int:
    for kind in (SCORED, IDLE):
        while frame[kind] < end:
            frame[kind] += 1
            if links[frame[kind] - 1].kind == kind:
                return frame[kind] - 1
    while frame[DREW] < end:  # last first: those come after the most preparation
        node = end - 1 - (frame[DREW] - frame[3])
        frame[DREW] += 1
        if links[node].kind == DREW:
            return node
    return -1


@inlined
def _expand(rules: CompiledRules, space: Workspace, visited: np.ndarray, node: int, end: int, moves: np.ndarray) -> int:
    """Note an ending, or else add the new positions that are one move away. Return where those end."""
    progress, here, legal = space.progress[0], space.tables[node], bits.scratch(MASK_ROOM, np.int8)
    listed, perfect = bits.scratch(MAX_MOVES, np.int64), rules.perfect_score(here)
    progress.highest, progress.opened = max(progress.highest, here.score), progress.opened + 1
    progress.varies |= perfect != progress.perfect
    if progress.opened % CHECK_EVERY == 0 and find_asymmetry(rules, here, np.uint64(progress.opened), 1) != HOLDS:
        refuse(0, "this game's rules tell apart piles or suits that its `piles_alike` or `suits` says are alike", 0)
    if not rules.mark_legal(here, legal):
        progress.won = here.score == perfect
        if progress.won or here.score > progress.best:
            progress.best, progress.length = here.score, _write_line(space.links, node, moves)
        return end
    if space.links[node].depth == STEP_LIMIT or end + rules.END > len(space.tables):
        progress.cut = True
        return end
    if rules.RESIGN >= 0 and here.score <= progress.best:
        legal[rules.RESIGN] = 0
    keys, slots = bits.scratch(_KEYS_ROOM, np.uint64), bits.scratch(MAX_MOVES, np.uint64)
    children, count = space.tables[end:], list_legal(rules, legal, listed)
    for index in range(count):
        children[index] = here
        rules.play(children[index], listed[index])
    for index in range(count):  # all are looked up only afterwards, when their slots have reached the cache
        slots[index] = _slot_of(rules, children[index], space.tables[0].deck, visited, keys[index * MAX_KEY_WORDS :])
    for index in range(count):
        child, link, move = children[index], space.links[end], listed[index]
        progress.nodes -= 1
        progress.falls |= child.score < here.score
        if _add_if_new(visited, slots[index], keys[index * MAX_KEY_WORDS :]):
            link.parent, link.depth, link.move = node, space.links[node].depth + 1, move
            link.kind = _kind_of(rules, here, child, move, space.links[node].peak)
            link.peak = max(space.links[node].peak, child.score)
            space.tables[end] = child
            progress.room -= 1
            end += 1
    return end


def _extended_kind_of(rules: CompiledRules, before: Record, after: Record, move: int, peak: int) -> int:
    """To score a card that was taken back is idle, and to turn one up is as good as to score."""
    if stage_of(rules, after) == stage_of(rules, before):
        return SCORED if after.score > peak else IDLE
    return SCORED if after.score > peak or rules.CARDS[move] >= 0 or after.resigned else DREW


@extended_as(_extended_kind_of)
def _kind_of(rules: CompiledRules, before: Record, after: Record, move: int, peak: int) -> int:
    return SCORED if after.score > before.score else IDLE if after.dealt == before.dealt else DREW


@inlined
def _slot_of(rules: CompiledRules, table: Record, first_deck: np.ndarray, visited: np.ndarray, key: np.ndarray) -> Any:
    slot = (write_key(rules, table, first_deck, key) >> np.uint64(32)) * np.uint64(len(visited)) >> np.uint64(32)
    bits.prefetch(visited[slot], 0)
    return slot


@inlined
def _add_if_new(visited: np.ndarray, slot: Any, key: np.ndarray) -> bool:
    size, words = np.uint64(len(visited)), visited.shape[1]
    while visited[slot, 0]:
        word = 0
        while word < words and visited[slot, word] == key[word]:
            word += 1
        if word == words:
            return False
        slot = slot + np.uint64(1) if slot + np.uint64(1) < size else np.uint64(0)
    for word in range(MAX_KEY_WORDS):  # of a known length, or LLVM would call `memcpy`
        if word == words:
            break
        visited[slot, word] = key[word]
    return True


@inlined
def _write_line(links: np.ndarray, last: int, moves: np.ndarray) -> int:
    length = links[last].depth
    for step in range(length - 1, -1, -1):
        moves[step], last = links[last].move, links[last].parent
    return length
