"""`SearchAgent`: our search, on anyone's value of afterstates."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from patience_agents.players.agent import MIXER, Agent, State
from patience_agents.tactics.generic import lines
from patience_agents.tactics.generic.beam import LONGEST_LINE, Beam, Found, LineEnds, Roots
from patience_gym import Game
from patience_gym.engine.reading import Reader
from patience_gym.options import check_count, refuse_unknown
from patience_gym.rules.linked import describe

MAX_BEAM, MAX_GUESSES = 65_536, 1024
TRUST = 32  # a line's own value counts as much as this many guesses, unless they cover all that could turn up
RIVALS, LATER_BEAM = 4, 2  # lines that are looked past, and the width of the search there
ROOTS_AT_ONCE = 512


class SearchAgent(Agent):
    """Searches up to the next unseen card with a beam of this width, and plays the line whose end has the best value.

    `value` takes a batch of afterstates, and gives a number for each: the higher, the better. With `determinizations`,
    its best few lines are each followed, on so many shared guesses at the unseen cards, by another search.
    With nothing unseen, one search settles the game; if that finds no win, one with a `last_beam` is tried.
    """

    MEMORY = np.dtype(
        [
            ("played", np.int16),
            ("length", np.int16),
            ("moves", np.int16, LONGEST_LINE),
            ("seen", np.uint32, LONGEST_LINE),
        ],
        align=True,
    )
    CAN_CIRCLE = True
    is_repeatable = False
    _probabilities = Agent._sure_choices

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        *,
        value: Callable[[LineEnds], Any],
        beam: int = 8,
        determinizations: int = 0,
        last_beam: int = 0,
        observation: str = "default",
    ) -> None:
        super().__init__(env_id, env_options)
        refuse_unknown([observation], ("default", "compact"), "observation")
        if not callable(value):
            raise ValueError(f"value is a function of a batch of afterstates, not {type(value).__name__}")
        self.value, self.observation, self.beam = value, observation, check_count("beam", beam, most=MAX_BEAM)
        self.determinizations = check_count("determinizations", determinizations, 0, MAX_GUESSES)
        self.last_beam = check_count("last_beam", last_beam, 0, MAX_BEAM)
        self.settings = {"beam": self.beam, "determinizations": self.determinizations, "last_beam": self.last_beam}

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        memory, slots, is_over = state[1], np.arange(len(compact)), masks[:, -1] != 0
        last = np.maximum(memory["played"] - 1, 0)
        on_course = (memory["played"] < memory["length"]) & (memory["seen"][slots, last] == _hashes(compact))
        on_course &= masks[slots, memory["moves"][slots, memory["played"] % LONGEST_LINE]] != 0
        lost = np.flatnonzero(~on_course & ~is_over)
        for own in np.array_split(lost, -(-len(lost) // ROOTS_AT_ONCE)) if len(lost) else ():
            found = self.plan(compact[own], masks[own])
            length = found.lines.shape[1]
            memory["moves"][own, :length], memory["seen"][own, :length] = found.lines, _hashes(found.passed)
            memory["played"][own], memory["length"][own] = 0, found.nodes["steps"]
        actions = memory["moves"][slots, memory["played"] % LONGEST_LINE].astype(np.int64)
        memory["played"] += ~is_over
        return np.where(is_over, masks.shape[1] - 1, actions)

    def plan(self, compact: np.ndarray, masks: np.ndarray) -> Found:
        """The best line from each position."""
        search = Beam(self.game, self.env_options, self._ask)
        roots = search.roots(compact)
        found = search.search(roots, self.beam, masks, RIVALS if self.determinizations else 1)
        unseen = np.empty(len(compact), np.int64)
        lines.count_unseen(describe(self.game.rules), roots.tables, unseen)
        found = self._look_ahead(search, roots, found, unseen) if self.determinizations else found
        if not (self.last_beam and len(lost := np.flatnonzero((unseen == 0) & ~found.won))):
            return found
        wider = search.search(roots.take(lost), self.last_beam, masks[lost])
        wider.nodes["root"] = lost[wider.nodes["root"]]
        return Found.joined([found, wider]).best(1)

    def best_ends(self, compact: np.ndarray, masks: np.ndarray) -> LineEnds:
        """The end of the best line from each position, by the beam alone, with compact observations."""
        search = Beam(self.game, self.env_options, self._ask)
        roots = search.roots(compact)
        found = search.search(roots, self.beam, masks)
        return search.ends_of(roots, found.nodes, found.last)

    def _values(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._tell(self.best_ends(compact, masks)) if len(compact) else np.empty(0)

    def _action_values(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        values, (rows, moves) = np.zeros(masks.shape), np.nonzero(masks)
        values[rows, moves] = self._values(compact[rows], np.eye(masks.shape[1], dtype=np.int8)[moves])
        return values

    def _tell(self, ends: LineEnds) -> np.ndarray:
        """Their values, in `value_unit`."""
        return self._ask(ends)

    def _look_ahead(self, search: Beam, roots: Roots, found: Found, unseen: np.ndarray) -> Found:
        best = np.arange(len(found.values)) - found.places
        found = found.take(
            np.flatnonzero((found.places == 0) | ~found.won[best] & self._is_close(found.values, found.values[best]))
        )
        root, draws = found.nodes["root"], found.nodes["draws"]
        is_whole = (np.bincount(root, draws > 1)[root] == 0) & (unseen[root] <= self.determinizations)
        guesses = np.where(is_whole, unseen[root], self.determinizations) * (draws > 0) * (np.bincount(root)[root] > 1)
        if not guesses.any():
            return found.best(1)
        line = np.repeat(np.arange(len(root)), guesses)
        before = roots.take(root[line])
        lines.guess_cards(
            describe(self.game.rules), before.tables, np.arange(len(line)) - (guesses.cumsum() - guesses)[line]
        )
        tables = search.roots(search.play(before.tables, found.lines[line])[0]).tables
        later = Roots(
            tables, before.rows, before.scores, found.nodes["first"][line], before.steps + found.nodes["steps"][line]
        )
        totals = np.bincount(line, search.search(later, LATER_BEAM).values, len(root))
        trust = np.where(guesses == 0, 1, np.where(is_whole, 0, TRUST))
        values = (trust * found.values + totals) / (trust + guesses)
        return found._replace(values=values).best(1)

    def _is_close(self, values: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Whether a line is near enough to the best for a look ahead to be worth its time."""
        return np.ones(len(values), np.bool_)

    def _ask(self, ends: LineEnds) -> np.ndarray:
        if self.observation == "default":
            compact, ends = (
                ends,
                ends._replace(observations=Reader(self.game, self.env_options).widen(ends.observations)),
            )
            vars(ends).update(vars(compact))
        answer = self.value(ends)
        values = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        if values.dtype.kind not in "biuf" or values.shape not in ((len(ends.rows),), (len(ends.rows), 1)):
            raise ValueError(
                f"value must give a number for each of {len(ends.rows)} afterstates, "
                f"not {values.dtype} of shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise ValueError("value gave a number that is NaN or infinite")
        return values.ravel().astype(np.float64)


def _hashes(compact: np.ndarray) -> np.ndarray:
    return ((compact @ MIXER[: compact.shape[-1]]) >> 24).astype(np.uint32)
