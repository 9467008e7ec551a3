"""A game's rules as kernels take them."""

from typing import Any, Protocol

import numpy as np

from patience_gym.options import Option
from patience_gym.position import Position
from patience_gym.rules.kinds import Action
from patience_gym.rules.pack import Pack
from patience_gym.rules.record import Record
from patience_gym.rules.relations import Relations


class CompiledRules(Protocol):
    """At run time this is a module, since Numba can cache a kernel that closes over one; or else `LinkedRules`."""

    PLACES: int  # with all the places after them
    TABLEAU: int  # those of them that are no foundation
    EXTRA_PLACES: tuple[str, ...]
    ACTIONS: tuple[Action, ...]
    MOVES: tuple[str, ...]  # their names
    SOURCES: np.ndarray  # their sources, or -1
    TARGETS: np.ndarray
    END: int  # the last action
    OPTIONS: tuple[Option, ...]
    PACK: Pack
    FACES: np.ndarray  # these three are the pack's
    FIRST_COPY: np.ndarray
    NEXT_COPY: np.ndarray
    CODE_COUNT: int  # the length of an observation's list by card: one more than the highest code
    COMPACT_SCALE: int  # divides the compact observation in a default one; a power of two, so that it loses nothing
    RECORD: np.dtype
    STOCK_FACE_UP: bool
    SUITS_MATTER: bool
    PILE_FACTS: tuple[str, ...]
    RULE_SHEET: str
    SUITS: str  # as the game claims them
    CARD_CLASS: np.ndarray  # from 1; the rules cannot tell two cards of a class apart
    CLASS_BITS: int
    SUIT_RENAMINGS: np.ndarray  # some of the changes of the cards' codes that SUITS claims to make no difference
    ALIKE_PILES: int  # so many of the first piles can be exchanged ...
    DEALS_IN_ORDER: bool  # ... but, if this is set, not by one who knows the stock
    DOMINANCES: tuple[Any, ...]
    HIDES_CARDS: bool  # whether the record and the observations have room for face-down cards, a seen stock and passes
    NO_MOVE: int  # a record's `last_move` at the start
    RELATIONS: Relations
    GROUPS: np.ndarray  # of each place, as an index of `relations.GROUPS`
    FIRST_ALIKE: np.ndarray  # for each place, the first that it can be exchanged with
    COVERS: np.ndarray
    HAS_COVERS: bool
    WASTE: int  # its place, or -1
    RESIGN: int  # its action, or -1
    MOST_PASSES: int
    CARDS: np.ndarray  # the card that each action moves, if it names one, or -1
    SHOWN_DEPTH: int  # so many cards of each place are one-hot in the default observation

    def __hash__(self) -> int: ...

    def attach(self, description: int, records: np.ndarray) -> "CompiledRules":
        """This same module. A kernel that closes over `ANY_GAME` gets `LinkedRules` by the same call."""

    def shuffle(self, record: Record, state: np.uint64) -> np.uint64:
        """Fill the deck, and return the next random state."""

    def lay_out(self, record: Record) -> None: ...

    def reveal(self, record: Record) -> None:
        """Show the cards that have come free. `lay_out` and `play` end with this."""

    def mark_legal(self, record: Record, mask: np.ndarray) -> bool:
        """Mark the legal moves, `end` aside, and return whether the game goes on."""

    def play(self, record: Record, move: Any) -> None:
        """Make a legal move, and keep the record's score."""

    def move_cards(self, record: Record, move: Any) -> None:
        """The first half of `play`, which `LinkedRules` lacks."""

    def keep_score(self, record: Record) -> None:
        """The second half."""

    def count_score(self, record: Record) -> int: ...

    def perfect_score(self, record: Record) -> int: ...

    def write_pile_facts(self, record: Record, pile: int, out: np.ndarray) -> None: ...

    def can_arise(self, record: Record) -> bool:
        """False if `check_position` would refuse it."""

    def judge_move(self, record: Record, move: int) -> int:
        """The set of the DOMINANCES that pick a legal move. Ask only if there are any."""

    def judge_position(self, record: Record, asked: int) -> int:
        """Those of the set `asked` that pick a position. Those that find it hopeless are left to `judge_loss`."""

    def judge_loss(self, record: Record, asked: int) -> int:
        """Those of the set `asked` that find a position hopeless."""

    def check_position(self, position: Position, options: Any = None) -> None: ...
