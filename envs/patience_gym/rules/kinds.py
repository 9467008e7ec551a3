"""The kinds of move that a game can list. Each has its actions, its part of the mask, and its play."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any, NamedTuple

from patience_gym.cards import NAMES, PACK
from patience_gym.rules import card_moves, pile_moves, run_moves
from patience_gym.rules.pile_moves import LONGEST_SHIFT
from patience_gym.rules.relations import GROUPS, Relations


@dataclass(frozen=True, repr=False)
class Kind:
    """A kind of move. `actions` lists the operands of each of its actions, given a game's `Relations`."""

    name: str
    notation: str
    meaning: str
    actions: Any = field(default=None, compare=False)
    mark: Any = field(default=None, compare=False)
    play: Any = field(default=None, compare=False)
    place: str | None = field(default=None, compare=False)  # the group of places that it needs
    # The members of a class that it asks for, if it goes by which card fits which.
    reads: tuple[str, ...] = field(default=(), compare=False)

    @property
    def names_cards(self) -> bool:
        return bool(self.reads) and self not in RUN_KINDS

    @property
    def asks_for(self) -> tuple[str, ...]:
        return self.reads or (self.name, f"can_{self.name}")

    def __repr__(self) -> str:
        return self.name.upper()

    def __reduce__(self) -> Any:
        return repr(self) if self in KINDS else (Kind, (self.name, self.notation, self.meaning))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Kinds were once pickled by value."""
        vars(self).update(next((vars(kind) for kind in KINDS if kind.name == state["name"]), state))


class Move(NamedTuple):
    """Places count from 0: the piles, then any reserve, then any foundation. Neither stock nor discard is one."""

    kind: Kind
    source: int | None = None
    target: int | None = None
    count: int = 1  # type: ignore[assignment]

    @property
    def name(self) -> str:
        source = (self.source or 0) + 1
        target = (self.target or 0) + 1
        return self.kind.notation.format(source=source, target=target, count=self.count).removesuffix(":1")

    @property
    def cards(self) -> tuple[int, ...]:
        return ()

    def arguments(self, piles: int) -> list[int]:
        """What its methods are given after the table, in a game with so many piles."""
        places = [place for place in (self.source, self.target) if place is not None and place < piles]
        return [*places, self.count] if self.kind == SHIFT_MANY else places


class WasteMove(Move):
    """A move of the waste's top card, by a kind that otherwise names a pile."""

    @property
    def name(self) -> str:
        _, arrow, target = super().name.partition(">")
        return f"w{arrow}{target}"


class CardMove(NamedTuple):
    """A move that names cards, wherever they are."""

    kind: Kind
    card: int | None = None
    other: int | None = None
    count: int = 1  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return self.kind.notation.format(card=NAMES[self.card or 0], other=NAMES[self.other or 0])

    @property
    def cards(self) -> tuple[int, ...]:
        return tuple(card for card in (self.card, self.other) if card is not None)

    @property
    def source(self) -> None:
        return None

    @property
    def target(self) -> None:
        return None


Action = Move | CardMove


def _each(cards: int) -> list[tuple[int]]:
    return [(card,) for card in range(PACK) if cards >> card & 1]


def _each_pair(rows: Any) -> list[tuple[int, int]]:
    return [(card, other) for card in range(PACK) for (other,) in _each(rows[card])]


def _sources(game: Relations) -> list[int]:
    return [run_moves.place_of_source(game, source) for source in range(run_moves.source_count(game))]


DISCARD = Kind(
    "discard",
    "{source}>x",
    "discard a pile's top card",
    actions=lambda game: [(pile,) for pile in range(game.piles)],
    mark=pile_moves.mark_discards,
    play=pile_moves.discard,
)
SHIFT = Kind(
    "shift",
    "{source}>{target}",
    "move a top card to another pile, in order of source and then of target",
    actions=lambda game: permutations(range(game.piles), 2),
    mark=pile_moves.mark_shifts,
    play=pile_moves.shift,
)
SHIFT_MANY = Kind(
    "shift_many",
    "{source}>{target}:{count}",
    "move that many top cards together, in their order",
    actions=lambda game: [
        (*pair, count) for pair in permutations(range(game.piles), 2) for count in range(2, LONGEST_SHIFT + 1)
    ],
    mark=pile_moves.mark_long_shifts,
    play=pile_moves.shift_many,
)
RESERVE = Kind(
    "reserve",
    "{source}>r",
    "move a top card to the reserve",
    actions=lambda game: [(pile, game.piles) for pile in range(game.piles)],
    mark=pile_moves.mark_reserves,
    play=pile_moves.reserve,
    place="reserve",
)
RELEASE = Kind(
    "release",
    "r>{target}",
    "move the reserve's card to a pile",
    actions=lambda game: [(game.piles, pile) for pile in range(game.piles)],
    mark=pile_moves.mark_releases,
    play=pile_moves.release,
    place="reserve",
)
BUILD = Kind(
    "build",
    "{source}>f",
    "move a top card to the foundation",
    actions=lambda game: [(pile, game.first_foundation) for pile in range(game.piles)],
    mark=pile_moves.mark_builds,
    play=pile_moves.build,
    place="foundation",
)
PLAY_STOCK = Kind(
    "play_stock",
    "s>{target}",
    "play the stock's face-up card",
    actions=lambda game: [(None, pile) for pile in range(game.piles)],
    mark=pile_moves.mark_stock_plays,
    play=pile_moves.play_stock,
)
DEAL = Kind(
    "deal",
    "deal",
    "deal from the stock",
    actions=lambda game: [()],
    mark=pile_moves.mark_deal,
    play=pile_moves.deal,
)

_MOVING = "can_move", "move_card"
_BUILDING = *_MOVING, "can_carry", "can_take_back", "longest_run"
TO_PILE = Kind(
    "to_pile",
    "{card}>{other}",
    "put a card, with all that lies on it, on the top card of a pile",
    actions=lambda game: _each_pair(game.goes_on),
    mark=card_moves.mark_to_piles,
    play=card_moves.to_pile,
    reads=("can_stack", *_BUILDING),
)
TO_GAP = Kind(
    "to_gap",
    "{card}>gap",
    "put a card, with all that lies on it, on the leftmost empty pile",
    actions=lambda game: _each(game.fill_gaps),
    mark=card_moves.mark_to_gaps,
    play=card_moves.to_gap,
    reads=("can_fill_gap", *_BUILDING),
)
TO_CELL = Kind(
    "to_cell",
    "{card}>cell",
    "put a pile's top card in an empty cell",
    actions=lambda game: [(card,) for card in range(PACK)],
    mark=card_moves.mark_to_cells,
    play=card_moves.to_cell,
    place="cell",
    reads=("cells", *_MOVING),
)
TO_FOUNDATION = Kind(
    "to_foundation",
    "{card}>f",
    "put a card on its foundation",
    actions=lambda game: _each(game.go_to_foundations),
    mark=card_moves.mark_to_foundations,
    play=card_moves.to_foundation,
    place="foundation",
    reads=("foundations", "can_start_foundation", "can_follow", *_MOVING),
)
PAIR = Kind(
    "pair",
    "{card}+{other}",
    "remove two cards together, the lower first",
    actions=lambda game: _each_pair(game.pairs),
    mark=card_moves.mark_pairs,
    play=card_moves.pair,
    reads=("can_pair", "can_remove", "remove_card"),
)
REMOVE = Kind(
    "remove",
    "{card}>x",
    "remove one card",
    actions=lambda game: _each(game.go_alone),
    mark=card_moves.mark_removals,
    play=card_moves.remove,
    reads=("can_go_alone", "can_remove", "remove_card"),
)

_SHIFTING = "can_shift_many", "shift_many"
_CARRYING = *_SHIFTING, "can_carry", "most_moved", "longest_run", "removes_cards"
RUN_TO_PILE = Kind(
    "run_to_pile",
    "{source}>{target}",
    "move to another pile the cards that fit there, in order of source and then of target",
    actions=lambda game: [(source, pile) for source in _sources(game) for pile in range(game.piles) if pile != source],
    mark=run_moves.mark_to_piles,
    play=run_moves.to_pile,
    reads=("can_stack", *_CARRYING),
)
RUN_TO_GAP = Kind(
    "run_to_gap",
    "{source}>gap:{count}",
    "move so many cards to the leftmost empty pile, in order of source and then of count",
    actions=lambda game: [
        (source, None, count)
        for source in _sources(game)
        for count in range(1, (game.most_moved if source < game.piles else 1) + 1)
    ],
    mark=run_moves.mark_to_gaps,
    play=run_moves.to_gap,
    reads=("can_fill_gap", *_CARRYING),
)
TOP_TO_FOUNDATION = Kind(
    "top_to_foundation",
    "{source}>f",
    "put a top card on a foundation",
    actions=lambda game: [(source,) for source in _sources(game)],
    mark=run_moves.mark_to_foundations,
    play=run_moves.to_foundation,
    place="foundation",
    reads=("foundations", "can_start_foundation", "can_follow", *_SHIFTING),
)

DRAW = Kind(
    "draw",
    "deal",
    "turn stock cards onto the waste or, if there are none, turn the waste over",
    actions=lambda game: [()],
    mark=card_moves.mark_draw,
    play=card_moves.draw,
    place="waste",
    reads=("cards_drawn", "passes", "shortcuts"),
)
RESIGN = Kind(
    "resign",
    "resign",
    "give up, when no move plays to a foundation, removes cards, takes from the stock or waste, or shows a card",
    actions=lambda game: [()],
    mark=card_moves.mark_nothing,
    play=card_moves.resign,
    reads=("moves",),
)
END = Kind("end", "end", "acknowledge a game that starts finished; then it is the only legal move")

PILE_KINDS = DISCARD, SHIFT, SHIFT_MANY, RESERVE, RELEASE, BUILD, PLAY_STOCK, DEAL
RUN_KINDS = RUN_TO_PILE, RUN_TO_GAP, TOP_TO_FOUNDATION
CARD_KINDS = TO_PILE, TO_GAP, TO_CELL, TO_FOUNDATION, PAIR, REMOVE
KINDS = *PILE_KINDS, *CARD_KINDS, *RUN_KINDS, DRAW, RESIGN


def list_actions(kinds: Iterable[Kind], relations: Relations) -> list[Action]:
    """A game's actions, in order."""
    actions: list[Action] = []
    for kind in kinds:
        for operands in kind.actions(relations):
            is_from_waste = kind in RUN_KINDS and operands[0] >= relations.piles
            make = CardMove if kind.names_cards else WasteMove if is_from_waste else Move
            actions.append(make(kind, *operands))
    return [*actions, Move(END)]


def extra_places(kinds: Sequence[Kind], cells: int = 0, foundations: int = 1) -> tuple[str, ...]:
    """The group of each place that these kinds need after the piles."""
    sizes = {"cell": cells, "foundation": foundations}
    needed = {kind.place for kind in kinds}
    return tuple(group for group in GROUPS if group in needed for _ in range(sizes.get(group, 1)))
