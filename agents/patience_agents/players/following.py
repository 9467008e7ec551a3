"""An agent that follows one game, whoever plays it. Hints, the practice table's figures and reviews come from here."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from patience_agents.players.adapter import PredictAdapter, adapt, is_ours
from patience_agents.players.agent import Agent
from patience_agents.players.loop_guard import LoopGuard
from patience_agents.players.opinions import Answer, Opinion, opinions_of
from patience_agents.players.player import as_player
from patience_gym import Simulator, States
from patience_gym.lowlevel import GameConfig, begin_all, check_moves

Start = Mapping[str, Any]  # the options of `reset`


@dataclass
class _Stop:
    """A position of the game, and the agent's answer there if it has been asked."""

    games: States
    answer: Answer | None = None


class Follower:
    """Asks an agent about a game as it would be asked in play: with its state, and with the environment's loop mask.

    That mask counts only the moves since the last one that was not the agent's own. So following its advice always ends
    the game, while a person's own idle moves never leave it with nothing to advise but resigning.

    Each method takes a start and all the moves since. The agent is asked only about positions that are new to it.
    """

    def __init__(self, agent: Any, config: GameConfig, seed: int = 0) -> None:
        self.agent = agent
        self.player = as_player(agent)
        self.config = config
        self._seed = seed
        self._deal = 0
        self._simulator = Simulator(config.game, avoid_loops=True, **config.rule_options)
        # Our agents give a move and its figures in one computation.
        self._decides = is_ours(self.player.agent) and self.player.deterministic is not False
        self._forget([])
        self.sees_all_cards = self._adapter.observation == "open"

    def answer(self, start: Start, moves: Sequence[str]) -> Answer:
        """The agent's answer in the position after these moves."""
        self._begin(start)
        self._go_to(moves)
        # To be offered `resign` at once spares a person the idle moves of a lost game.
        agent = self.player.agent
        return self._ask("resign" if isinstance(agent, Agent) and agent.knows_when_to_resign else None)

    def choose(self, start: Start, moves: Sequence[str]) -> str:
        """The name of its move there."""
        return self.config.game.moves[self.answer(start, moves).action]

    def opinion(self, start: Start, moves: Sequence[str]) -> Opinion:
        """Its move and its figures there."""
        return self._opinions([self.answer(start, moves)])[0]

    def go_through(self, start: Start, moves: Sequence[str], at_once: int) -> Iterator[list[Opinion]]:
        """Yield its opinions of the start and of the position after each move, so many at a time.

        The move that was played is always offered, so that a game which was played with no loop mask is judged fairly.
        """
        self._begin(start)
        answers = []
        for count, played in enumerate([*moves, None]):
            self._go_to(moves[:count])
            answers.append(self._ask(played))
            if len(answers) == at_once or played is None:
                yield self._opinions(answers)
                answers = []

    def _opinions(self, answers: list[Answer]) -> list[Opinion]:
        return opinions_of(self.player.agent, answers, self.config.game.moves, self.sees_all_cards)

    def _begin(self, start: Start) -> None:
        games = begin_all(self.config.game, self.config.rule_options, list(start.values()))
        if not self._stops or games.positions != self._stops[0].games.positions:
            self._deal = int(start.get("deal", 0))
            self._forget([_Stop(games)])

    def _forget(self, stops: list[_Stop]) -> None:
        """Start the agent afresh. Its random numbers follow from the seed and the deal, as they do in `evaluate`."""
        self._adapter = adapt(self.player, self.config.with_options(on_illegal="raise"), 1, self._seed)
        self._adapter.start(np.arange(1), np.array([self._deal], np.uint64))
        self._stops = stops
        self._moves: list[str] = []

    def _go_to(self, moves: Sequence[str]) -> None:
        shared = 0
        while shared < min(len(moves), len(self._moves)) and moves[shared] == self._moves[shared]:
            shared += 1
        # Each answer of our agents holds their state. The memory of a user's can go back only by starting again.
        if shared < len(self._moves) and self._remembers and not self._decides:
            self._forget([_Stop(self._stops[0].games)])
            shared = 0
        del self._moves[shared:]
        del self._stops[shared + 1 :]
        for move in moves[shared:]:
            self._play(move)

    @property
    def _remembers(self) -> bool:
        """Whether the agent must be asked about every position on the way."""
        agent = self.player.agent
        if self._decides:
            return agent.MEMORY not in (Agent.MEMORY, LoopGuard.MEMORY)
        return self._adapter.remembers

    def _play(self, move: str) -> None:
        stop = self._stops[-1]
        if stop.answer is None and self._remembers:
            self._ask(move)
        action = self.config.game.moves.index(move)
        games = stop.games
        rewards = np.zeros(1, np.float32)
        if games._masks[0, action]:  # an illegal move changes nothing
            games, rewards, _ = self._simulator.step(games, [action])
        if stop.answer is None or stop.answer.action != action:  # then the loop mask starts afresh
            games = begin_all(self.config.game, self.config.rule_options, games)
        self._adapter.note([action], rewards)
        self._moves.append(move)
        self._stops.append(_Stop(games))

    def _ask(self, also: str | None) -> Answer:
        """Ask about the last position. The move `also` is offered beside those of the loop mask, if it is legal."""
        stop = self._stops[-1]
        is_also = np.array(self.config.game.moves) == also
        masks = (self._simulator.legal(stop.games) | is_also).view(np.int8) & stop.games._masks
        if stop.answer is None or not np.array_equal(stop.answer.masks, masks):
            ask = self._ask_ours if self._decides else self._ask_adapter
            stop.answer = ask(stop.games, masks)
        return stop.answer

    def _ask_ours(self, games: States, masks: np.ndarray) -> Answer:
        earlier_states = [stop.answer.state for stop in self._stops[:-1] if stop.answer]
        state = deepcopy(earlier_states[-1] if earlier_states else self._adapter.state)
        decision = self.player.agent.decide(self._observe(games, "compact"), games._masks, masks, state)
        return Answer(int(decision.actions[0]), games._masks, masks, state, decision)

    def _ask_adapter(self, games: States, masks: np.ndarray) -> Answer:
        adapter = self._adapter
        seen = adapter.prepare(self._observe(games, adapter.observation), masks)
        # The figures are asked for later, so they need copies of anything that the agent may change in place.
        shown = deepcopy(seen) if isinstance(adapter, PredictAdapter) else self._observe(games, "default")
        state = deepcopy(adapter.state) if isinstance(self.player.agent, Agent) else adapter.state
        action = masks.shape[1] - 1
        if not masks[0, action]:
            chosen = adapter.advise(seen, masks.copy())
            action = int(check_moves(np.ravel(chosen), 1, masks.shape[1])[0])
        return Answer(action, games._masks, masks, state, shown)

    def _observe(self, games: States, kind: str) -> np.ndarray:
        return self.config.reader.observe(games._records, kind)
