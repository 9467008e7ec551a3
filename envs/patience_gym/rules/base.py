"""`Rules`, which every game extends, and what it means where a game says nothing."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from patience_gym import options
from patience_gym.jit.translation import keep_sources
from patience_gym.rules.moves import Kind, extra_places
from patience_gym.rules.record import Record
from patience_gym.rules.table import Table

CLAIMS = "piles_alike", "suits", "tuned", "tactics", "can_arise"


class Option(options.Option):
    """A rule that `gym.make` can change: true or false, or one of some whole numbers from 0 to 255."""

    def __init__(self, default: bool | int, meaning: str, allowed: Sequence[bool | int] = (True, False)) -> None:
        super().__init__("", default, meaning, allowed)

    def __set_name__(self, owner: type, name: str) -> None:
        object.__setattr__(self, "name", name)

    def __get__(self, rules: "Rules | None", owner: type["Rules"]) -> Any:
        if rules is None:
            return self
        return type(self.default)(rules._record.options[options_of(owner).index(self)])


class Rules:
    """A game. Its docstring is its rule sheet, and that of each `can_` method is the reason for a refusal.

    A `can_` method is asked only about moves that are physically possible. docs/your-own-game.md has the rest.
    """

    id: ClassVar[str]
    title: ClassVar[str]
    headline: ClassVar[Literal["win_rate", "mean_score"]] = "win_rate"
    piles: ClassVar[int]
    moves: ClassVar[tuple[Kind, ...]]
    perfect_score: ClassVar[Any]  # a number, or a method of the table. A game that is over with it is won.
    shuffle: ClassVar[str] = "patience_gym.rules.chance:shuffle"

    # Claims about the rules, which a subclass that changes a rule does not inherit.
    piles_alike: ClassVar[bool] = False
    suits: ClassVar[Literal["distinct", "alike", "colours", "ignored"]] = "distinct"
    tuned: ClassVar[str | None] = None  # a module of quicker functions for the engine
    tactics: ClassVar[str | None] = None  # a package of quicker or stronger ones for agents

    __hash__: ClassVar[Any]  # lets mypy accept the class as a key

    def __init_subclass__(cls) -> None:
        keep_sources(cls)

    def __init__(self, record: Record = None) -> None:
        self._record = record

    @property
    def the_reserve(self) -> int:
        return self.piles

    @property
    def the_foundation(self) -> int:
        return self.piles + len(extra_places(self.moves)) - 1

    def lay_out(self, table: Table) -> None:
        for pile in range(self.piles):
            table.deal(pile)

    def score(self, table: Table) -> int:
        return table.discarded

    def is_idle(self, table: Table, source: int, target: int, count: int) -> bool:
        """Whether this legal move between two places is no reason for the game to go on."""
        return False

    def idle_moves_help(self, table: Table) -> bool:
        """When only idle moves are legal: whether some series of them leads to another kind."""
        return False

    def ends_early(self, table: Table) -> bool:
        """Whether the game is over although there are moves to make."""
        return False

    def can_arise(self, table: Table) -> bool:
        # This too is a claim: other rules lead to other positions.
        return True

    def can_discard(self, table: Table, pile: int) -> bool:
        return True

    def discard(self, table: Table, pile: int) -> None:
        table.discard(pile)

    def can_shift(self, table: Table, source: int, target: int) -> bool:
        return True

    def shift(self, table: Table, source: int, target: int) -> None:
        table.move(source, target)

    def can_shift_many(self, table: Table, source: int, target: int, count: int) -> bool:
        return True

    def shift_many(self, table: Table, source: int, target: int, count: int) -> None:
        table.move(source, target, count)

    def can_reserve(self, table: Table, pile: int) -> bool:
        return True

    def reserve(self, table: Table, pile: int) -> None:
        table.move(pile, self.the_reserve)

    def can_release(self, table: Table, pile: int) -> bool:
        return True

    def release(self, table: Table, pile: int) -> None:
        table.move(self.the_reserve, pile)

    def can_build(self, table: Table, pile: int) -> bool:
        return True

    def build(self, table: Table, pile: int) -> None:
        """A card that is covered on the foundation is out of play."""
        if table.has_cards(self.the_foundation):
            table.discard(self.the_foundation)
        table.move(pile, self.the_foundation)

    def can_play_stock(self, table: Table, pile: int) -> bool:
        return True

    def play_stock(self, table: Table, pile: int) -> None:
        table.deal(pile)

    def can_deal(self, table: Table) -> bool:
        return True

    def deal(self, table: Table) -> None:
        for pile in range(self.piles):
            if table.stock > 0:
                table.deal(pile)


keep_sources(Rules)


def members_of(definition: type[Rules]) -> dict[str, Any]:
    """Its own and the inherited ones, in the order in which their names were first defined."""
    classes = reversed(definition.__mro__[:-1])
    return {name: value for cls in classes for name, value in vars(cls).items() if not name.startswith("__")}


def options_of(definition: type[Rules]) -> tuple[Option, ...]:
    return tuple(member for member in members_of(definition).values() if isinstance(member, Option))
