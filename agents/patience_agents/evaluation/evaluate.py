"""`evaluate`: one agent on numbered deals."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from patience_agents.evaluation.statistics import mean, proportion
from patience_agents.evaluation.tables import text_table
from patience_agents.loading import resolve_agent
from patience_agents.players.adapter import adapt
from patience_agents.players.agent import Agent
from patience_agents.players.arena import Line, new_line, play_deals, timed
from patience_agents.players.player import Player
from patience_agents.runtime.progress import progress_bar
from patience_agents.storage.files import FORMAT
from patience_gym import Position, States
from patience_gym.lowlevel import GameConfig, begin_all, check_count, check_deals, list_starts

Deals = int | Iterable[int]
DEALS = 1000
MAX_DEALS = 10**8  # their records then take 1.5 GB


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """How one agent did. `games` has a record for each deal, and `row()` has the figures with intervals."""

    env: str
    env_options: dict[str, Any]
    agent: str
    games: np.ndarray
    seed: int | None = None  # that the agent was trained with
    evaluation_seed: int = 0
    player: Any = None  # the agent itself, for replays
    moves: list[Line] | None = field(default=None)  # of agents that might not repeat them
    deterministic: bool = True
    avoid_loops: bool = True
    open_handed: bool = False  # it was shown the order of the stock
    starts: Sequence[Any] | None = None  # if not all are numbered deals; `deal` is then an index of these
    algorithm: str | None = None  # its name without the settings that a sweep adds
    choices: Mapping[str, Any] = field(default_factory=dict)  # those settings
    played_as: GameConfig | None = None  # the game, with every option that it was played with
    cpu_seconds: float | None = None  # for all the games

    @classmethod
    def of(cls, config: GameConfig, name: str, player: Any, games: np.ndarray, **more: Any) -> "Evaluation":
        """Without a player, it is the solver's."""
        is_open = player is not None and adapt(player, config, 1).observation == "open"
        manner = {"seed": trained(player, "seed"), "avoid_loops": config.avoid_loops, "open_handed": is_open}
        return cls(config.game.id, config.rule_options, name, games, player=player, played_as=config, **manner | more)

    @cached_property
    def config(self) -> GameConfig:
        return self.played_as or GameConfig.of(self.env, {**self.env_options, "avoid_loops": self.avoid_loops})

    @property
    def score_range(self) -> tuple[int, int]:
        """The lowest and the highest score that a deal can end with."""
        return 0, max(self.config.behaviour.highest_score, int(self.games["score"].max()))

    def start_of(self, deal: int) -> dict[str, Any]:
        """The options with which `reset` begins one of its games."""
        start = int(deal) if self.starts is None else self.starts[deal]
        return {"deal" if isinstance(start, int) else "position" if isinstance(start, Position) else "deck": start}

    @property
    def deals(self) -> int:
        return len(self.games)

    @property
    def wins(self) -> int:
        return int(self.games["won"].sum())

    @property
    def win_rate(self) -> float:
        return self.wins / self.deals

    @property
    def mean_score(self) -> float:
        return float(self.games["score"].mean())

    @property
    def truncated(self) -> int:
        """Games cut off by the step limit, which count as lost."""
        return int(self.games["truncated"].sum())

    @property
    def illegal_moves(self) -> int:
        return int(self.games["illegal"].sum())

    @property
    def sees_all_cards(self) -> bool:
        return self.is_bound or self.open_handed

    @property
    def is_bound(self) -> bool:
        """Whether this is the solver's bound, whose records also hold a ceiling on each score."""
        return "ceiling" in (self.games.dtype.names or ())

    @property
    def at_best(self) -> tuple[np.ndarray, np.ndarray]:
        """Each deal's win and score, with all that the solver left open going its way."""
        if self.is_bound:
            return self.games["won"] | self.games["unknown"], self.games["ceiling"]
        return self.games["won"], self.games["score"]

    def row(self) -> dict[str, Any]:
        possible = self.score_range
        wins, score = proportion(self.wins, self.deals), mean(self.games["score"]).within(*possible)
        row = {"format": FORMAT, "env": self.env, "env_options": self.env_options, "agent": self.agent}
        row |= {"seed": self.seed, "evaluation_seed": self.evaluation_seed, "deals": self.deals, "wins": self.wins}
        row |= dict(zip(("win_rate", "ci_low", "ci_high"), wins, strict=True))
        row |= dict(zip(("mean_score", "score_ci_low", "score_ci_high"), score, strict=True))
        row |= {"truncated": self.truncated, "illegal_moves": self.illegal_moves, "sees_all_cards": self.sees_all_cards}
        row |= {
            "algorithm": self.algorithm or self.agent,
            "settings": {**(trained(self.player, "settings") or {}), **self.choices},
        }
        row["avoid_loops"] = self.avoid_loops
        if self.is_bound:  # what the budget left open counts against the low end and for the high end
            unknown = int(self.games["unknown"].sum())
            row |= {"unknown": unknown, "unproven": int((self.games["score"] < self.games["ceiling"]).sum())}
            row["ci_high"] = proportion(self.wins + unknown, self.deals).high
            row["score_ci_high"] = mean(self.games["ceiling"]).within(*possible).high
        return row

    @property
    def cost(self) -> dict[str, float]:
        """It is no part of `row()`, which is the same on every run."""
        return {} if self.cpu_seconds is None else {"cpu_seconds_per_game": self.cpu_seconds / self.deals}

    def __repr__(self) -> str:
        return text_table([self.row() | self.cost])


def evaluate(
    agent: Any,
    env_id: str | GameConfig,
    deals: Deals | None = None,
    env_options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    deterministic: bool = True,
    batch_size: int = 4096,
    progress: bool = False,
    name: str | None = None,
    keep_moves: bool = False,
    starts: Any = None,
) -> Evaluation:
    """Play each deal exactly once: 0, 1, ... for a count, by default 1,000, or else the deal numbers given.

    `agent` is anything that `load_agent` takes or returns, a Stable-Baselines3 model, a function from one
    observation and mask to an action, or one from a `View` to a move's name. `starts` takes the place of `deals`:
    a list of deals, decks, positions or states.
    """
    config, chosen = read_starts(GameConfig.of(env_id, env_options), deals, starts)
    batch_size, seed = check_count("batch_size", batch_size), check_count("seed", seed, 0)
    name, agent = _name_of(agent) if name is None else name, resolve_agent(agent, config)
    moves = [new_line(config) for _ in chosen.numbers] if keep_moves else None
    manner: dict[str, Any] = {"deterministic": deterministic, "moves": moves}
    with progress_bar(name, len(chosen.numbers), " deals", progress) as bar:
        watching: dict[str, Any] = {"batch_size": batch_size, "on_finish": bar.update}
        play = partial(play_deals, agent, config, chosen.numbers, seed=seed, starts=chosen.begin(config))
        games, manner["cpu_seconds"] = timed(partial(play, **manner, **watching))
    result = Evaluation.of(config, name, agent, games, evaluation_seed=seed, starts=chosen.starts, **manner)
    warn_of_bad_play(result)
    return result


def warn_of_bad_play(result: Evaluation, stacklevel: int = 3) -> None:
    # An illegal move uses up a step, so the warning below explains those games.
    cut_off = np.count_nonzero(result.games["truncated"] & (result.games["illegal"] == 0))
    if cut_off > result.deals / 100:
        if result.avoid_loops:
            cause = "If it plays moves that its mask leaves out, it can still go round in circles"
        else:
            cause = "With avoid_loops=False, nothing stops it from going round in circles"
        message = f"{result.agent} was cut off in {cut_off:,} of {result.deals:,} games, which count as lost. {cause}"
        warnings.warn(message, stacklevel=stacklevel)
    if result.illegal_moves:
        spoiled = np.count_nonzero(result.games["illegal"])
        message = (
            f"{result.agent} tried {result.illegal_moves:,} illegal moves in {spoiled:,} of {result.deals:,} games"
        )
        warnings.warn(f"{message}; each changed nothing and counted toward the step limit", stacklevel=stacklevel)


def trained(agent: Any, fact: str) -> Any:
    """What an agent, or the one in a `Player`, knows of its training: its seed, settings, curve or validation."""
    inner = agent.agent if isinstance(agent, Player) else agent
    if isinstance(agent, Player) and getattr(agent, fact, None) not in (None, ()):
        return getattr(agent, fact)
    found = getattr(inner, fact, None)
    if fact == "seed":
        return int(found) if isinstance(found, int | np.integer) else None
    return found if isinstance(inner, Agent) else None


def _name_of(agent: Any) -> str:
    agent = agent.agent if isinstance(agent, Player) else agent
    return str(agent) if isinstance(agent, str | os.PathLike) else getattr(agent, "__name__", type(agent).__name__)


class ChosenDeals(NamedTuple):
    numbers: np.ndarray
    starts: Sequence[Any] | None = None  # if they are more than deals; the numbers then index these

    def begin(self, config: GameConfig) -> States | None:
        return begin_all(config.game, config.rule_options, self.starts) if self.starts else None


def read_starts(
    config: GameConfig, deals: Deals | None, starts: Any, usual: int = DEALS, first: int = 0
) -> tuple[GameConfig, ChosenDeals]:
    """The game without the option `starts`, and the deals that it is to be played on. A count begins at `first`."""
    given = [one for one in (starts, config.given.get("starts")) if one is not None]
    config = config.only(*config.given.keys() - {"starts"})
    if not given:
        return config, ChosenDeals(read_deals(usual if deals is None else deals, first))
    if len(given) > 1 or deals is not None:
        raise ValueError("give only one of deals, starts and the option `starts`")
    listed = list_starts(config.game, config.rule_options, given[0])
    if len(set(listed)) < len(listed):
        warnings.warn("some starts repeat an earlier one, so the intervals are too narrow", stacklevel=3)
    elif all(isinstance(start, int) for start in listed):
        return config, ChosenDeals(read_deals(listed))  # type: ignore[arg-type]
    return config, ChosenDeals(read_deals(len(listed)), listed)


def read_deals(deals: Deals, first: int = 0) -> np.ndarray:
    """Deal numbers as an array, from a count or from the numbers themselves."""
    if isinstance(deals, str) or not isinstance(deals, Iterable):
        deals = range(first, first + check_count("deals", deals))
    if isinstance(deals, range):
        if deals[MAX_DEALS:]:
            raise ValueError(f"one evaluation holds at most {MAX_DEALS:,} deals")
        if deals:
            check_deals([deals[0], deals[-1]])
        numbers = deals.start + deals.step * np.arange(len(deals))
    else:
        numbers = np.asarray(deals if isinstance(deals, np.ndarray) else list(deals))
        if numbers.ndim != 1 or len(np.unique(numbers)) < len(numbers):
            raise ValueError("deals must be a flat list in which no number repeats")
    if not len(numbers):
        raise ValueError("there are no deals to play")
    return check_deals(numbers)
