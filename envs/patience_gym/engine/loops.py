"""`avoid_loops`: the one rule that keeps a player from going round in circles.

A move that makes no progress is idle. Between one progress and the next, an idle move is left out of the mask in a
position where it has been made already, and in every position once it has been made twice. There is also a cap on the
number of idle moves. `resign` is offered only when nothing else is. A game without it offers a way to progress then.
"""

from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.engine.hash_set import add_hash
from patience_gym.engine.keys import quick_hash
from patience_gym.engine.masks import MASK_ROOM, list_legal
from patience_gym.engine.progress import stage_of
from patience_gym.jit import bits
from patience_gym.jit.compiler import compiled, inlined, known_by_type
from patience_gym.jit.conversions import signed
from patience_gym.rules.chance import STRIDE, draw
from patience_gym.rules.pile_moves import any_marked
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_MOVES, NONE, SECOND_PACK, Record, goes_by_face

MOST_IDLE = 64  # between one progress and the next
MOST_IDLE_IN_A_GAME = 600  # which leaves room for all of a game's progress within the step limit
MOST_POSITIONS = 256  # that the search for a way to progress looks at

# What is remembered of one game. It is all zeros before the game's first move.
MEMORY = np.dtype(
    [
        ("stage", np.int64),
        ("name_bits", np.int64),  # a bit for each name in `made`, which shows at once that most names are not there
        ("position", np.uint32),  # its hash
        ("idle_in_game", np.uint16),
        ("idle", np.uint8),  # how many rows of `made` are in use
        ("best_score", np.uint8),
        ("score", np.uint8),  # before the latest move
        ("dealt", np.uint8),  # before the latest move
        ("made", np.uint32, (MOST_IDLE + 1, 2)),  # the idle moves since progress, and a spare row for the latest move
    ],
    align=True,
)
WHERE, MOVE = range(2)  # the columns of `made`: the position in which a move is left out, and its name and action
EVERYWHERE = 0  # no position has this hash
_EMPTY_PLACES = 64  # in a name, the empty places are numbered from here, after the cards
_HASH_SLOTS = 2 * MOST_POSITIONS


@known_by_type
def _most_idle_in(record: Record) -> int:
    """A game of two packs has four times the steps."""
    return MOST_IDLE_IN_A_GAME if len(record.deck) == PACK else 4 * MOST_IDLE_IN_A_GAME


@inlined
def prefetch_memory(memories: np.ndarray, slot: int) -> None:
    """Fetch the start of a memory, which is the part in frequent use. A processor cannot foresee so long a stride."""
    for offset in (0, 64):
        bits.prefetch(bits.as_bytes(memories), slot * memories.itemsize + offset)


@inlined
def forget(memory: Any) -> None:
    """Make a memory ready for a new game."""
    memory.stage = 0
    memory.name_bits = 0
    memory.idle_in_game = 0
    memory.idle = 0


@inlined
def note_move(rules: CompiledRules, record: Record, memory: Any, move: int) -> None:
    """Call this before a legal move is made, and `note_result` after it."""
    if memory.stage == 0:
        memory.stage = stage_of(rules, record)
        memory.position = quick_hash(rules, record)
        memory.best_score = record.score
    memory.score = record.score
    memory.dealt = record.dealt
    name = _name_of(rules, record, move)
    row = _rows_made(memory)
    memory.made[row, WHERE] = EVERYWHERE if _has_made(memory, name) else memory.position
    memory.made[row, MOVE] = name * MAX_MOVES + move


@inlined
def note_result(rules: CompiledRules, record: Record, memory: Any) -> None:
    """Keep the noted move if it was idle, or forget all the idle moves if it made progress."""
    stage = stage_of(rules, record)
    row = _rows_made(memory)
    is_idle = (stage == memory.stage) & (record.score <= memory.best_score)
    is_listed = not _goes_on(memory, record)
    # These multiply by a flag in place of branching, since a processor cannot predict which moves are idle.
    memory.name_bits = (memory.name_bits | _bit_of(memory.made[row, MOVE] // MAX_MOVES)) * is_idle
    memory.idle = min(row + is_listed, MOST_IDLE) * is_idle
    memory.idle_in_game = min(memory.idle_in_game + is_idle, _most_idle_in(record))
    memory.stage = stage
    memory.position = quick_hash(rules, record)
    memory.best_score = max(memory.best_score, record.score)


@inlined
def leave_out_loops(rules: CompiledRules, record: Record, memory: Any, mask: np.ndarray) -> None:
    """Narrow a mask of the legal moves. At least one move stays, and the memory does not change."""
    can_resign = False
    if rules.RESIGN >= 0:  # it is legal only beside other moves
        can_resign = mask[rules.RESIGN] != 0
        mask[rules.RESIGN] = 0
    is_narrowed = False
    if memory.idle >= MOST_IDLE or memory.idle_in_game >= _most_idle_in(record):
        is_narrowed = True
        for move in range(rules.END):
            mask[move] = mask[move] and _is_needed(rules, record, memory, move)
    else:
        for row in range(_rows_made(memory)):
            where = memory.made[row, WHERE]
            name, move = divmod(signed(memory.made[row, MOVE]), MAX_MOVES)
            move = min(move, rules.END - 1)  # whatever a damaged state holds
            if ((where == memory.position) | (where == EVERYWHERE)) & (mask[move] != 0):
                is_narrowed = True
                mask[move] = where == EVERYWHERE and (
                    _name_of(rules, record, move) != name or _is_needed(rules, record, memory, move)
                )
    if is_narrowed and not any_marked(mask, rules.END + 1):
        mask[rules.RESIGN if can_resign else _way_to_progress(rules, record, memory)] = 1


@compiled
def _is_needed(rules: CompiledRules, record: Record, memory: Any, move: int) -> bool:
    """Try a move out, since one that was idle in another position may make progress in this one."""
    trial = bits.scratch(1, rules.RECORD)
    trial[0] = record
    after = trial[0]
    rules.play(after, move)
    # Going on may undo the way to progress, and a game with no `resign` has no other way out.
    may_go_on = rules.RESIGN >= 0 or memory.idle_in_game < _most_idle_in(record)
    return _is_progress(rules, memory, after) or (may_go_on and _goes_on(record, after))


@inlined
def _is_progress(rules: CompiledRules, memory: Any, after: Record) -> bool:
    return after.score > memory.best_score or stage_of(rules, after) != memory.stage


@inlined
def _goes_on(before: Any, after: Record) -> bool:
    """Whether a move scored a card again, or dealt on through cards that have been seen. Neither can loop by itself."""
    return (after.score > before.score) | (after.dealt > before.dealt)


@compiled
def _way_to_progress(rules: CompiledRules, record: Record, memory: Any) -> int:
    """Search breadth first for progress or the game's end, and return the first move there, or else a random move."""
    queue = bits.scratch(MOST_POSITIONS, rules.RECORD)
    first_moves = bits.scratch(MOST_POSITIONS, np.int64)
    seen = bits.scratch(_HASH_SLOTS, np.uint64)
    legal = bits.scratch(MASK_ROOM, np.int8)
    moves = bits.scratch(MAX_MOVES, np.int64)
    first_hash = quick_hash(rules, record)
    seen[:] = 0
    add_hash(seen, first_hash)
    queue[0] = record
    opened = 0
    found = 1
    while opened < found:
        if not rules.mark_legal(queue[opened], legal):
            return first_moves[opened]
        for move in moves[: list_legal(rules, legal, moves)]:
            queue[found] = queue[opened]
            first_moves[found] = first_moves[opened] if opened else move
            rules.play(queue[found], move)
            if _is_progress(rules, memory, queue[found]):
                return first_moves[found]
            has_room = found < MOST_POSITIONS - 1  # the last place is for trying moves out
            if has_room and add_hash(seen, quick_hash(rules, queue[found])):
                found += 1
        opened += 1
    rules.mark_legal(record, legal)
    _, chosen = draw(np.uint64(first_hash + record.steps), list_legal(rules, legal, moves))
    return moves[chosen]


@inlined
def _name_of(rules: CompiledRules, record: Record, move: int) -> int:
    """A number for "this card onto that one, or into that empty place", whichever piles the cards are in.

    Where a card may have copies, it is known by its pile, its height there and its face.
    """
    source = rules.SOURCES[move]
    if goes_by_face(record):
        place = max(source, 0)
        card = signed(record.heights[place]) % 32 * SECOND_PACK + signed(rules.FACES[record.top[place]])
        return signed(move) if source < 0 else card * MAX_MOVES + signed(move)
    target = rules.TARGETS[move]
    onto = signed(record.top[max(target, 0)])
    onto = _EMPTY_PLACES + target if (onto == NONE) | (target < 0) else onto
    by_cards = MAX_MOVES + 2 * _EMPTY_PLACES * signed(record.top[max(source, 0)]) + onto
    return signed(move) if source < 0 else by_cards  # an action with no source pile names its cards already


@inlined
def _has_made(memory: Any, name: int) -> bool:
    has_made = False
    if memory.name_bits & _bit_of(name):
        for row in range(_rows_made(memory)):
            has_made |= memory.made[row, MOVE] // MAX_MOVES == name
    return has_made


@inlined
def _rows_made(memory: Any) -> int:
    """The number of rows in use. It is in range whatever a damaged state holds."""
    return min(signed(memory.idle), MOST_IDLE)


@inlined
def _bit_of(name: int) -> int:
    return 1 << signed(np.uint64(name) * STRIDE >> np.uint64(58))
