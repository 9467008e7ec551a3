"""`SearchAgent`: our beam search, on anyone's value of afterstates."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from patience_agents.players.agent import Agent, Decision, State, as_array, at_most
from patience_agents.players.agent_value import AgentValue, agent_behind
from patience_agents.players.baselines import GreedyAgent
from patience_agents.players.completing import valuing
from patience_agents.players.player import Player
from patience_agents.search.alternatives import best_lines
from patience_agents.search.beam import LONGEST_LINE, Beam, Found, LineEnds, Roots, ranks_in_groups
from patience_agents.search.lines import guess_cards
from patience_gym import Game
from patience_gym.lowlevel import check_count, refuse_unknown

MAX_BEAM = 65_536
MAX_GUESSES = 1024
RIVALS = 4  # the lines that are followed past the next unseen card
LATER_BEAM = 2  # the width of the search from there
TRUST = 32  # A line's own value counts as much as so many guesses, unless they cover every card that could turn up.
ROOTS_AT_ONCE = 512


class SearchAgent(Agent):
    """Searches up to the next unseen card, and plays the line whose end has the best value, or one that wins.

    It leaves out what the game's dominances do. It puts off any move of the line that could as well be made after the
    card has been seen. A line has at most 200 moves. Where its line is to resign, it plays as greedy does, which
    resigns only with no progress in sight.

    Args:
        env_id: The game.
        env_options: Its options, as for `gym.make`.
        value: A function from `LineEnds` to an array or a tensor with a finite number for each, where higher is better.
            Or else an agent that has `values`, such as a shipped one or a torch module. A module with one parameter is
            taken for an agent if that is called `observations`, `obs`, `x` or `input`.
        beam: How many lines the search keeps, with those that have ended. It stops when they have all ended.
        determinizations: Unless it is 0, the best four lines are each followed by a narrow search, on so many shared
            guesses at the unseen cards.
        last_beam: Unless it is 0, a search that finds no win where no card is unseen is made again at this width.
        observation: The kind that `value` is given: "default", or "compact", which is quicker.
        reward_scale: What a point of score paid in the training of a critic that values the rewards still to come. By
            default it is a run folder's `card_reward`, or else 1. Give 0 if only wins were paid.

    A `ppo` with generic features and the general planner value the afterstates themselves. Any other agent is shown the
    position after each line, on four shared guesses at the cards that the line turns up. Your own function gets the
    same from `agent.values(afterstates.observations)`. Pass that array whole, since an observation alone does not show
    that a `deal` is about to turn up cards.

    `ppo`, the planners and `rollout` value how the game will end, and so does an `Agent` that sets `values_the_ending`.
    Any other critic is taken to value the rewards still to come. A line is then also worth `reward_scale` times the
    score that it gains, and 1 if it wins.
    """

    # The plan of one game.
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
    knows_when_to_resign = True
    review_beam = MAX_BEAM  # the widest search that gives a value to a move that it does not play
    probabilities_of = Agent._sure_choices

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        *,
        value: Any,
        beam: int = 8,
        determinizations: int = 0,
        last_beam: int = 0,
        observation: str = "default",
        reward_scale: float | None = None,
    ) -> None:
        super().__init__(env_id, env_options)
        refuse_unknown([observation], ("default", "compact"), "observation")
        if (agent := agent_behind(value)) is not None:
            if observation != "default":
                player = agent if isinstance(agent, Player) else Player(agent)
                agent = replace(player, observation=observation)
            value = AgentValue(agent, self.game_config, reward_scale)
            observation = "compact"
            self.value_unit = value.unit
            self.values_the_ending = not value.counts_rewards
        elif not callable(value):
            raise ValueError(
                f"value is a function of a batch of afterstates or a loaded agent, not {type(value).__name__}"
            )
        elif reward_scale is not None:
            raise ValueError("reward_scale is for an agent's values: a function adds the `rewards` of its afterstates")
        self.value = value
        self.observation = observation
        self.beam = check_count("beam", beam, most=MAX_BEAM)
        self.determinizations = check_count("determinizations", determinizations, 0, MAX_GUESSES)
        self.last_beam = check_count("last_beam", last_beam, 0, MAX_BEAM)
        self.settings = {"beam": self.beam, "determinizations": self.determinizations, "last_beam": self.last_beam}
        self._greedy = GreedyAgent(self.game, self.env_options)

    @property
    def _search(self) -> Beam:
        return Beam(self.game_config, self._ask)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        memory = state[1]
        slots = np.arange(len(compact))
        is_over = masks[:, -1] != 0
        resign = self.game.rules.RESIGN

        # The search must know what resigning is worth even where the mask holds it back. Otherwise every idle move of
        # a lost game would need a search of its own.
        searched = masks.copy()
        if resign >= 0:
            searched[:, resign] = 1

        step = memory["played"] % LONGEST_LINE
        no_moves = np.empty((len(slots), 0))
        on_course = memory["played"] < memory["length"]
        on_course &= memory["seen"][slots, step] == self._hashes(compact, no_moves)[:, 0]
        on_course &= searched[slots, memory["moves"][slots, step]] != 0
        astray = np.flatnonzero(~on_course & ~is_over)
        for first in range(0, len(astray), ROOTS_AT_ONCE):
            part = astray[first : first + ROOTS_AT_ONCE]
            found = self.plan(compact[part], searched[part])
            self._remember(memory, part, compact[part], found.lines)
            _cut_out_circles(memory, part)
            memory["score"][part] = found.nodes["score"]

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
        """The best line from each compact observation, among those that start with a move of its mask."""
        search = self._search
        roots = search.roots(compact)
        if self.determinizations:
            found = self._look_ahead(roots, search.search(roots, self.beam, masks, RIVALS))
        else:
            found = search.search(roots, self.beam, masks)
        lost = np.flatnonzero((roots.unseen == 0) & ~found.won)
        if self.last_beam and len(lost):
            wider = search.search(roots, self.last_beam, masks, among=lost)
            return Found.joined([found, wider]).best(1)
        return found

    def best_ends(self, compact: np.ndarray, masks: np.ndarray) -> LineEnds:
        """The end of the line that it would play from each position, with compact observations."""
        return self._line_ends(self.decide(compact, masks, masks, self.initial_state(np.zeros(len(compact)))))

    def _line_ends(self, decision: Decision) -> LineEnds:
        """The end of the plan behind each move of a decision. One that turns up no card counts as the game's end."""
        roots = self._search.roots(decision.compact)
        own = self._follow_plans(roots, decision.memory)
        return self._search.ends_of(roots, own)

    def values_of(self, decision: Decision) -> np.ndarray:
        return self._shown_values(self._line_ends(decision)) if len(decision.actions) else np.empty(0)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        """Its own move has the value of its line, and each other move that of the best line that starts with it."""
        own_values = self.values_of(decision)
        values = np.repeat(own_values[:, None], decision.valued.shape[1], axis=1)
        rows, moves = np.nonzero((decision.valued != 0) & (self._sure_choices(decision) == 0))
        if not len(rows):
            return values
        search = self._search
        roots = search.roots(decision.compact).take(rows)
        own = self._follow_plans(roots, decision.memory[rows])
        width = min(self.beam, self.review_beam)
        last_width = self.last_beam * width // self.beam
        others = best_lines(search, roots, moves, own, width, last_width)
        shown = self._shown_values(search.ends_of(roots, others))
        if width < self.beam:  # What a narrower search misses anyway is no fault of the move.
            positions = search.roots(decision.compact)
            narrow = self._shown_values(search.ends_of(positions, search.search(positions, width)))
            shown += np.maximum(own_values - narrow, 0)[rows]
        is_as_good = (others.values >= own.values) & ~own.won
        values[rows, moves] = np.where(is_as_good, own_values[rows], shown)
        return at_most(values, own_values)

    def _follow_plans(self, roots: Roots, memory: np.ndarray) -> Found:
        """Follow each plan from the move that has just been chosen."""
        steps = memory["played"][:, None] - 1 + np.arange(LONGEST_LINE)
        moves = np.take_along_axis(memory["moves"], steps % LONGEST_LINE, axis=1)
        moves[steps >= memory["length"][:, None]] = -1
        return self._search.follow(roots, np.arange(len(moves)), moves, is_final=True)

    def _hashes(self, compact: np.ndarray, lines: np.ndarray) -> np.ndarray:
        """For each line, a hash of the position at its start and after each move."""
        search = self._search
        hashes, _ = search.trace(search.roots(compact).records, lines)
        return hashes

    def _remember(self, memory: np.ndarray, slots: np.ndarray, compact: np.ndarray, lines: np.ndarray) -> None:
        memory["moves"][slots] = lines
        memory["seen"][slots] = self._hashes(compact, lines)[:, :-1]
        memory["played"][slots] = 0
        memory["length"][slots] = np.count_nonzero(lines >= 0, axis=1)

    def _play_on(self, memory: np.ndarray, slots: np.ndarray, compact: np.ndarray, masks: np.ndarray) -> None:
        """Plan greedy's move, and then to resign. A new card or a higher score is a reason to search again instead."""
        search = Beam(self.game_config, lambda ends: ends.scores)
        roots = search.roots(compact)
        greedy_state = self._greedy.initial_state(np.zeros(len(slots)))
        greedy_state[1]["has_lost_score"] = roots.scores < memory["score"][slots]
        moves = self._greedy.act(compact, masks, greedy_state, True)
        after = search.follow(roots, roots.rows, moves[:, None])
        self._remember(memory, slots, compact, after.lines)
        is_still_lost = ~after.has_ended & (after.nodes["score"] <= memory["score"][slots])
        memory["moves"][slots, 1] = self.game.rules.RESIGN
        memory["length"][slots[is_still_lost]] = 2

    def _look_ahead(self, roots: Roots, found: Found) -> Found:
        """Choose among each root's close lines, by searching on from each with the same guesses at the unseen cards."""
        ranks = ranks_in_groups(found.roots)
        best = np.arange(len(ranks)) - ranks
        is_rival = ~found.won[best] & self._is_close(found.values, found.values[best])
        found = found.where((ranks == 0) | is_rival)

        # If no line turns up more than one card, and few are unseen, the guesses can cover every case.
        root = found.roots
        draws = found.nodes["draws"]
        unseen = roots.unseen[root]
        is_exhaustive = (np.bincount(root, draws > 1)[root] == 0) & (unseen <= self.determinizations)
        guesses = np.where(is_exhaustive, unseen, self.determinizations)
        guesses[(draws == 0) | (np.bincount(root)[root] == 1)] = 0
        if not guesses.any():
            return found.best(1)

        search = self._search
        line = np.repeat(np.arange(len(root)), guesses)  # for each guess
        before = roots.take(root[line])
        guess_cards(search.description, before.records, ranks_in_groups(line))
        compact, _ = search.play(before.records, found.lines[line])
        later = search.roots(compact)._replace(
            rows=before.rows,
            scores=before.scores,
            actions=found.nodes["first"][line].astype(np.int64),
            steps=before.steps + found.nodes["steps"][line],
        )
        totals = np.bincount(line, search.search(later, LATER_BEAM).values, len(root))

        # Each line's value becomes a weighted mean of its own and those that the guesses led to.
        trust = np.where(is_exhaustive, 0, TRUST)
        trust[guesses == 0] = 1
        values = (trust * found.values + totals) / (trust + guesses)
        return found._replace(values=values).best(1)

    def _is_close(self, values: np.ndarray, best: np.ndarray) -> np.ndarray:
        """Whether a line is near enough to the best for a look ahead to be worth its time."""
        return np.ones(len(values), np.bool_)

    def _shown_values(self, ends: LineEnds) -> np.ndarray:
        """The values that it reports, in `value_unit`. A subclass may search on others."""
        return self._ask(ends)

    def _ask(self, ends: LineEnds) -> np.ndarray:
        """Call `value`, and check its answer."""
        given = ends
        if self.observation == "default":
            given = ends._replace(observations=self.game_config.reader.widen(ends.observations))
            vars(given).update(vars(ends))
        with valuing(given.observations, ends):
            values = as_array(self.value(given))
        count = len(ends.rows)
        if values.dtype.kind not in "biuf" or values.shape not in ((count,), (count, 1)):
            raise ValueError(
                f"value must give a number for each of {count} afterstates, not {values.dtype} of shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise ValueError("value gave a number that is NaN or infinite")
        return values.ravel().astype(np.float64)


def _cut_out_circles(memory: np.ndarray, slots: np.ndarray) -> None:
    """Shorten the plans that come back to their start or to the position after their first move. No other can recur."""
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
