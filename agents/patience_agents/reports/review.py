"""A game gone through again: what each choice cost, what the cards did, and where two agents disagree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from patience_agents.loading import resolve_agent
from patience_agents.players.following import Follower
from patience_agents.players.opinions import Opinion
from patience_agents.reports.board import Board
from patience_agents.storage.recording import RecordedGame
from patience_gym import Simulator
from patience_gym.lowlevel import GameConfig, begin_all

LISTED = 5  # disagreements on a page
POSITIONS_AT_ONCE = 128  # whose figures are worked out together


class Turn(NamedTuple):
    """One move, by the judge's values. The next position's is `value` - `cost` + `luck` + `revision`."""

    move: str
    value: float  # of the position before it, which is that of the judge's own move
    best: str  # the judge's own move, or this one if it is as good
    cost: float  # how far the move's value is below that of the judge's own
    luck: float  # from the move's value to the next position's, if it turned up a card
    revision: float  # the rest, where the judge has changed its mind with nothing new to go on


class Disagreement(NamedTuple):
    moves_before: int
    choices: tuple[str, str]
    gap: float | None  # between the judge's values of those two moves
    distance: float | None  # the total variation between the agents' probabilities


@dataclass(frozen=True, repr=False)
class Review:
    """`opinions` has what each agent thinks of each of the game's moments. The first two agents are compared."""

    game: RecordedGame
    opinions: Mapping[str, Sequence[Opinion]]
    compares: bool = True  # unless the second is there only to judge

    @cached_property
    def judge(self) -> str | None:
        """The first agent that gives each move a value."""
        return next((name for name, own in self.opinions.items() if own[0].action_values is not None), None)

    @cached_property
    def values(self) -> list[float]:
        """Of the judge's own move at each moment. A finished game has none, and not every agent can value one."""
        if self.judge is None:
            return []
        own = self.opinions[self.judge]
        values = [(one.action_values or {}).get(_own_move(one), 0.0) for one in own]
        if self.game.moves and self.game.moments[-1].over:
            last = (own[-2].action_values or {}).get(self.game.moves[-1], values[-2])
            values[-1] = own[-1].value if self._turns_up[-1] and own[-1].value is not None else last
        return values

    @cached_property
    def turns(self) -> list[Turn]:
        """Empty if there is no judge."""
        return list(self._turns(self.opinions[self.judge])) if self.judge else []

    @property
    def worst(self) -> int | None:
        """How many moves came before the choice that cost most."""
        costs = [turn.cost for turn in self.turns]
        return costs.index(max(costs)) if any(costs) else None

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        """Where the two would play different moves, once for each position, with the widest gap first."""
        if len(self.opinions) < 2 or not self.compares:
            return []
        found, (first, second, *_) = {}, self.opinions.values()
        for index, (one, other) in enumerate(zip(first, second, strict=True)):
            if one.choice is None or other.choice is None or one.choice == other.choice:
                continue
            values = (self.opinions[self.judge][index].action_values if self.judge else None) or {}
            gap = abs(values[one.choice] - values[other.choice]) if {one.choice, other.choice} <= {*values} else None
            distance = None
            if one.probabilities and other.probabilities:
                distance = (
                    sum(abs(own - other.probabilities.get(move, 0)) for move, own in one.probabilities.items()) / 2
                )
            found[self.game.moments[index].position] = Disagreement(index, (one.choice, other.choice), gap, distance)
        return sorted(found.values(), key=lambda one: (-(one.gap or 0), -(one.distance or 0), one.moves_before))

    def to_frame(self) -> pd.DataFrame:
        """A row for each move, numbered from 1."""
        numbers = pd.RangeIndex(1, len(self.turns) + 1, name="number")
        return pd.DataFrame(self.turns, numbers, Turn._fields)

    def __repr__(self) -> str:
        return f"Review({len(self.game.moves)} moves of {self.game.env}, judge={self.judge!r}, worst={self.worst})"

    def as_json(self) -> dict[str, Any]:
        config = GameConfig.of(self.game.env, self.game.env_options)
        actions = dict(zip(config.game.moves, config.game.actions, strict=True))

        def label(index: int, move: str) -> str:
            legal = self._legal[index, config.game.moves.index(move)]
            board = Board(config, self.game.moments[index].position)
            return board.label(actions[move]) if legal else f"{move}, which is illegal"

        judged = self.opinions[self.judge][0] if self.judge else None
        return {
            "judge": self.judge,
            "unit": judged and judged.unit,
            "sees_all_cards": judged and judged.sees_all_cards,
            "values": self.values,
            "turns": [
                turn._asdict() | {"label": label(index, turn.move), "best_label": label(index, turn.best)}
                for index, turn in enumerate(self.turns)
            ],
            "worst": self.worst,
            "compared": list(self.opinions)[:2] if self.compares and len(self.opinions) > 1 else None,
            "disagreements": [
                one._asdict() | {"labels": [label(one.moves_before, move) for move in one.choices]}
                for one in self.disagreements[:LISTED]
            ],
        }

    def _turns(self, opinions: Sequence[Opinion]) -> Iterator[Turn]:
        for index, (move, opinion) in enumerate(zip(self.game.moves, opinions, strict=False)):
            before, after = self.values[index : index + 2]
            played = (opinion.action_values or {}).get(move, before)  # an illegal move changes nothing
            cost = max(before - played, 0.0)
            best = _own_move(opinion) if cost else move
            luck = after - (before - cost) if self._turns_up[index] else 0.0
            yield Turn(move, before, best, cost, luck, after - before + cost - luck)

    @cached_property
    def _legal(self) -> np.ndarray:
        return legal_moves(self.game)

    @cached_property
    def _turns_up(self) -> np.ndarray:
        """For each move, whether it turned up a card."""
        simulator = Simulator(self.game.env, **{**self.game.env_options, "observation": "compact"})
        states = begin_all(simulator.game, simulator.rule_options, [one.position for one in self.game.moments[:-1]])
        played = np.array(self.game.moves)[:, None] == np.array(simulator.action_names)
        after = simulator.afterstates(simulator.observe(states), played)
        return np.bincount(after.rows, after.draws, len(played)) > 0


def legal_moves(game: RecordedGame) -> np.ndarray:
    """The mask of each of its moments."""
    config = GameConfig.of(game.env, game.env_options)
    return begin_all(config.game, config.rule_options, [moment.position for moment in game.moments])._masks != 0


def as_played(game: RecordedGame, opinions: Sequence[Opinion]) -> list[Opinion]:
    """An agent's opinions of its own game, in which it may have drawn its moves at random."""
    *before_moves, last = opinions
    return [*(opinion._replace(choice=move) for opinion, move in zip(before_moves, game.moves, strict=True)), last]


def _own_move(opinion: Opinion) -> str:
    """Its choice or, if that is illegal, the move that it values most."""
    values = opinion.action_values or {}
    return opinion.choice if opinion.choice in values else max(values, key=values.__getitem__, default="end")


def review_game(game: RecordedGame, agents: Mapping[str, Any], *, played_by: str | None = None) -> Review:
    """Ask each named agent, of any kind that `evaluate` takes, about every position of a game."""
    if not isinstance(game, RecordedGame) or not isinstance(agents, Mapping) or not agents:
        raise ValueError('review_game takes a RecordedGame, and a dict of agents such as {"planner": "planner"}')
    config = GameConfig.of(game.env, game.env_options).only()
    opinions = {}
    for name, agent in agents.items():
        follower = Follower(resolve_agent(agent, config), config)
        own = list(chain.from_iterable(follower.go_through(game.start, game.moves, POSITIONS_AT_ONCE)))
        opinions[name] = as_played(game, own) if name == played_by else own
    return Review(game, opinions)
