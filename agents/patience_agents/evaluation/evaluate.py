"""`evaluate`, which plays one agent on numbered deals, and the `Evaluation` that it returns."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from patience_agents.evaluation.deals import Deals, read_starts
from patience_agents.evaluation.rows import Row, as_entries
from patience_agents.evaluation.statistics import mean, winnable_share
from patience_agents.evaluation.tables import text_table
from patience_agents.loading import resolve_agent
from patience_agents.players.adapter import adapt
from patience_agents.players.agent import Agent
from patience_agents.players.arena import Line, new_line, play_deals, timed
from patience_agents.players.language import LanguageAgent
from patience_agents.players.player import Player
from patience_agents.runtime.progress import progress_bar
from patience_agents.storage.files import FORMAT
from patience_gym import Position
from patience_gym.lowlevel import GameConfig, check_count

Curve = Sequence[Mapping[str, float]]


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """How one agent did on some deals. `evaluate` returns it, and `compare` takes it in place of an agent.

    Attributes:
        agent: The agent's name.
        env, env_options: The game's id, and the options that change its rules.
        games: An array with a record for each deal, of its `deal`, `won`, `score`, `steps`, `truncated` and `illegal`.
        deals, wins, win_rate, mean_score: The totals and means over those games.
        truncated: How many games were cut off. They count as lost.
        illegal_moves: How many illegal moves the agent tried.
        moves: The actions of each game, if `keep_moves` was set.
        sees_all_cards: Whether it played on open observations, or is the solver.
        seed, curve: Its training seed and its learning curve, if it has them.
        cpu_seconds: The time of all the games, without compiling.
    """

    config: GameConfig  # the game, with every option that it was played with
    agent: str
    player: Any  # the agent itself, for replays; None for the solver, and for one whose code is missing
    games: np.ndarray
    sees_all_cards: bool
    seed: int | None
    curve: Curve
    evaluation_seed: int = 0  # the seed of its random numbers in play
    deterministic: bool = True
    moves: list[Line] | None = None
    starts: Sequence[Any] | None = None  # if these are not all numbered deals, a game's `deal` is an index of them
    algorithm: str | None = None  # its name without the settings that a sweep adds to it
    choices: Mapping[str, Any] = field(default_factory=dict)  # those settings
    cpu_seconds: float | None = None
    unfinished_at: int | None = None  # the step of its checkpoint, if its training had not finished

    @classmethod
    def of(cls, config: GameConfig, name: str, player: Any, games: np.ndarray, **fields: Any) -> "Evaluation":
        """Make one, taking from the player whatever `fields` do not give. With no player it is the solver's."""
        known = {
            "sees_all_cards": player is None or sees_all_cards(player, config),
            "seed": trained(player, "seed"),
            "unfinished_at": trained(player, "unfinished_at"),
            "curve": trained(player, "validation") or trained(player, "curve") or (),
        }
        return cls(config, name, player, games, **known | fields)

    @property
    def env(self) -> str:
        return self.config.game.id

    @property
    def env_options(self) -> dict[str, Any]:
        """The options that change the rules."""
        return self.config.rule_options

    @property
    def avoid_loops(self) -> bool:
        return self.config.avoid_loops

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
        """How many games the step limit, or a language agent's last try, cut off. They count as lost."""
        return int(self.games["truncated"].sum())

    @property
    def illegal_moves(self) -> int:
        return int(self.games["illegal"].sum())

    @property
    def is_bound(self) -> bool:
        """Whether these are the solver's games, whose records also say what its budget left open."""
        return "ceiling" in (self.games.dtype.names or ())

    @property
    def cost(self) -> Row:
        """The CPU time of a game, if it is known. It is no part of `row()`, which is the same every time."""
        return {} if self.cpu_seconds is None else {"cpu_seconds_per_game": self.cpu_seconds / self.deals}

    def highest(self, figure: str) -> int:
        """The highest value that "win_rate" or "mean_score" can have."""
        if figure == "win_rate":
            return 1
        return max(self.config.behaviour.highest_score, int(self.games["score"].max()))

    def by_deal(self, figure: str, at_best: bool = False) -> np.ndarray:
        """The wins for "win_rate", or the scores. `at_best` counts what the solver left open in its favour."""
        games = self.games
        if at_best and self.is_bound:
            return games["won"] | games["unknown"] if figure == "win_rate" else games["ceiling"]
        return games["won" if figure == "win_rate" else "score"]

    def start_of(self, deal: int) -> dict[str, Any]:
        """The options with which `reset` begins one of the games."""
        start = int(deal) if self.starts is None else self.starts[deal]
        if isinstance(start, int):
            return {"deal": start}
        return {"position" if isinstance(start, Position) else "deck": start}

    def row(self) -> Row:
        """Return the figures and their 95% intervals, as a row of `results.json`."""
        score = mean(self.games["score"])
        left_open = {}
        if self.is_bound:
            score = score._replace(high=mean(self.games["ceiling"]).high)
            left_open["unknown"] = int(self.games["unknown"].sum())
            left_open["unproven"] = int(np.sum(self.games["score"] < self.games["ceiling"]))
        win_rate = winnable_share(self.wins, left_open.get("unknown", 0), self.deals)
        return {
            "format": FORMAT,
            "env": self.env,
            "env_options": self.env_options,
            "agent": self.agent,
            "seed": self.seed,
            "evaluation_seed": self.evaluation_seed,
            "deals": self.deals,
            "wins": self.wins,
            **as_entries(win_rate=win_rate, mean_score=score.within(0, self.highest("mean_score"))),
            "truncated": self.truncated,
            "illegal_moves": self.illegal_moves,
            "sees_all_cards": self.sees_all_cards,
            "algorithm": self.algorithm or self.agent,
            "settings": {**(trained(self.player, "settings") or {}), **self.choices},
            "avoid_loops": self.avoid_loops,
            **left_open,
            **({} if self.unfinished_at is None else {"unfinished_at": self.unfinished_at}),
        }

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
    """Play an agent on each deal exactly once.

    Counting the first games to finish would favour short ones. Illegal moves are counted and warned of.

    A Stable-Baselines3 model is played on the kind of observation that it was trained on, bare or through
    `MaskInObservation`. It is called without masks if it takes none. A live `VecNormalize` is applied, and its
    statistics are left unchanged. A file has no such statistics, so load it yourself with `MaskablePPO.load(file,
    VecNormalize.load(statistics, make_vec_env(env_id)))`. For a model with any other space, pass a function that
    prepares its input.

    Args:
        agent: Anything that `load_agent` takes or returns, an object with `predict`, a torch module, a `LanguageAgent`,
            a `Player`, a function from one observation and mask to an action, or a function from a `View` to a move.
            `predict` is given a batch, and those of `state`, `episode_start`, `deterministic` and `action_masks` that
            it names.
        env_id: The game.
        deals: The deal numbers, or a count of deals from 0 up. By default, 1,000.
        env_options: The game's options.
        seed: The seed of the agent's random numbers. A shipped agent draws them from the seed and the deal, so its
            results do not depend on `batch_size`. For any other, the global generators of Python, NumPy and torch are
            seeded, and put back afterwards.
        deterministic: Whether the agent plays its favourite move, or samples one.
        batch_size: How many games are played at once.
        progress: Whether to show a progress bar.
        name: What the results call the agent.
        keep_moves: Whether to keep each game's actions, for an agent that might not repeat them in a replay. A reply
            that is no action of the game is kept as `end`.
        starts: A list of deals, decks, positions or states, in place of `deals`. Each is played once. Unless all are
            deals, a game's `deal` is its index in the list.

    Returns:
        An `Evaluation`, with the record of each game.
    """
    config, chosen = read_starts(GameConfig.of(env_id, env_options), deals, starts)
    batch_size = check_count("batch_size", batch_size)
    seed = check_count("seed", seed, 0)
    if name is None:
        name = _name_of(agent)
    player = resolve_agent(agent, config)
    moves = [new_line(config) for _ in chosen.numbers] if keep_moves else None
    manner: dict[str, Any] = {"deterministic": deterministic, "moves": moves}
    play = partial(play_deals, player, config, chosen.numbers, seed=seed, starts=chosen.states(config), **manner)
    with progress_bar(name, len(chosen.numbers), " deals", progress) as bar:
        games, seconds = timed(partial(play, batch_size=batch_size, on_finish=bar.update))
    result = Evaluation.of(
        config, name, player, games, evaluation_seed=seed, starts=chosen.starts, cpu_seconds=seconds, **manner
    )
    warn_of_bad_play(result)
    return result


def warn_of_bad_play(result: Evaluation) -> None:
    """Warn the user's code of games that were cut off, and of illegal moves."""
    has_illegal_moves = result.games["illegal"] > 0
    # An illegal move uses up a step, so the second warning explains those games.
    cut_off = np.sum(result.games["truncated"] & ~has_illegal_moves)
    if cut_off > result.deals / 100:
        if result.avoid_loops:
            cause = "If it plays moves that its mask leaves out, it can still go round in circles"
        else:
            cause = "With avoid_loops=False, nothing stops it from going round in circles"
        warnings.warn(
            f"{result.agent} was cut off in {cut_off:,} of {result.deals:,} games, which count as lost. {cause}",
            stacklevel=3,
        )
    if result.illegal_moves:
        warnings.warn(
            f"{result.agent} tried {result.illegal_moves:,} illegal moves in {has_illegal_moves.sum():,} of "
            f"{result.deals:,} games; each changed nothing and counted toward the step limit",
            stacklevel=3,
        )


def sees_all_cards(player: Any, config: GameConfig) -> bool:
    """Whether the agent is shown the unseen cards. It raises ValueError for one that cannot be played."""
    return adapt(player, config, 1).observation == "open"


def trained(agent: Any, fact: str) -> Any:
    """What an agent knows of its training, such as its "seed", "settings" or "validation". It may be None."""
    if isinstance(agent, Player):
        stated = getattr(agent, fact, None)
        return trained(agent.agent, fact) if stated in (None, ()) else stated
    found = getattr(agent, fact, None)
    if fact == "seed":  # Other libraries' models have one too.
        return int(found) if isinstance(found, int | np.integer) else None
    return found if isinstance(agent, Agent | LanguageAgent) else None


def _name_of(agent: Any) -> str:
    if isinstance(agent, Player):
        return _name_of(agent.agent)
    if isinstance(agent, str | os.PathLike):
        return str(agent)
    return getattr(agent, "__name__", type(agent).__name__)
