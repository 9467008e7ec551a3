"""A game's rules as a value that is read at run time, so that a kernel compiles once for each size of record.

Its sizes are in a description, and its functions are called by address. A function that takes `rules` works with
this as it does with the game's own module.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.jit.addresses import address_of, call_at
from patience_gym.jit.classes import expose_dataclass
from patience_gym.jit.compiler import OPTIONS, inlined, kernel_of
from patience_gym.rules.constants import RENAMINGS
from patience_gym.rules.dominances import OF_LOSSES
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import MAX_CODES, MAX_MOVES, MAX_PLACES, Record

_FUNCTIONS = (
    "shuffle",
    "lay_out",
    "reveal",
    "mark_legal",
    "play",
    "count_score",
    "perfect_score",
    "can_arise",
    "judge_move",
    "judge_position",
    "judge_loss",
)
_NUMBERS = (
    "PLACES",
    "TABLEAU",
    "END",
    "STOCK_FACE_UP",
    "ALIKE_PILES",
    "DEALS_IN_ORDER",
    "CLASS_BITS",
    "HIDES_CARDS",
    "NO_MOVE",
    "HAS_COVERS",
    "WASTE",
    "RESIGN",
    "MOST_PASSES",
    "CODE_COUNT",
)
_ARRAYS = {
    "SOURCES": (np.int8, MAX_MOVES),
    "TARGETS": (np.int8, MAX_MOVES),
    "CARDS": (np.int8, MAX_MOVES),
    "GROUPS": (np.uint8, MAX_PLACES),
    "FIRST_ALIKE": (np.uint8, MAX_PLACES),
    "COVERS": (np.int64, MAX_PLACES),
    "CARD_CLASS": (np.uint8, PACK),
    "SUIT_RENAMINGS": (np.uint8, (RENAMINGS, MAX_CODES)),
    "FACES": (np.uint8, MAX_CODES),
    "FIRST_COPY": (np.uint8, PACK),
    "NEXT_COPY": (np.uint8, MAX_CODES),
}
DESCRIPTION = np.dtype(
    [(f"{name}_at", np.int64) for name in _FUNCTIONS]
    + [(name, np.int64) for name in _NUMBERS]
    + [(name, *form) for name, form in _ARRAYS.items()],
    align=True,
)


@dataclass(frozen=True)
class LinkedRules:
    """It exists in compiled code only, where it also has the fields of the description at `address`.

    The numbers that loops read are copied here, where LLVM can see that no write to a record changes them.
    """

    address: int
    RECORD: Any
    PLACES: int
    END: int
    STOCK_FACE_UP: bool
    CLASS_BITS: int

    if TYPE_CHECKING:

        def __getattr__(self, field: str) -> Any: ...

    def shuffle(self, record: Record, state: np.uint64) -> np.uint64:
        return np.uint64(call_at(self.shuffle_at, (record, np.uint64(state))))

    def lay_out(self, record: Record) -> None:
        call_at(self.lay_out_at, (record,))

    def reveal(self, record: Record) -> None:
        call_at(self.reveal_at, (record,))

    def mark_legal(self, record: Record, mask: np.ndarray) -> bool:
        return call_at(self.mark_legal_at, (record, mask)) != 0

    def play(self, record: Record, move: Any) -> None:
        call_at(self.play_at, (record, np.int64(move)))

    def count_score(self, record: Record) -> int:
        return call_at(self.count_score_at, (record,))

    def perfect_score(self, record: Record) -> int:
        return call_at(self.perfect_score_at, (record,))

    def can_arise(self, record: Record) -> bool:
        return call_at(self.can_arise_at, (record,)) != 0

    def judge_move(self, record: Record, move: Any) -> int:
        return call_at(self.judge_move_at, (record, np.int64(move)))

    def judge_position(self, record: Record, asked: int) -> int:
        return call_at(self.judge_position_at, (record, np.int64(asked)))

    def judge_loss(self, record: Record, asked: int) -> int:
        return call_at(self.judge_loss_at, (record, np.int64(asked)))


expose_dataclass(LinkedRules, OPTIONS, DESCRIPTION)


@dataclass(frozen=True)
class _Description:
    address: int


expose_dataclass(_Description, OPTIONS, DESCRIPTION)


@inlined
def attach(description: int, records: np.ndarray) -> Any:
    """A kernel's first step. A game's own module has a function of this name too, which gives that module."""
    own: Any = _Description(description)
    return LinkedRules(description, records.dtype, own.PLACES, own.END, own.STOCK_FACE_UP != 0, own.CLASS_BITS)


ANY_GAME = ModuleType("any_game")  # for a kernel to close over in place of one game's module
vars(ANY_GAME)["attach"] = attach


@cache
def describe(rules: CompiledRules) -> int:
    """The address of a game's description, which is quicker to pass than an array. It holds in this process only."""
    return _description(rules).ctypes.data


@cache
def _description(rules: CompiledRules) -> np.ndarray:
    """This compiles the game, all but `can_arise` and its dominances."""
    description = np.zeros(1, DESCRIPTION)
    for name in _NUMBERS:
        description[name] = getattr(rules, name)
    for name in _ARRAYS:
        values = getattr(rules, name)
        description[name][0, : len(values)] = values
    rules_kernel(rules)(description, np.zeros(1, rules.RECORD), np.zeros(1, np.int8))
    return description


@cache
def rules_kernel(rules: CompiledRules) -> Callable[..., None]:
    @kernel_of("the rules")
    def note_addresses(description: np.ndarray, records: np.ndarray, mask: np.ndarray) -> None:
        own = description[0]
        record = records[0]
        own.shuffle_at = address_of(rules.shuffle, (record, np.uint64(0)))
        own.lay_out_at = address_of(rules.lay_out, (record,))
        own.reveal_at = address_of(rules.reveal, (record,))
        own.mark_legal_at = address_of(rules.mark_legal, (record, mask))
        own.play_at = address_of(rules.play, (record, len(mask)))
        own.count_score_at = address_of(rules.count_score, (record,))
        own.perfect_score_at = address_of(rules.perfect_score, (record,))

    return note_addresses


@cache
def link_can_arise(rules: CompiledRules) -> object:
    """Only the simulator needs this compiled. The kernel is returned so that the cache keeps its code loaded."""

    @kernel_of("the rules")
    def note_can_arise(description: np.ndarray, records: np.ndarray) -> None:
        description[0].can_arise_at = address_of(rules.can_arise, (records[0],))

    note_can_arise(_description(rules), np.zeros(1, rules.RECORD))
    return note_can_arise


@cache
def link_dominances(rules: CompiledRules) -> object:
    """As `link_can_arise`, for the searches."""

    @kernel_of("the dominances")
    def note_judges(description: np.ndarray, records: np.ndarray) -> None:
        description[0].judge_move_at = address_of(rules.judge_move, (records[0], len(records)))
        description[0].judge_position_at = address_of(rules.judge_position, (records[0], len(records)))

    if rules.DOMINANCES:
        note_judges(_description(rules), np.zeros(1, rules.RECORD))
    return note_judges


@cache
def link_losses(rules: CompiledRules) -> object:
    """As `link_dominances`, for those that only the solver asks."""

    @kernel_of("the dominances")
    def note_judge_loss(description: np.ndarray, records: np.ndarray) -> None:
        description[0].judge_loss_at = address_of(rules.judge_loss, (records[0], len(records)))

    if any(one.dominance in OF_LOSSES for one in rules.DOMINANCES):
        note_judge_loss(_description(rules), np.zeros(1, rules.RECORD))
    return note_judge_loss
