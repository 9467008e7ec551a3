"""`SearchAgent`: our search, on anyone's value of afterstates."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from patience_agents.players.agent import Agent, Decision, State, at_most
from patience_agents.players.baselines import GreedyAgent
from patience_agents.search import lines
from patience_agents.search.alternatives import best_lines
from patience_agents.search.beam import LONGEST_LINE, Beam, Found, LineEnds, Roots
from patience_gym import Game
from patience_gym.lowlevel import Reader, check_count, describe, refuse_unknown

MAX_BEAM, MAX_GUESSES = 65_536, 1024
TRUST = 32  # a line's own value counts as much as this many guesses, unless they cover all that could turn up
RIVALS, LATER_BEAM = 4, 2  # lines that are looked past, and the width of the search there
ROOTS_AT_ONCE = 512
_MIXER = np.random.default_rng(0).integers(2**63, size=128)  # hashes a compact observation


class SearchAgent(Agent):
    """Searches up to the next unseen card with a beam of this width, and plays the line whose end has the best value.

    `value` takes a batch of afterstates, and gives a number for each: the higher, the better. With `determinizations`,
    its best few lines are each followed, on so many shared guesses at the unseen cards, by another search.
    With nothing unseen, one search settles the game; if that finds no win, one with a `last_beam` is tried.
    Where its line is to resign, it plays as greedy does, which resigns only with no progress in sight.
    """

    MEMORY = np.dtype(
        [
            ("played", np.int16),
            ("length", np.int16),
            ("moves", np.int16, LONGEST_LINE),
            ("seen", np.uint32, LONGEST_LINE),  # a hash of the position before each move
            ("score", np.int16),  # at the end of the line that the search found
        ],
        align=True,
    )
    is_repeatable = False
    probabilities_of = Agent._sure_choices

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
        self._greedy = GreedyAgent(self.game, self.env_options)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        memory = state[1]
        slots = np.arange(len(compact))
        is_over = masks[:, -1] != 0
        resign = self.game.rules.RESIGN

        # The search must know what resigning is worth even where the mask holds it back. Else every idle move of a
        # lost game would need a search of its own.
        searched = masks.copy()
        if resign >= 0:
            searched[:, resign] = 1

        step = memory["played"] % LONGEST_LINE
        on_course = memory["played"] < memory["length"]
        on_course &= memory["seen"][slots, step] == _hashes(compact)
        on_course &= searched[slots, memory["moves"][slots, step]] != 0
        astray = np.flatnonzero(~on_course & ~is_over)
        for first in range(0, len(astray), ROOTS_AT_ONCE):
            own = astray[first : first + ROOTS_AT_ONCE]
            found = self.plan(compact[own], searched[own])
            _remember(memory, own, compact[own], found)
            _cut_out_circles(memory, own)
            memory["score"][own] = found.nodes["score"]

        # A line that has been reordered or shortened may begin with a move that the mask leaves out.
        planned = memory["moves"][slots, memory["played"] % LONGEST_LINE]
        is_barred = searched[slots, planned] == 0
        stuck = np.flatnonzero(~is_over & (is_barred | (planned == resign)))
        if len(stuck):
            self._play_on(memory, stuck, compact[stuck], masks[stuck])
            memory["length"][is_barred] = 1

        memory["moves"][is_over, 0] = masks.shape[1] - 1
        memory["played"][is_over] = 0
        memory["length"][is_over] = 1
        actions = memory["moves"][slots, memory["played"]].astype(np.int64)
        memory["played"] += 1
        return actions

    def plan(self, compact: np.ndarray, masks: np.ndarray) -> Found:
        """The best line from each position."""
        search = Beam(self.game, self.env_options, self._ask)
        roots = search.roots(compact)
        found = search.search(roots, self.beam, masks, RIVALS if self.determinizations else 1)
        unseen = np.empty(len(compact), np.int64)
        lines.count_unseen(describe(self.game.rules), roots.records, unseen)
        found = self._look_ahead(search, roots, found, unseen) if self.determinizations else found
        if not (self.last_beam and len(lost := np.flatnonzero((unseen == 0) & ~found.won))):
            return found
        wider = search.search(roots.take(lost), self.last_beam, masks[lost])
        wider.nodes["root"] = lost[wider.nodes["root"]]
        return Found.joined([found, wider]).best(1)

    def best_ends(self, compact: np.ndarray, masks: np.ndarray) -> LineEnds:
        """The end of the line that it would play from each position, with compact observations."""
        return self._ends(self.decide(compact, masks, masks, self.initial_state(np.zeros(len(compact)))))

    def values_of(self, decision: Decision) -> np.ndarray:
        return self._tell(self._ends(decision)) if len(decision.actions) else np.empty(0)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        """Its own move has the value of its line, and each other move that of the best line that starts with it."""
        own_values = self.values_of(decision)
        values = np.repeat(own_values[:, None], decision.valued.shape[1], axis=1)
        rows, moves = np.nonzero((decision.valued != 0) & (self._sure_choices(decision) == 0))
        if not len(rows):
            return values
        search = Beam(self.game, self.env_options, self._ask)
        roots = search.roots(decision.compact).take(rows)
        own = search.follow(roots, _lines_of(decision.memory)[rows], is_final=True)
        others = best_lines(search, roots, moves, own, self.beam, self.last_beam)
        told = self._tell(search.ends_of(roots, others.nodes, others.last))
        is_as_good = (others.values >= own.values) & ~own.won
        values[rows, moves] = np.where(is_as_good, own_values[rows], told)
        return at_most(values, own_values)

    def _ends(self, decision: Decision) -> LineEnds:
        search = Beam(self.game, self.env_options, self._ask)
        roots = search.roots(decision.compact)
        own = search.follow(roots, _lines_of(decision.memory), is_final=True)
        return search.ends_of(roots, own.nodes, own.last)

    def _play_on(self, memory: np.ndarray, slots: np.ndarray, compact: np.ndarray, masks: np.ndarray) -> None:
        """Put greedy's move before resigning. A new card or a higher score is a reason to search again."""
        search = Beam(self.game, self.env_options, lambda ends: ends.scores)
        roots = search.roots(compact)
        greedy_state = self._greedy.initial_state(np.zeros(len(slots)))
        greedy_state[1]["has_lost_score"] = roots.scores < memory["score"][slots]
        moves = self._greedy.act(compact, masks, greedy_state, True)
        after = search.follow(roots, moves[:, None])
        _remember(memory, slots, compact, after)
        memory["moves"][slots, 1] = self.game.rules.RESIGN
        memory["seen"][slots, 1] = _hashes(after.last)
        is_still_lost = (after.nodes["draws"] == 0) & (after.nodes["score"] <= memory["score"][slots])
        memory["length"][slots[is_still_lost & ~after.nodes["over"]]] = 2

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
            describe(self.game.rules), before.records, np.arange(len(line)) - (guesses.cumsum() - guesses)[line]
        )
        records = search.roots(search.play(before.records, found.lines[line])[0]).records
        later = Roots(
            records, before.rows, before.scores, found.nodes["first"][line], before.steps + found.nodes["steps"][line]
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


def _remember(memory: np.ndarray, slots: np.ndarray, compact: np.ndarray, found: Found) -> None:
    longest = found.lines.shape[1]
    memory["moves"][slots, :longest] = found.lines
    memory["seen"][slots, 0] = _hashes(compact)
    memory["seen"][slots, 1:longest] = _hashes(found.passed[:, :-1])
    memory["played"][slots] = 0
    memory["length"][slots] = found.nodes["steps"]


def _cut_out_circles(memory: np.ndarray, slots: np.ndarray) -> None:
    """A line can come back to where it started, or to the position after its first move, but to no other."""
    steps = np.arange(LONGEST_LINE)
    for first in (0, 1):
        seen = memory["seen"][slots]
        is_back = (seen == seen[:, first, None]) & (steps > first) & (steps < memory["length"][slots, None])
        for row in np.flatnonzero(is_back.any(axis=1)):
            plan = memory[slots[row]]
            circle = np.flatnonzero(is_back[row])[-1] - first
            for field in ("moves", "seen"):
                plan[field][first:-circle] = plan[field][first + circle :].copy()
            plan["length"] -= circle


def _lines_of(memory: np.ndarray) -> np.ndarray:
    """Each slot's plan, from the move that has just been chosen, and then -1."""
    steps = memory["played"][:, None] - 1 + np.arange((memory["length"] - memory["played"]).max() + 1)
    moves = np.take_along_axis(memory["moves"], steps % LONGEST_LINE, axis=1)
    return np.where(steps < memory["length"][:, None], moves, -1)


def _hashes(compact: np.ndarray) -> np.ndarray:
    return ((compact @ _MIXER[: compact.shape[-1]]) >> 24).astype(np.uint32)
