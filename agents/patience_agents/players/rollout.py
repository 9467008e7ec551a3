"""Search with no training, written on the public calls alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from patience_agents.players.adapter import Adapter, adapt, is_repeatable
from patience_agents.players.agent import Agent, Decision, State, at_most
from patience_agents.players.baselines import GreedyAgent
from patience_gym import Game, Simulator, States
from patience_gym.lowlevel import STEP_LIMIT, GameConfig, Reader, check_count, has_unseen

SAMPLES, MAX_SAMPLES = 32, 1024
GAMES_AT_ONCE = 16_384
CONFIDENCE = 0.99  # with which a move must beat the agent's own


class RolloutAgent(Agent):
    """Guesses the unseen cards `samples` times, and lets `agent` play each legal move out on every guess.

    That may be anything that `evaluate` takes, but for a name. By default it is greedy.
    """

    value_unit = "expected final score"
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
        freedom = max(self.samples - 1, 1)
        self.doubt = stdtrit(freedom, CONFIDENCE) / np.sqrt(freedom)  # of Student's t test
        self.config = GameConfig.of(self.game, self.env_options)
        self.agent = GreedyAgent(self.game, self.env_options) if agent is None else agent
        # Greedy ends its games by itself, and sooner with every legal move, since then it can resign.
        self.simulator = Simulator(self.game, observation="compact", avoid_loops=agent is not None, **self.env_options)
        if isinstance(agent, str):
            raise ValueError(
                f"the agent that plays out must be loaded first, as with load_agent({agent!r:.60}, env_id)"
            )
        if adapt(self.agent, self.config, 1).observation == "open":
            raise ValueError(
                "the agent that plays out would take the guesses for the real cards: it must not see the stock"
            )
        self._guard_against_loops()  # which also holds back `resign`, so that no tie favours it
        self.is_repeatable = is_repeatable(self.agent)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        """The best of several noisy means is mostly luck, so its own move stands unless another is clearly better."""
        actions = self._own_moves(compact, masks)
        choices = np.flatnonzero(np.count_nonzero(masks, axis=1) > 1)
        for slots in self._in_parts(choices, masks):
            sure_gains = self._sure_gains(compact[slots], masks[slots], state[0][slots], actions[slots])
            actions[slots] = _unless_beaten(actions[slots], sure_gains)
        return actions

    def decide(self, compact: np.ndarray, valued: np.ndarray, masks: np.ndarray, state: State) -> Decision:
        """`act`, but with no play-out skipped, so that each move has its mean score."""
        actions = self._own_moves(compact, masks)
        means = np.zeros(masks.shape)
        for slots in self._in_parts(np.arange(len(masks)), valued):
            rows, moves, scores = self.final_scores(compact[slots], valued[slots], state[0][slots])
            means[slots[rows], moves] = scores.mean(axis=1)
            own = actions[slots][rows]
            sure_gains = np.zeros((len(slots), masks.shape[1]))
            sure_gains[rows, moves] = self._lower_bounds(scores - scores[moves == own][rows], own)
            actions[slots] = _unless_beaten(actions[slots], sure_gains * masks[slots])
        return Decision(compact, valued, masks, actions, state[1], means)

    def action_values_of(self, decision: Decision) -> np.ndarray:
        return at_most(decision.scores, self.values_of(decision))

    def values_of(self, decision: Decision) -> np.ndarray:
        return decision.of_choices(decision.scores)

    def final_scores(
        self, observations: np.ndarray, masks: np.ndarray, seeds: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each legal move's row and action, and the score that it ends with on each guess.

        All moves are tried on the same guesses, which change only when a card is turned up. So each departure
        from its move raises the same estimate, and the agent cannot go round in circles.
        """
        rows, moves = np.nonzero(masks)
        games = self._after(observations, seeds, rows, moves)
        return rows, moves, self._play_out(games).reshape(len(rows), len(games) // max(len(rows), 1))

    def _new_seeds(self, slots: int) -> np.ndarray:
        """With no state it always makes the same guesses, so that its figures are those behind its move."""
        return np.zeros(slots, np.uint64)

    def _sure_gains(self, compact: np.ndarray, masks: np.ndarray, seeds: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The lower end of the interval of each move's gain on its `own`, where that is positive.

        No move gains on a guess that its own wins. So those are played out last, and only for moves that could pass.
        """
        (rows, moves), sure_gains = np.nonzero(masks), np.zeros(masks.shape)
        games, is_own = self._after(compact, seeds, rows, moves), moves == own[rows]
        places = np.arange(len(games)).reshape(len(rows), -1)
        to_beat = self._play_out(games[places[is_own].ravel()]).reshape(len(own), -1)[rows]
        is_won = to_beat == getattr(self.game.definition, "perfect_score", None)
        gains, could_pass = np.zeros(places.shape), ~is_own
        for guesses in (~is_won, is_won):
            chosen = guesses & could_pass[:, None]
            gains[chosen] = self._play_out(games[places[chosen]]) - to_beat[chosen]
            sure_gains[rows, moves] = self._lower_bounds(gains, own[rows])
            could_pass = sure_gains[rows, moves] > 0
        return sure_gains

    def _lower_bounds(self, gains: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Of each row's mean gain, or 0. Resigning has no luck in it, so it gets no benefit of the doubt."""
        doubt = np.where(own == self.game.rules.RESIGN, 0, self.doubt)
        return np.maximum(gains.mean(axis=1) - doubt * gains.std(axis=1), 0)

    def _in_parts(self, slots: np.ndarray, masks: np.ndarray) -> list[np.ndarray]:
        parts = np.array_split(slots, np.count_nonzero(masks) * self.samples // GAMES_AT_ONCE + 1)
        return [part for part in parts if len(part)]

    def _after(self, observations: np.ndarray, seeds: np.ndarray, rows: np.ndarray, moves: np.ndarray) -> States:
        """The game after each move, on each guess."""
        samples = self.samples if has_unseen(self.rules, observations) else 1
        guess_seeds = seeds[:, None] + np.arange(samples, dtype=np.uint64)
        guesses = self.simulator.from_observations(observations.repeat(samples, axis=0), guess_seeds.ravel())
        games = guesses[(rows[:, None] * samples + np.arange(samples)).ravel()]
        return self.simulator.step(games, moves.repeat(samples))[0]

    def _own_moves(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        parts = self._parts(len(masks))
        return np.concatenate([self._ask(self._adapter(len(own)), compact[own], masks[own]) for own in parts])

    def _play_out(self, games: States) -> np.ndarray:
        scores = games.scores
        simulator = self.simulator
        for playing in self._parts(len(games)):
            own, adapter = games[playing], self._adapter(len(playing))
            for _ in range(STEP_LIMIT):
                actions = self._ask(adapter, simulator.observe(own), simulator.legal(own).view(np.int8))
                own, rewards, over = simulator.step(own, actions)
                adapter.note(actions, rewards)
                scores[playing] = own.scores
                if over.all():
                    break
                if over.mean() > 0.1 and adapter.can_shrink:
                    own, playing = own[~over], playing[~over]
                    adapter.keep(np.flatnonzero(~over))
        return scores

    def _parts(self, games: int) -> list[np.ndarray]:
        """An agent with wrappers plays only so many at a time."""
        return np.array_split(np.arange(games), -(-games // self._adapter(games).slots)) if games else []

    def _adapter(self, slots: int) -> Adapter:
        adapter = adapt(self.agent, self.config, slots)
        adapter.start(np.arange(adapter.slots), np.zeros(adapter.slots, np.uint64))
        return adapter

    def _ask(self, adapter: Adapter, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = compact if adapter.observation == "compact" else Reader(self.game, self.env_options).widen(compact)
        return np.array(adapter.choose(seen, masks), np.int64)


def _unless_beaten(own: np.ndarray, sure_gains: np.ndarray) -> np.ndarray:
    return np.where(sure_gains.max(axis=1) > 0, sure_gains.argmax(axis=1), own)
