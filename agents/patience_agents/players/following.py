"""An agent that follows one game, whoever plays it. Hints, figures on the table and reviews all come from here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from patience_agents.players.baselines import GreedyAgent
from patience_agents.players.opinions import Answer, Opinion, asker_for
from patience_agents.players.rollout import RolloutAgent
from patience_agents.players.search import SearchAgent
from patience_gym import Simulator, States
from patience_gym.lowlevel import GameConfig, begin_all

Start = Mapping[str, Any]  # the options of `reset`


@dataclass
class _Stop:
    """A position of the game, and the agent's answer there if it has been asked."""

    games: States
    answer: Answer | None = None


class Follower:
    """It is asked as it would be if it were playing: with its state, and with the environment's loop mask.

    That mask counts only the moves since the last that was not the agent's own. So to follow it always ends the
    game, while a person's own wandering never leaves it with nothing to advise but resigning.
    """

    def __init__(self, agent: Any, config: GameConfig, seed: int = 0) -> None:
        self.config = config
        self.asker = asker_for(agent, config, seed)
        self.agent = agent
        self._seed = seed
        self._deal = 0
        self._simulator = Simulator(config.game, observation="compact", avoid_loops=True, **config.rule_options)
        self._stops: list[_Stop] = []
        self._moves: list[str] = []

    def answer(self, start: Start, moves: Sequence[str]) -> Answer:
        """In the position after these moves."""
        self._begin(start)
        self._go_to(moves)
        # These resign only with no progress in sight, which spares a person the idle moves of a lost game.
        knows_when_to_resign = isinstance(self.asker.agent, SearchAgent | RolloutAgent | GreedyAgent)
        return self._ask("resign" if knows_when_to_resign else None)

    def choose(self, start: Start, moves: Sequence[str]) -> str:
        return self.config.game.moves[self.answer(start, moves).action]

    def opinion(self, start: Start, moves: Sequence[str]) -> Opinion:
        answer = self.answer(start, moves)
        return self.asker.opinions([answer])[0]

    def go_through(self, start: Start, moves: Sequence[str], at_once: int) -> Iterator[list[Opinion]]:
        """Its opinions of the start and of the position after each move, so many at a time."""
        self._begin(start)
        for first in range(0, len(moves) + 1, at_once):
            answers = []
            for count in range(first, min(first + at_once, len(moves) + 1)):
                self._go_to(moves[:count])
                answers.append(self._ask(moves[count] if count < len(moves) else None))
            yield self.asker.opinions(answers)

    def _begin(self, start: Start) -> None:
        games = begin_all(self.config.game, self.config.rule_options, list(start.values()))
        if not self._stops or games.positions != self._stops[0].games.positions:
            self._deal = int(start.get("deal", 0))
            self._forget(games)

    def _forget(self, first: States) -> None:
        self.asker = asker_for(self.agent, self.config, self._seed, self._deal)
        self._stops = [_Stop(first)]
        self._moves = []

    def _go_to(self, moves: Sequence[str]) -> None:
        shared = 0
        while shared < min(len(moves), len(self._moves)) and moves[shared] == self._moves[shared]:
            shared += 1
        if shared < len(self._moves) and not self.asker.can_go_back:
            self._forget(self._stops[0].games)
            shared = 0
        del self._moves[shared:]
        del self._stops[shared + 1 :]
        for move in moves[shared:]:
            self._play(move)

    def _play(self, move: str) -> None:
        stop = self._stops[-1]
        if stop.answer is None and self.asker.remembers:
            self._ask(move)
        action = self.config.game.moves.index(move)
        games = stop.games
        rewards = np.zeros(1, np.float32)
        if games._masks[0, action]:  # an illegal move changes nothing
            games, rewards, _ = self._simulator.step(games, [action])
        if stop.answer is None or stop.answer.action != action:
            games = begin_all(self.config.game, self.config.rule_options, games)
        self.asker.note(action, rewards)
        self._moves.append(move)
        self._stops.append(_Stop(games))

    def _ask(self, also: str | None) -> Answer:
        """That move is offered too, if it is legal. So a game that was played with no loop mask is judged fairly."""
        stop = self._stops[-1]
        is_also = np.array(self.config.game.moves) == also
        masks = (self._simulator.legal(stop.games) | is_also).view(np.int8) & stop.games._masks
        if stop.answer is None or not np.array_equal(stop.answer.masks, masks):
            earlier = next((one.answer for one in reversed(self._stops[:-1]) if one.answer), None)
            stop.answer = self.asker.ask(stop.games, masks, earlier)
        return stop.answer
