"""Playing a game that is dealt by hand, with an agent that learned it with `shortcuts`.

Passes are unlimited, and cards that have been seen stay known. So after one look through the stock the two games are
the same, except that a move from the stock takes some deals first.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from patience_agents.features.counts import count_face_down, count_unseen
from patience_agents.players.agent import Agent, Decision, State, at_most, mean_by_row, read_rows
from patience_agents.players.loop_guard import LoopGuard
from patience_agents.search.beam import ranks_in_groups
from patience_gym import Simulator
from patience_gym.lowlevel import GameConfig
from patience_gym.rules import UNLIMITED

GUESSES = 8  # at the order of the stock, for the figures of a position in which it has not all been seen


def with_shortcuts(config: GameConfig) -> GameConfig:
    """Turn `shortcuts` on, if the game is dealt by hand and a look through its stock costs nothing."""
    options = config.rule_options
    passes = options.get("passes", config.game.definition.passes)
    if options.get("shortcuts", True) or passes != UNLIMITED:
        return config
    return config.with_options(shortcuts=True)


class ByHandAgent(Agent):
    """Deals until it has seen the whole stock. Then it makes another agent's moves, with the deals that each needs."""

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.game, agent.env_options | {"shortcuts": False})
        self.agent = agent
        self.settings = agent.settings
        self.seed = agent.seed
        self.unfinished_at = agent.unfinished_at
        self.value_unit = agent.value_unit
        self.values_the_ending = agent.values_the_ending
        self.is_repeatable = agent.is_repeatable
        self.knows_when_to_resign = agent.knows_when_to_resign
        self._deal = self.game.moves.index("deal")
        fields = [
            ("inner", agent.MEMORY),
            ("is_dealing", np.bool_),
            ("aim", np.int16),  # the move that it is dealing towards
            ("tops", np.uint8, self.rules.PLACES),  # the top cards when it chose that move, but for the waste's
        ]
        if agent.loop_guard:
            self._guard_against_loops()
            fields += [(name, LoopGuard.MEMORY[name]) for name in LoopGuard.MEMORY.names or ()]
        self.MEMORY = np.dtype(fields, align=True)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        return self._choose(compact, masks, state, deterministic).argmax(axis=1)

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        chances = self._choose(compact, masks, state, True)
        return Decision(compact, valued, masks, chances.argmax(axis=1), state[1], chances)

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        return decision.scores

    def values_of(self, decision: Decision) -> np.ndarray:
        rows, known = self._guess_stocks(decision.compact)
        return mean_by_row(rows, self.agent.values(known))

    def action_values_of(self, decision: Decision) -> np.ndarray:
        rows, known = self._guess_stocks(decision.compact)
        values = self.agent.action_values(known)
        best = mean_by_row(rows, np.nanmax(values, axis=1))

        # The other agent has no `deal`, and cannot resign while a card of the stock can be played.
        games = self._simulator.from_observations(known, seed=0)
        lacking, moves = np.nonzero(self._simulator.legal(games) & np.isnan(values))
        if len(moves):
            after, _, _ = self._simulator.step(games[lacking], moves)
            values[lacking, moves] = self.agent.values(self._simulator.observe(after))

        values = mean_by_row(rows, values)
        values[np.arange(len(values)), decision.actions] = best
        return at_most(values, best)

    def _choose(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """Return the chance of each move, and note in the state which move it is dealing towards."""
        memory = state[1]
        slots = np.arange(len(compact))
        may_deal = masks[:, self._deal] != 0
        is_known = ~self._has_unseen_stock(compact)

        # The other agent is offered the moves of the mask, and the distant ones, which dealing would bring in reach.
        _, direct = self.game_config.reader.legal_moves(compact)
        reachable = np.zeros_like(direct)
        _, reachable[is_known] = self.agent.game_config.reader.legal_moves(compact[is_known])
        reachable[:, -1] = 0
        distant = (reachable > direct) & may_deal[:, None]
        offered = (reachable & masks | distant).astype(np.int8)

        # It goes on dealing towards its aim for as long as only the waste has changed.
        tops = compact[:, : self.rules.PLACES].copy()
        tops[:, self.rules.WASTE] = 0
        aims = memory["aim"].astype(np.int64)
        goes_on = memory["is_dealing"] & (memory["tops"] == tops).all(axis=1) & (offered[slots, aims] != 0)
        aims[~goes_on] = self._with_nothing_to_play(masks, is_known)[~goes_on]
        chances = self._certain(aims)
        asked = np.flatnonzero(~goes_on & offered.any(axis=1))
        if len(asked):
            chances[asked] = self._ask(compact[asked], offered[asked], state, asked, deterministic)

        # Every move that needs a deal first adds to the chance of dealing.
        distant_chances = np.where(distant, chances, 0.0)
        chances -= distant_chances
        chances[:, self._deal] += distant_chances.sum(axis=1)
        memory["is_dealing"] = (chances.argmax(axis=1) == self._deal) & distant_chances.any(axis=1)
        memory["aim"] = distant_chances.argmax(axis=1)
        memory["tops"] = tops
        return chances

    def _ask(
        self, compact: np.ndarray, masks: np.ndarray, state: State, slots: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        """Return the other agent's chance of each move in these slots. A move that it has sampled is certain."""
        inner = (state[0][slots], state[1]["inner"][slots])
        if deterministic:
            chances = self.agent.probabilities_of(self.agent.decide(compact, masks, masks, inner))
        else:
            chances = self._certain(self.agent.act(compact, masks, inner, False))
        state[0][slots] = inner[0]
        state[1]["inner"][slots] = inner[1]
        return chances

    def _with_nothing_to_play(self, masks: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        """Look on through the stock. Once it is known, resign, or deal until the mask allows that."""
        moves = np.where(masks[:, self._deal], self._deal, masks.argmax(axis=1))
        resign = self.rules.RESIGN
        if resign >= 0:
            moves[is_known & (masks[:, resign] != 0)] = resign
        return moves

    def _has_unseen_stock(self, compact: np.ndarray) -> np.ndarray:
        return count_unseen(self.game, compact) > count_face_down(self.game, compact)

    def _guess_stocks(self, compact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return observations that show the whole stock, and the row of each. A stock that is known has only one."""
        counts = np.where(self._has_unseen_stock(compact), GUESSES, 1)
        rows = np.repeat(np.arange(len(compact)), counts)
        seeds = ranks_in_groups(rows)  # the same for a position in any batch
        guesses = self._simulator.from_observations(compact[rows], seeds)
        shown = [replace(position, seen=len(position.stock)) for position in guesses.positions]
        known, _ = read_rows(self.game_config, shown)
        return rows, known

    @cached_property
    def _simulator(self) -> Simulator:
        return Simulator(self.game, observation="compact", **self.env_options)
