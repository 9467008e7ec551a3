"""An observation in the names of cards and moves."""

from typing import NamedTuple

from patience_gym.cards import NAMES
from patience_gym.rules.pack import Pack
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import NONE, UNSEEN


class _CommonFields(NamedTuple):
    piles: tuple[tuple[str, ...], ...]
    unseen: tuple[str, ...]
    face_up: str | None
    score: int
    moves: tuple[str, ...]


class View(_CommonFields):
    """An observation in the names of cards and moves. It unpacks as its first five attributes.

    Those after `moves` are set only in a game that hides cards.

    Attributes:
        piles: The face-up cards of every place, from bottom to top, with the places in the order of a `Position`.
        unseen: The cards that are face down or have not shown in the stock, in the order of their codes.
        face_up: The card that shows on the stock, or None.
        score: The score so far.
        moves: The names of the legal moves.
        down: How many cards of each place are face down.
        stock: The stock from the next card onward, with None for an unseen one.
        cells, waste: Their cards.
        foundations: Their top cards.
        passes: How many passes through the stock are over.
    """

    down: tuple[int, ...] = ()
    stock: tuple[str | None, ...] = ()
    cells: tuple[str, ...] = ()
    waste: tuple[str, ...] = ()
    foundations: tuple[str, ...] = ()
    passes: int = 0

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, other) is True and vars(self) == getattr(other, "__dict__", {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__

    def __repr__(self) -> str:
        fields = self._asdict() | vars(self)
        return f"View({', '.join(f'{name}={value!r}' for name, value in fields.items())})"


def view_of(rules: CompiledRules, compact: list[int], score: int, moves: tuple[str, ...]) -> View:
    """Name the cards of a sound compact observation."""
    pack = rules.PACK
    under = compact[rules.PLACES : rules.PLACES + rules.CODE_COUNT]
    stock_size, face_up, *counts = compact[rules.PLACES + rules.CODE_COUNT :]
    piles = tuple(_from_the_top(top, under, pack)[::-1] for top in compact[: rules.PLACES])
    faces = sorted(pack.faces[card] for card, below in enumerate(under) if below == UNSEEN and card != face_up)
    unseen = tuple(NAMES[face] for face in faces)
    view = View(piles, unseen, None if face_up == NONE else pack.name_of(face_up), score, moves)

    if rules.HIDES_CARDS:
        seen = _from_the_top(face_up, under, pack)
        extra_places = list(zip(rules.EXTRA_PLACES, piles[rules.RELATIONS.piles :], strict=True))
        view.down = tuple(counts[: rules.PLACES])
        view.stock = seen + (None,) * (stock_size - len(seen))
        view.cells = tuple(cards[-1] for group, cards in extra_places if cards and group == "cell")
        view.foundations = tuple(cards[-1] for group, cards in extra_places if cards and group == "foundation")
        view.waste = dict(extra_places).get("waste", ())
        view.passes = counts[rules.PLACES]
    return view


def _from_the_top(card: int, under: list[int], pack: Pack) -> tuple[str, ...]:
    names = []
    while card != NONE:
        names.append(pack.name_of(card))
        card = under[card]
    return tuple(names)
