"""`Rules`, which every game extends, and what it means where a game says nothing."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

from patience_gym import options
from patience_gym.cards import PACK
from patience_gym.jit.mistakes import RulesError
from patience_gym.jit.translation import keep_sources
from patience_gym.rules.bytecode import names_read_by_author
from patience_gym.rules.kinds import TO_CELL, TO_FOUNDATION, TOP_TO_FOUNDATION, Kind, extra_places
from patience_gym.rules.pack import ALL_SUITS, Pack, make_pack
from patience_gym.rules.record import Record
from patience_gym.rules.table import Table

CLAIMS = "piles_alike", "suits", "dominances", "pile_facts", "tuned", "tactics", "can_arise"
UNLIMITED = 0  # passes


class Option(options.Option):
    """A rule that `gym.make` can change. Write `name = Option(...)` in the class, and read it as `self.name`.

    A subclass can fix it with `name = value`.

    Args:
        default: Its value if it is not given.
        meaning: A sentence for the rule sheet.
        allowed: True and false, or some whole numbers from 0 to 255.
    """

    def __init__(self, default: bool | int, meaning: str, allowed: Sequence[bool | int] = (True, False)) -> None:
        super().__init__("", default, meaning, allowed)

    def __set_name__(self, owner: type, name: str) -> None:
        object.__setattr__(self, "name", name)

    def __get__(self, rules: "Rules | None", owner: type["Rules"]) -> Any:
        if rules is None:
            return self
        if rules._record is None:
            raise RulesError(
                f"this rule lists a game's actions, so it cannot read the option {self.name}: make a subclass"
            )
        return type(self.default)(rules._record.options[options_of(owner).index(self)])


class Rules:
    """The base class of every game. A game's docstring is its rule sheet.

    A `can_` method is asked only about moves that are physically possible. Its docstring is the reason that a player is
    given when it refuses one. Those defined here have none for that reason, and are described below.

    Places count from 0. After the piles come the reserve, the cells, the waste and the foundations that the
    game's `moves` need.

    Attributes:
        id, title: Its Gymnasium id, and its name. The class's name is the title by default.
        piles: How many piles it has.
        moves: Its kinds of move, in the order of their actions. Kinds that name cards and piles may be mixed.
        perfect_score: A number, or a method of the table. A game that is over with this score is won. One that ends
            with its piles cleared and no win gets a warning.
        headline: "win_rate", the default, or "mean_score".
        packs: 1 or 2.
        pack_suits: A tuple of one, two or four suits. A pack with fewer has more sets of each, and still 52 cards.
        cells, foundations: How many there are, if a kind of move needs them. `cells` is 4 by default, and may be an
            option. `foundations` is from 1, the default, to 8.
        cards_drawn, passes: How many cards `DRAW` turns, and how many passes it allows in all, or `UNLIMITED`. Each is
            1 by default, and may be an option.
        shortcuts: Whether the stock is seen from the start, and every card that dealing alone would bring to the top of
            the waste is free. `deal` is then not offered. It may be an option.
        most_moved: The most cards that `RUN_TO_PILE` or `RUN_TO_GAP` moves. It is 13 by default.
        stock_face_up: Whether the stock's top card shows.
        layout: The `(x, y)` of each pile, in widths and heights of a card. By default they lie side by side.
        hides_cards: Whether observations have parts for face-down cards, a seen stock and passes. It is implied by
            moves that name cards, by more than 255 actions, and by a method that calls `table.deal_face_down` or
            `table.turn_over`. Set it if only a helper makes those calls, or to use `layout` or `stock_face_up`.
        shuffle: `"module:function"`, to replace the uniform shuffle. It names a compiled function of the game's record
            and the random state, or a function that makes one from the class. Subclasses inherit it.
        the_reserve, the_cell, the_waste, the_foundation: The number of that place, or of the first of its group. The
            reserve and each cell hold one card.

    Methods of every game:
        lay_out(table): Deals from the shuffled stock. By default, one card goes on each pile.
        score(table): Returns from 0 to `perfect_score`. By default, it counts the cards out of play.
        ends_early(table): Returns whether the game is over although there are moves.
        covered_by(pile): Returns the piles that must be empty before this one is free. By default, those that overlap
            it in the next row down of the `layout`.

    Methods that are given only cards, and are asked once about each:
        can_stack(card, onto): Whether a card can be put on another in a pile.
        can_carry(card, onto): Whether a card that lies on another moves with it, as a run. By default, `can_stack`.
        can_fill_gap(card): Whether it can go to an empty pile. By default, any can.
        can_start_foundation(card), can_follow(card, top): Whether it can go on an empty foundation, or on this top
            card. It goes to the foundation of its suit, or else to the first that takes it.
        can_take_back(card): Whether it can go from a foundation to a pile.
        can_pair(card, other), can_go_alone(card): Whether two cards, or one, can be put out of play.

    Methods for moves that name a card:
        longest_run(table, to_gap): Returns how many cards can move together now. By default, any number.
        can_move(table, card, place), can_remove(table, card): Whether a move that the rest allow is legal now.
        move_card(table, card, place), remove_card(table, card): Make the move, by default with `table.put` and
            `table.remove`.

    Methods for moves that name a pile, each of which is allowed by default:
        can_discard(table, pile), discard(table, pile): Allow and make a `DISCARD`.
        can_shift(table, source, target), shift(table, source, target): The same for `SHIFT`.
        can_shift_many(table, source, target, count), shift_many(table, source, target, count): The same for
            `SHIFT_MANY`, which moves 2 to 13 cards, and for `RUN_TO_PILE`, `RUN_TO_GAP` and `TOP_TO_FOUNDATION`.
        can_reserve(table, pile), reserve(table, pile): The same for `RESERVE`.
        can_release(table, pile), release(table, pile): The same for `RELEASE`.
        can_build(table, pile), build(table, pile): The same for `BUILD`. The card that it covers goes out of play.
        can_play_stock(table, pile), play_stock(table, pile): The same for `PLAY_STOCK`. The stock's top card is then
            face up.
        can_deal(table), deal(table): The same for `DEAL`, while there is a stock. It puts a card on each pile.

    Methods that say when play should stop:
        is_idle(table, source, target, count): Whether a `SHIFT`, `SHIFT_MANY`, `RESERVE` or `RELEASE` is no reason to
            go on. By default, none is.
        idle_moves_help(table): When only such moves are legal, whether they can lead to another. By default they
            cannot, and the game is over. A game with `DRAW`, `RESIGN`, or moves that name cards or take runs goes on
            while any move is legal.
        removes_cards(table, source, target, count): Whether `shift_many` would put cards out of play, which keeps
            `resign` from being legal.

    Claims, which a subclass that changes a rule does not inherit:
        piles_alike: True if the order of the piles matters to nothing but `deal`, and nor does that of the cells or of
            the foundations.
        suits: "alike" if suits can be exchanged, "colours" if only colour matters, "ignored", or else "distinct".
        dominances: Functions that say what a search for a win can leave out.
        can_arise(table): Whether a position set by hand, or an observation, is possible. Its docstring is the reason if
            not.
        pile_facts: A module with six `PILE_FACTS` and a compiled `write_pile_facts`, which the default observation
            gives for each pile. The usual ones hold under any rules.
        tuned: A module whose compiled functions replace the derived ones of the same names. They are checked against
            the class, so they change only its speed.
        tactics: A package for agents. Its module `moves` rates moves for `greedy`, `features` gives `ppo` tuned
            features, and `planning` gives the planner a specialist.
    """

    id: ClassVar[str]
    title: ClassVar[str]
    headline: ClassVar[Literal["win_rate", "mean_score"]] = "win_rate"
    piles: ClassVar[int]
    moves: ClassVar[tuple[Kind, ...]]
    perfect_score: ClassVar[Any]  # a number, or a method of the table. A game that is over with it is won.
    packs: ClassVar[int] = 1
    pack_suits: ClassVar[tuple[int, ...]] = ALL_SUITS  # a pack with fewer has more sets of each, and still 52 cards
    shuffle: ClassVar[str] = "patience_gym.rules.chance:shuffle"

    # Each is read only in a game that has the kind of move which needs it, or that hides cards.
    cells: ClassVar[Any] = 4
    foundations: ClassVar[int] = 1
    most_moved: ClassVar[int] = 13  # cards, by one move that names a pile
    cards_drawn: ClassVar[Any] = 1
    passes: ClassVar[Any] = 1
    shortcuts: ClassVar[Any] = False
    stock_face_up: ClassVar[bool] = False
    hides_cards: ClassVar[bool] = False  # implied by moves that name cards, and by a method that turns cards face down
    layout: ClassVar[Sequence[tuple[float, float]]] = ()  # where each pile lies, in widths and heights of a card

    # Claims about the rules, which a subclass that changes a rule does not inherit.
    piles_alike: ClassVar[bool] = False
    suits: ClassVar[Literal["distinct", "alike", "colours", "ignored"]] = "distinct"
    dominances: ClassVar[tuple[Any, ...]] = ()  # what a search for a win can leave out
    pile_facts: ClassVar[str | None] = None  # a module that describes a pile, in these rules' terms, to a network
    tuned: ClassVar[str | None] = None  # a module of quicker functions for the engine
    tactics: ClassVar[str | None] = None  # a package of quicker or stronger ones for agents

    __hash__: ClassVar[Any]  # lets mypy accept the class as a key
    __read_by_author__: ClassVar[set[str]] = set()

    def __init_subclass__(cls) -> None:
        keep_sources(cls)
        if not cls.__module__.startswith("patience_gym."):  # for ours, it would only slow the import down
            cls.__read_by_author__ = names_read_by_author(cls)

    def __init__(self, record: Record = None) -> None:
        self._record = record

    @property
    def the_reserve(self) -> int:
        return self.piles

    @property
    def the_cell(self) -> int:
        """The first."""
        return self._first_after("reserve")

    @property
    def the_waste(self) -> int:
        return self._first_after("reserve", "cell")

    @property
    def the_foundation(self) -> int:
        """The first."""
        first = self._first_after("reserve", "cell", "waste")
        return first if "foundation" in places_of(type(self)) else first - 1

    def _first_after(self, *earlier: str) -> int:
        return self.piles + sum(group in earlier for group in places_of(type(self)))

    def covered_by(self, pile: int) -> list[int]:
        """The piles that must be empty before this one is free: those that overlap it in the next row."""
        if not self.layout:
            return []
        x, y = self.layout[pile]
        return [other for other, (its_x, its_y) in enumerate(self.layout) if abs(its_x - x) < 1 and 0 < its_y - y < 1]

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
        # This too is a claim, since other rules lead to other positions. A docstring here would be shown as a reason.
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

    # Which cards can ever go where. The actions follow from these, so they see neither the table nor the options.

    def can_stack(self, card: int, onto: int) -> bool:
        return False

    def can_carry(self, card: int, onto: int) -> bool:
        """Cards move together only as a run, in which each could have been put on the one below it."""
        return self.can_stack(card, onto)

    def can_fill_gap(self, card: int) -> bool:
        return True

    def can_start_foundation(self, card: int) -> bool:
        return False

    def can_follow(self, card: int, top: int) -> bool:
        return False

    def can_take_back(self, card: int) -> bool:
        """Nothing comes back from a foundation."""
        return False

    def can_pair(self, card: int, other: int) -> bool:
        return False

    def can_go_alone(self, card: int) -> bool:
        return False

    # What such a move needs of the table, and how it is made.

    def longest_run(self, table: Table, to_gap: bool) -> int:
        return PACK

    def removes_cards(self, table: Table, source: int, target: int, count: int) -> bool:
        """Whether `shift_many` would put cards out of play, which is a reason not to resign."""
        return False

    def can_move(self, table: Table, card: int, place: int) -> bool:
        return True

    def move_card(self, table: Table, card: int, place: int) -> None:
        table.put(card, place)

    def can_remove(self, table: Table, card: int) -> bool:
        return True

    def remove_card(self, table: Table, card: int) -> None:
        table.remove(card)


keep_sources(Rules)


def members_of(definition: type[Rules]) -> dict[str, Any]:
    """Its own and the inherited ones, in the order in which their names were first defined."""
    classes = reversed(definition.__mro__[:-1])
    return {name: value for cls in classes for name, value in vars(cls).items() if not name.startswith("__")}


def options_of(definition: type[Rules]) -> tuple[Option, ...]:
    return tuple(member for member in members_of(definition).values() if isinstance(member, Option))


def values_of(definition: type[Rules], name: str) -> Sequence[Any]:
    """All that a constant of the class can be, since it may be an option."""
    value = getattr(definition, name)
    return value.allowed if isinstance(value, Option) else [value]


def places_of(definition: type[Rules]) -> tuple[str, ...]:
    """The group of each place after the piles."""
    kinds = definition.moves
    cells = max(values_of(definition, "cells")) if TO_CELL in kinds else 0
    builds = TO_FOUNDATION in kinds or TOP_TO_FOUNDATION in kinds
    return extra_places(kinds, cells, definition.foundations if builds else 1)


def pack_of(definition: type[Rules]) -> Pack:
    return make_pack(definition.packs, tuple(sorted(definition.pack_suits)))
