"""A game gone through again: what each choice cost, what the cards did, and where two agents disagree."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from patience_agents.loading import resolve_agent
from patience_agents.players.following import Follower
from patience_agents.players.opinions import Opinion
from patience_agents.reports.board import Board
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import begin_all

if TYPE_CHECKING:
    import pandas as pd

ILLEGAL = "an illegal move"
LISTED = 5  # how many disagreements a page lists
SMALLEST_GAP = 0.0005  # A page would show a smaller difference of values as zero.
SMALLEST_DISTANCE = 0.005  # and one of probabilities
POSITIONS_AT_ONCE = 128  # how many have their figures worked out together


class Turn(NamedTuple):
    """One move, by the judge's values. The next position's is `value` - `cost` + `luck` + `revision`.

    Attributes:
        move: The move that was played.
        value: The value of the position before it, which is that of the judge's own move.
        best: The judge's own move, or this one if it is as good.
        cost: How far the move's value is below that of the judge's own.
        luck: The change from the move's value to the next position's, if the move turned up a card.
        revision: That change if it did not. The judge has then changed its mind with nothing new to go on.
    """

    move: str
    value: float
    best: str
    cost: float
    luck: float
    revision: float


class Disagreement(NamedTuple):
    """A position in which two agents would play different moves.

    Attributes:
        moves_before: How many moves of the game came before it.
        choices: The two moves.
        gap: The difference between the judge's values of those moves. Disagreements are in order of this.
        distance: The total variation between the agents' probabilities, which breaks ties in that order.
    """

    moves_before: int
    choices: tuple[str, str]
    gap: float | None
    distance: float | None

    @property
    def matters(self) -> bool:
        """It does not if the judge finds the two moves as good as each other."""
        if self.gap is not None:
            return self.gap > SMALLEST_GAP
        return self.distance is None or self.distance > SMALLEST_DISTANCE


@dataclass(frozen=True, repr=False)
class Review:
    """What agents think of a game, as `review_game` returns it.

    Attributes:
        game: The game under review.
        opinions: For each agent by name, its opinion at each of the game's moments.
        compares: Whether the first two agents are compared. They are not if the second is there only to judge.
    """

    game: RecordedGame
    opinions: Mapping[str, Sequence[Opinion]]
    compares: bool = True

    @cached_property
    def judge(self) -> str | None:
        """The first agent that gives each move a value."""
        return next((name for name, own in self.opinions.items() if own[0].action_values is not None), None)

    @cached_property
    def values(self) -> list[float]:
        """The value of the judge's own move at each moment. It is empty if there is no judge."""
        if self.judge is None:
            return []
        values = [own.get(self._judges_move(index), 0.0) for index, own in enumerate(self._action_values)]
        if self.game.moves and self.game.moments[-1].over:
            # A finished game has no move. It is worth what the last move was, unless that turned up a card.
            final = self.opinions[self.judge][-1].value
            if final is None or not self._turns_up[-1]:
                final = self._action_values[-2].get(self.game.moves[-1], values[-2])
            values[-1] = final
        return values

    @cached_property
    def turns(self) -> list[Turn]:
        """One for each move. It is empty if there is no judge."""
        turns = []
        for index, (before, after) in enumerate(pairwise(self.values)):
            move = self.game.moves[index]
            played = self._action_values[index].get(move, before)  # An illegal move changes nothing.
            cost = max(before - played, 0.0)
            best = self._judges_move(index) if cost else move
            change = after - (before - cost)
            luck = change if self._turns_up[index] else 0.0
            turns.append(Turn(move, before, best, cost, luck, change - luck))
        return turns

    @property
    def worst(self) -> int | None:
        """How many moves came before the choice that cost most, or None if no choice cost anything."""
        costs = [turn.cost for turn in self.turns]
        return costs.index(max(costs)) if any(costs) else None

    @cached_property
    def disagreements(self) -> list[Disagreement]:
        """Where the two agents would play different moves, once for each position, with the largest `gap` first."""
        if not self._compared:
            return []
        found = {}
        for index, (one, other) in enumerate(zip(*map(self.opinions.__getitem__, self._compared), strict=True)):
            if one.choice is None or other.choice is None or one.choice == other.choice:
                continue
            values = self._action_values[index] if self.judge else {}
            gap = None
            if one.choice in values and other.choice in values:
                gap = abs(values[one.choice] - values[other.choice])
            distance = None
            if one.probabilities and other.probabilities:
                differences = (own - other.probabilities.get(move, 0) for move, own in one.probabilities.items())
                distance = sum(map(abs, differences)) / 2
            found[self.game.moments[index].position] = Disagreement(index, (one.choice, other.choice), gap, distance)
        return sorted(found.values(), key=lambda one: (-(one.gap or 0), -(one.distance or 0), one.moves_before))

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each move, numbered from 1, with the fields of a `Turn`."""
        import pandas as pd  # The table starts sooner without it.

        numbers = pd.RangeIndex(1, len(self.turns) + 1, name="number")
        return pd.DataFrame(self.turns, numbers, Turn._fields)

    def __repr__(self) -> str:
        return f"Review({len(self.game.moves)} moves of {self.game.env}, judge={self.judge!r}, worst={self.worst})"

    def as_json(self) -> dict[str, Any]:
        """Return the review for a page, with its moves in words."""
        config = self.game.config
        legal = legal_moves(self.game)

        def labels(index: int, *moves: str) -> list[str]:
            board = Board(config, self.game.moments[index].position)
            is_legal = dict(zip(config.game.moves, legal[index], strict=True))
            return [board.label(board.action(move)) if is_legal[move] else ILLEGAL for move in moves]

        listed = [one for one in self.disagreements if one.matters][:LISTED]
        judged = self.opinions[self.judge][0] if self.judge else None
        return {
            "judge": self.judge,
            "unit": judged and judged.unit,
            "sees_all_cards": judged and judged.sees_all_cards,
            "values": self.values,
            "turns": [
                turn._asdict() | {"labels": labels(index, turn.move, turn.best)}
                for index, turn in enumerate(self.turns)
            ],
            "worst": self.worst,
            "compared": self._compared,
            "disagreements": [one._asdict() | {"labels": labels(one.moves_before, *one.choices)} for one in listed],
        }

    @property
    def _compared(self) -> list[str] | None:
        return list(self.opinions)[:2] if self.compares and len(self.opinions) > 1 else None

    @cached_property
    def _action_values(self) -> list[dict[str, float]]:
        """The judge's value of each legal move, at each moment."""
        return [opinion.action_values or {} for opinion in self.opinions[self.judge or ""]]

    def _judges_move(self, index: int) -> str:
        """Return the judge's choice at a moment or, if that is illegal, the move that it values most."""
        choice = self.opinions[self.judge or ""][index].choice
        values = self._action_values[index]
        return choice if choice in values else max(values, key=values.__getitem__, default="end")

    @cached_property
    def _turns_up(self) -> list[bool]:
        """For each move, whether it left fewer cards unseen."""
        positions = [moment.position for moment in self.game.moments]
        unseen = [len(position.stock) - position.seen + sum(position.down) for position in positions]
        return [after < before for before, after in pairwise(unseen)]


def review_game(game: RecordedGame, agents: Mapping[str, Any], *, played_by: str | None = None) -> Review:
    """Ask agents about every position of a game.

    Args:
        game: The game to review.
        agents: The agents by name, of any kind that `evaluate` takes.
        played_by: The name of the agent that played the game, if it is among them.

    Returns:
        Their opinions, with the cost of each choice by the first agent that gives each move a value.
    """
    if not isinstance(game, RecordedGame) or not isinstance(agents, Mapping) or not agents:
        raise ValueError('review_game takes a RecordedGame, and a dict of agents such as {"planner": "planner"}')
    config = game.config
    opinions = {}
    for name, agent in agents.items():
        follower = Follower(resolve_agent(agent, config), config)
        opinions[name] = list(opinions_along(game, follower, name == played_by, POSITIONS_AT_ONCE))
    return Review(game, opinions)


def opinions_along(game: RecordedGame, follower: Follower, is_its_own: bool, at_once: int) -> Iterator[Opinion]:
    """Yield an agent's opinion at each of a game's moments, working out so many at once.

    In its own game it may have drawn its moves at random, so there its choices are the moves that were played.
    """
    played = iter(game.moves if is_its_own else ())
    for batch in follower.go_through(game.start, game.moves, at_once):
        for opinion in batch:
            yield opinion._replace(choice=next(played, opinion.choice))


def legal_moves(game: RecordedGame) -> np.ndarray:
    """Return the mask of every legal move at each of a game's moments."""
    config = game.config
    return begin_all(config.game, config.rule_options, [moment.position for moment in game.moments])._masks
