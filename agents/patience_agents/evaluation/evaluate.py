"""`evaluate`: one agent on numbered deals."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from patience_agents.algorithms.loading import resolve_agent
from patience_agents.evaluation.arena import play_deals, score_range
from patience_agents.evaluation.seats import seat_for
from patience_agents.evaluation.statistics import mean, proportion
from patience_agents.evaluation.tables import text_table
from patience_agents.players.agent import Agent
from patience_agents.players.player import Player
from patience_agents.running.progress import progress_bar
from patience_agents.store.files import FORMAT
from patience_gym import Position
from patience_gym.engine.starts import begin_all, check_deals, list_starts
from patience_gym.game import Game, find_game
from patience_gym.options import check_count

Deals = int | Iterable[int]
DEALS = 1000
MAX_DEALS = 10**8  # their records then take 1.5 GB
REPORTED_DEALS = 10**6  # figures are reported on deals below this
FIRST_VALIDATION_DEAL = 2**31  # and settings are chosen on deals from here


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
    moves: list[bytearray] | None = field(default=None)  # of agents that might not repeat them
    deterministic: bool = True
    avoid_loops: bool = False
    open_handed: bool = False  # it was shown the order of the stock
    starts: Sequence[Any] | None = None  # if not all are numbered deals; `deal` is then an index of these
    algorithm: str | None = None  # its name without the settings that a sweep adds
    choices: Mapping[str, Any] = field(default_factory=dict)  # those settings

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
        possible = score_range(self.env, self.env_options)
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
        if self.avoid_loops:
            row["avoid_loops"] = True
        if self.is_bound:  # what the budget left open counts against the low end and for the high end
            unknown = int(self.games["unknown"].sum())
            row |= {"unknown": unknown, "unproven": int((self.games["score"] < self.games["ceiling"]).sum())}
            row["ci_high"] = proportion(self.wins + unknown, self.deals).high
            row["score_ci_high"] = mean(self.games["ceiling"]).within(*possible).high
        return row

    def __repr__(self) -> str:
        return text_table([self.row()])


def evaluate(
    agent: Any,
    env_id: str,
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
    game = find_game(env_id)
    env_options, numbers, listed = read_starts(game, env_options, deals, starts)
    options = game.rule_options(env_options)
    batch_size, seed = check_count("batch_size", batch_size), check_count("seed", seed, 0)
    name, agent = name or _name_of(agent), resolve_agent(agent, game, env_options)
    moves = [bytearray() for _ in numbers] if keep_moves else None
    with progress_bar(name, len(numbers), " deals", progress) as bar:
        games = play_deals(
            agent,
            env_id,
            numbers,
            env_options,
            seed=seed,
            deterministic=deterministic,
            batch_size=batch_size,
            on_finish=bar.update,
            moves=moves,
            starts=begin_all(game, options, listed) if listed else None,
        )
    manner = bool(env_options.get("avoid_loops")), is_open_handed(agent, game, env_options), listed
    trained_with = trained(agent, "seed")
    result = Evaluation(game.id, options, name, games, trained_with, seed, agent, moves, deterministic, *manner)
    if result.truncated > result.deals / 100 and not result.avoid_loops:
        warnings.warn(
            f"{name} was cut off in {result.truncated:,} of {result.deals:,} games. If it goes round in circles, "
            "env_options={'avoid_loops': True} leaves those moves out of its masks",
            stacklevel=2,
        )
    if result.illegal_moves:
        spoiled = np.count_nonzero(games["illegal"])
        message = f"{name} tried {result.illegal_moves:,} illegal moves in {spoiled:,} of {len(games):,} games"
        warnings.warn(f"{message}; each changed nothing and counted toward the step limit", stacklevel=2)
    return result


def trained(agent: Any, fact: str) -> Any:
    """What an agent, or the one in a `Player`, knows of its training: its seed, settings, curve or validation."""
    inner = agent.agent if isinstance(agent, Player) else agent
    if isinstance(agent, Player) and getattr(agent, fact, None) not in (None, ()):
        return getattr(agent, fact)
    found = getattr(inner, fact, None)
    return found if isinstance(inner, Agent) or (fact == "seed" and isinstance(found, int)) else None


def _name_of(agent: Any) -> str:
    agent = agent.agent if isinstance(agent, Player) else agent
    return str(agent) if isinstance(agent, str | os.PathLike) else getattr(agent, "__name__", type(agent).__name__)


def is_open_handed(agent: Any, game: Game, env_options: Mapping[str, Any]) -> bool:
    return seat_for(agent, game, 1, env_options).observation == "open"


def read_starts(
    game: Game, env_options: Mapping[str, Any] | None, deals: Deals | None, starts: Any, usual: int = DEALS
) -> tuple[dict[str, Any], np.ndarray, list[Any] | None]:
    """The options without `starts`, the deals, and the starts if they are more than deals, which then index them."""
    options = dict(env_options or {})
    given = [one for one in (starts, options.pop("starts", None)) if one is not None]
    if not given:
        return options, read_deals(usual if deals is None else deals), None
    if len(given) > 1 or deals is not None:
        raise ValueError("give only one of deals, starts and the option `starts`")
    listed = list_starts(game, game.rule_options(options), given[0])
    if len(set(listed)) < len(listed):
        warnings.warn("some starts repeat an earlier one, so the intervals are too narrow", stacklevel=3)
    elif all(isinstance(start, int) for start in listed):
        return options, read_deals(listed), None  # type: ignore[arg-type]
    return options, read_deals(len(listed)), listed


def read_deals(deals: Deals) -> np.ndarray:
    """Deal numbers as an array, from a count or from the numbers themselves."""
    if isinstance(deals, str) or not isinstance(deals, Iterable):
        deals = range(check_count("deals", deals))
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
