"""Search with no training, written on the public calls alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from patience_agents.players.agent import Agent, State
from patience_agents.players.baselines import GreedyAgent
from patience_gym import Game, Simulator, States
from patience_gym.engine.observation import has_unseen
from patience_gym.game import STEP_LIMIT
from patience_gym.options import check_count

SAMPLES, MAX_SAMPLES = 32, 1024
GAMES_AT_ONCE = 16_384
CONFIDENCE = 0.99  # with which a move must beat greedy's


class RolloutAgent(Agent):
    """Guesses the unseen cards `samples` times, and lets greedy play each legal move out on every guess."""

    def __init__(
        self, env_id: str | Game, env_options: Mapping[str, Any] | None = None, samples: int = SAMPLES
    ) -> None:
        super().__init__(env_id, env_options)
        self.samples = check_count("samples", samples, most=MAX_SAMPLES)
        self.settings = {"samples": self.samples}
        freedom = max(self.samples - 1, 1)
        self.doubt = stdtrit(freedom, CONFIDENCE) / np.sqrt(freedom)  # of Student's t test
        self.simulator = Simulator(self.game, observation="compact", **self.env_options)
        self.greedy = GreedyAgent(self.game, self.env_options)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """The best of several noisy means is mostly luck, so greedy's move stands unless another is clearly better."""
        actions, _ = self.greedy.predict(compact, action_masks=masks)
        choices = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        for slots in np.array_split(choices, np.count_nonzero(masks) * self.samples // GAMES_AT_ONCE + 1):
            rows, moves, scores = self.final_scores(compact[slots], masks[slots], state[0][slots])
            gains = scores - scores[moves == actions[slots][rows]][rows]
            sure_gains = np.zeros(masks[slots].shape)
            sure_gains[rows, moves] = gains.mean(axis=1) - self.doubt * gains.std(axis=1)
            actions[slots] = np.where(sure_gains.max(axis=1) > 0, sure_gains.argmax(axis=1), actions[slots])
        return actions

    def final_scores(
        self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each legal move's row and action, and the score that it ends with on each guess.

        All moves are tried on the same guesses, which change only when a card is turned up. So each departure
        from greedy raises the same estimate, and the agent cannot go round in circles.
        """
        rows, moves = np.nonzero(masks)
        samples = self.samples if has_unseen(self.rules, observations) else 1
        guess_seeds = seeds[:, None] + np.arange(samples, dtype=np.uint64)
        guesses = self.simulator.from_observations(observations.repeat(samples, axis=0), guess_seeds.ravel())
        games = guesses[(rows[:, None] * samples + np.arange(samples)).ravel()]
        games, _, _ = self.simulator.step(games, moves.repeat(samples))
        return rows, moves, self._play_greedily(games).reshape(-1, samples)

    def _play_greedily(self, games: States) -> np.ndarray:
        scores, playing, state = games.scores, np.arange(len(games)), None
        for _ in range(STEP_LIMIT):
            actions, state = self.greedy.predict(self.simulator.observe(games), state)
            games, _, over = self.simulator.step(games, actions)
            scores[playing] = games.scores
            if over.all():
                break
            if over.mean() > 0.1:
                games, playing, state = games[~over], playing[~over], (state[0][~over], state[1][~over])
        return scores
