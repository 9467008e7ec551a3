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
from patience_gym.rules.table import Table

Links = tuple[Callable[..., bool], Callable[..., None]]


def chain(actions: Sequence[Action], relations: Relations, label: str) -> Links:
    links: Any = None, None
    for kind in dict.fromkeys(action.kind for action in actions[:-1]):  # the last is `end`
        links = _link(links, kind, actions, relations if kind.reads else None)
        for function in links:
            function.__qualname__ = f"{label}.{function.__name__}_{kind.name}"
            inlined(function)
    return links


def _link(earlier: Any, kind: Kind, actions: Sequence[Action], relations: Relations | None) -> Links:
    """Numba drops a branch on a closure's constant, which is why each of these has a name."""
    mark_earlier, play_earlier = earlier
    has_earlier = mark_earlier is not None
    mark_kind = kind.mark
    play_kind = kind.play
    reads_relations = bool(kind.reads)
    names_cards = kind.names_cards
    own = [number for number, action in enumerate(actions) if action.kind == kind]
    first = own[0]
    last = own[-1]
    operands = [[operand or 0 for operand in action[1:]] for action in actions]
    sources, targets, counts = np.array(operands, np.uint8).T.copy()

    def mark(rules: Any, table: Table, mask: np.ndarray, movable: Any) -> bool:
        progress = False
        if has_earlier:
            progress = mark_earlier(rules, table, mask, movable)
        if reads_relations:
            return progress | mark_kind(rules, table, mask[first:], relations, movable)
        return progress | mark_kind(rules, table, mask[first:])

    def play(rules: Any, table: Table, move: int) -> None:
        if has_earlier:
            play_earlier(rules, table, move)
        if first <= move <= last:
            source = signed(sources[move])
            target = signed(targets[move])
            if names_cards:
                play_kind(rules, table, relations, source, target)
            elif reads_relations:
                play_kind(rules, table, relations, source, target, signed(counts[move]))
            else:
                play_kind(rules, table, source, target, signed(counts[move]))

    return mark, play
