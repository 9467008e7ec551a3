"""One function that marks the legal moves of all a game's kinds, and one that plays any of its actions.

Each is a chain with a link for each kind, so a game compiles only the kinds that it has.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from patience_gym.jit.compiler import inlined
from patience_gym.jit.conversions import signed
from patience_gym.rules.kinds import Action, Kind
from patience_gym.rules.relations import Relations


def chain(actions: Sequence[Action], game: Relations, label: str) -> tuple[Callable[..., bool], Callable[..., None]]:
    kinds = [action.kind for action in actions[:-1]]
    numbers = np.array([[number or 0 for number in action[1:]] for action in actions], np.uint8).T.copy()
    links: Any = None, None
    for kind in dict.fromkeys(kinds):
        links = _link(links, kind, kinds.index(kind), kinds.count(kind), numbers, game if kind.names_cards else None)
        for function in links:
            function.__qualname__ = f"{label}.{function.__name__}_{kind.name}"
        links = [inlined(function) for function in links]
    return links


def _link(earlier: Any, kind: Kind, first: int, size: int, numbers: np.ndarray, game: Any) -> tuple[Any, Any]:
    """Numba drops a branch on a closure's constant."""
    mark_earlier, play_earlier = earlier
    mark_kind, play_kind, names_cards, has_earlier = kind.mark, kind.play, kind.names_cards, bool(mark_earlier)
    sources, targets, counts = numbers

    def mark(rules: Any, table: Any, mask: np.ndarray, cards: Any) -> bool:
        progress = False
        if has_earlier:
            progress = mark_earlier(rules, table, mask, cards)
        if names_cards:
            return progress | mark_kind(rules, table, mask[first:], game, cards)
        return progress | mark_kind(rules, table, mask[first:])

    def play(rules: Any, table: Any, move: int) -> None:
        if has_earlier:
            play_earlier(rules, table, move)
        if first <= move < first + size:
            play_kind(rules, table, game, signed(sources[move]), signed(targets[move]), signed(counts[move]))

    return mark, play
