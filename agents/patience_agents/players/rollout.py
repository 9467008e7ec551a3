"""`RolloutAgent`: search with no training, which plays each move out on guesses at the unseen cards."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from patience_agents.players.adapter import MAX_WRAPPED, adapt, is_repeatable
from patience_agents.players.agent import Agent, Decision, State, at_most
from patience_agents.players.arena import play_deals
from patience_agents.players.baselines import GreedyAgent
from patience_gym import Game, Simulator, States
from patience_gym.lowlevel import check_count, has_unseen

SAMPLES = 32
MAX_SAMPLES = 1024
GAMES_AT_ONCE = 16_384
CONFIDENCE = 0.99  # with which a move must beat the agent's own


class RolloutAgent(Agent):
    """Guesses the unseen cards, and lets another agent play each legal move out on every guess.

    The best of several noisy means is mostly luck, so that agent's own move stands unless another is clearly better.
    The guesses follow from the `state`, and without one they are always the same.

    Args:
        env_id: The game.
        env_options: Its options, as for `gym.make`.
        samples: The number of guesses, up to 1,024.
        agent: The one that plays out, under `avoid_loops`. It may be anything that `evaluate` takes, except a name or
            an agent that sees the unseen cards. By default, greedy.
    """

    value_unit = "expected final score"
    values_the_ending = True
    knows_when_to_resign = True
    probabilities_of = Agent._sure_choices

    def __init__(
        self,
        env_id: str | Game,
        env_options: Mapping[str, Any] | None = None,
        samples: int = SAMPLES,
        agent: Any = None,
    ) -> None:
        super().__init__(env_id, env_options)
        self.samples = check_count("samples", samples, most=MAX_SAMPLES)
        self.settings = {"samples": self.samples}
        degrees_of_freedom = max(self.samples - 1, 1)
        student_t = scipy.special.stdtrit(degrees_of_freedom, CONFIDENCE)
        self.doubt = student_t / np.sqrt(degrees_of_freedom)  # the lead that a move needs, in standard deviations
        self.simulator = Simulator(self.game, **self.env_options)
        self.agent = GreedyAgent(self.game, self.env_options) if agent is None else agent
        # Greedy ends its games by itself, and sooner without the loop mask, since then it can resign.
        self.play_out_config = self.game_config.with_options(avoid_loops=agent is not None)
        if isinstance(agent, str):
            raise ValueError(
                f"the agent that plays out must be loaded first, as with load_agent({agent!r:.60}, env_id)"
            )
        if adapt(self.agent, self.play_out_config, 1).observation == "open":
            raise ValueError(
                "the agent that plays out would take the guesses for the real cards: it must not see the stock"
            )
        self._guard_against_loops()  # This also holds back `resign`, so that no tie favours it.
        self.is_repeatable = is_repeatable(self.agent)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        has_a_choice = np.count_nonzero(masks, axis=1) > 1
        tried = np.where(has_a_choice[:, None], masks, 0)
        return self._weigh(compact, tried, masks, state, needs_means=False).actions

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        return self._weigh(compact, valued, masks, state, needs_means=True)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        return at_most(decision.scores, self.values_of(decision))

    def values_of(self, decision: Decision) -> np.ndarray:
        return decision.of_choices(decision.scores)

    def _new_seeds(self, slots: int) -> np.ndarray:
        """With no state it always makes the same guesses, so that its figures are those behind its move."""
        return np.zeros(slots, np.uint64)

    def _weigh(
        self, compact: np.ndarray, tried: np.ndarray, masks: np.ndarray, state: State, needs_means: bool
    ) -> Decision:
        """Play out the `tried` moves, and choose among those of `masks`. The scores are the mean final scores."""
        actions = self._own_moves(compact, masks)
        means = np.zeros(masks.shape)
        sure_gains = np.zeros(masks.shape)
        parts = np.count_nonzero(tried) * self.samples // GAMES_AT_ONCE + 1
        for slots in filter(len, np.array_split(np.flatnonzero(tried.any(axis=1)), parts)):
            rows, moves = np.nonzero(tried[slots])
            games = self._after(compact[slots], state[0][slots], rows, moves)
            own = actions[slots][rows]
            each_move = slots[rows], moves
            means[each_move], sure_gains[each_move] = self._compare(games, rows, moves, own, needs_means)
        sure_gains[masks == 0] = 0
        actions = np.where(sure_gains.any(axis=1), sure_gains.argmax(axis=1), actions)
        return Decision(compact, tried, masks, actions, state[1], means)

    def _after(self, compact: np.ndarray, seeds: np.ndarray, rows: np.ndarray, moves: np.ndarray) -> States:
        """The game after each move of each row, on each guess.

        All moves are tried on the same guesses, which change only when a card is turned up. So each departure from the
        agent's own move raises the same estimate, and play cannot go round in circles.
        """
        samples = self.samples if has_unseen(self.rules, compact) else 1
        guess_seeds = seeds[:, None] + np.arange(samples, dtype=np.uint64)
        guesses = self.simulator.from_observations(compact.repeat(samples, axis=0), guess_seeds.ravel())
        games = guesses[(rows[:, None] * samples + np.arange(samples)).ravel()]
        return self.simulator.step(games, moves.repeat(samples))[0]

    def _compare(
        self, games: States, rows: np.ndarray, moves: np.ndarray, own: np.ndarray, needs_means: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each move's mean score, and the lower end of the interval of its gain on the `own` move, or 0.

        No move can gain on a guess that the own move wins. So unless it `needs_means`, it plays those guesses out last,
        and only for the moves that could still pass.
        """
        indices = np.arange(len(games)).reshape(len(moves), -1)
        is_own = moves == own
        to_beat = self._play_out(games, indices[is_own])[rows]
        is_won = to_beat == getattr(self.game.definition, "perfect_score", None)
        doubt = np.where(own == self.game.rules.RESIGN, 0, self.doubt)  # resigning gets no benefit of the doubt

        gains = np.zeros(indices.shape)
        could_pass = ~is_own
        for guesses in (~is_won, is_won):
            played = guesses & could_pass[:, None]
            gains[played] = self._play_out(games, indices[played]) - to_beat[played]
            sure_gains = np.maximum(gains.mean(axis=1) - doubt * gains.std(axis=1), 0)
            if not needs_means:
                could_pass = sure_gains > 0
        return (to_beat + gains).mean(axis=1), sure_gains

    def _play_out(self, games: States, indices: np.ndarray) -> np.ndarray:
        """The final scores of the games with these indices, in the same shape."""
        if not indices.size:
            return indices
        chosen = indices.ravel().astype(np.uint64)
        played = play_deals(self.agent, self.play_out_config, chosen, starts=games, are_guesses=True)
        return played["score"].astype(np.int64).reshape(indices.shape)

    def _own_moves(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """What the agent that plays out would do in each position."""
        actions = np.empty(len(compact), np.int64)
        for first in range(0, len(compact), MAX_WRAPPED):
            part = slice(first, first + MAX_WRAPPED)
            seen = compact[part]
            adapter = adapt(self.agent, self.play_out_config, len(seen))
            adapter.start(np.arange(len(seen)), np.zeros(len(seen), np.uint64))
            if adapter.observation != "compact":
                seen = self.play_out_config.reader.widen(seen)
            actions[part] = adapter.choose(seen, masks[part])
        actions[masks[:, -1] != 0] = self.game.rules.END
        if not masks[np.arange(len(masks)), actions].all():
            raise ValueError("the agent that plays out chose a move that its mask leaves out")
        return actions
