"""An agent's games for imitation, as arrays or as a Minari dataset. Minari is an extra, imported when it is used."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from patience_agents.evaluation.deals import ChosenDeals, Deals, read_starts
from patience_agents.evaluation.evaluate import Evaluation, evaluate
from patience_agents.players.arena import REPORTED_DEALS, Line, new_line
from patience_agents.solving.bound import SOLVER, solve_deals
from patience_agents.solving.search import Budget
from patience_agents.storage.files import FORMAT, naming
from patience_gym.lowlevel import FIRST_UNNUMBERED_DEAL, GameConfig

DEALS = 100
_ROOT = "MINARI_DATASETS_PATH"


class Steps(NamedTuple):
    """What `collect_games` returns: arrays with a row for each move, and one game after another.

    Attributes:
        observations, masks, actions: What the agent saw before the move, and what it played. Each mask is of bools, and
            allows its row's action.
        rewards: The move's reward.
        returns: The sum of the game's rewards from this move on.
        deals: The number of the game's deal, or the index of its start.
        won, final_scores: How that game ended.
    """

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    returns: np.ndarray
    deals: np.ndarray
    won: np.ndarray
    final_scores: np.ndarray


def collect_games(
    agent: Any,
    env_id: str,
    deals: Deals | None = None,
    env_options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    deterministic: bool = True,
    budget: Budget = Budget(),
) -> Steps:
    """Play each deal once, and return the games as arrays. Illegal moves, which change nothing, are left out.

    Args:
        agent: Any agent that `evaluate` takes, or "solver". The solver's moves rest on cards that a default observation
            does not show, and its masks hold every legal move.
        env_id, seed, deterministic: As in `evaluate`.
        deals: The deal numbers, or a count of training deals. By default, 100.
        env_options: The game's options, with the `observation` and the `reward`. Compact observations take far less
            memory.
        budget: What the solver may spend on each deal.

    Returns:
        The `Steps` of all the games.
    """
    played = _play(agent, GameConfig.of(env_id, env_options), deals, seed, deterministic, budget)
    columns = list(map(np.concatenate, zip(*_replay(played), strict=True)))
    order = np.argsort(columns[0], kind="stable")
    games, observations, masks, actions, rewards = (column[order] for column in columns)
    earned_before = np.cumsum(rewards, dtype=np.float64) - rewards  # in this game and in all the earlier ones
    returns = np.cumsum(np.bincount(games, rewards))[games] - earned_before
    records = played.games[games]
    return Steps(
        observations,
        masks,
        actions,
        rewards,
        returns.astype(np.float32),
        records["deal"].astype(np.int64),
        records["won"].copy(),
        records["score"].astype(np.int64),
    )


def record_dataset(
    agent: Any,
    env_id: str,
    dataset_id: str,
    deals: Deals | None = None,
    env_options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    budget: Budget = Budget(),
) -> Any:
    """Play each deal once, and store the games among Minari's local datasets. No dataset is ever replaced.

    Args:
        agent: Any agent that `evaluate` takes, or "solver", which plays the best line that it finds among all legal
            moves.
        env_id, env_options, seed: As in `evaluate`.
        dataset_id: A name and a version, such as "patience/greedy-v0".
        deals: The deal numbers, or a count of training deals. By default, 100.
        budget: What the solver may spend on each deal.

    Returns:
        The dataset. Each episode's infos hold its `action_mask` and its `deal` number.
    """
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_dataset import DATASET_ID_RE
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path
    except ImportError:
        raise ImportError("recording needs Minari: install patience-gym with its 'minari' extra") from None
    # Minari checks an id only after it has made a folder, and takes any folder called "data" for a dataset's.
    if not (isinstance(dataset_id, str) and DATASET_ID_RE.fullmatch(dataset_id) and re.search(r"-v\d+$", dataset_id)):
        raise ValueError(f"a dataset id is a name and a version, such as 'patience/greedy-v0', not {dataset_id!r:.60}")
    if "data" in dataset_id.split("/"):
        raise ValueError("Minari cannot list a namespace that is called 'data'")
    target = get_dataset_path(dataset_id)
    if target.exists():
        raise ValueError(f"the dataset {dataset_id} already exists, in {target}")

    played = _play(agent, GameConfig.of(env_id, env_options), deals, seed, True, budget)

    # The dataset's spec always states `avoid_loops`, so that it does not depend on the default.
    env = gym.make(f"patience_gym:{played.env}", **{**played.config.given, "avoid_loops": played.avoid_loops})
    env.get_wrapper_attr("engine").warns = False  # `evaluate` has reported any illegal moves.
    episodes = [
        EpisodeBuffer(id=index, **_episode(env, played, index, moves)) for index, moves in enumerate(played.moves or ())
    ]
    description = f"{played.agent} on {played.env}"
    if played.sees_all_cards:
        description += ", seeing all cards"
    with naming(target), _staging(get_dataset_path()) as staged, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is set to None")  # Minari asks for an author and a link.
        dataset = minari.create_dataset_from_buffers(
            dataset_id, episodes, env=env, jpeg_encoding=False, algorithm_name=played.agent, description=description
        )
        dataset.storage.update_metadata({"patience_gym_format": FORMAT})
        target.parent.mkdir(parents=True, exist_ok=True)
        (staged / dataset_id).rename(target)
    namespace = dataset_id.rpartition("/")[0]
    if namespace and namespace not in list_local_namespaces():
        create_namespace(namespace)
    return minari.load_dataset(dataset_id)


def _play(
    agent: Any, config: GameConfig, deals: Deals | None, seed: int, deterministic: bool, budget: Budget
) -> Evaluation:
    """Have an agent or the solver play the deals, and keep its moves."""
    config, chosen = read_starts(config, deals, None, DEALS, FIRST_UNNUMBERED_DEAL)
    if not chosen.starts and chosen.numbers.min() < REPORTED_DEALS:
        warnings.warn(
            "these deals overlap those that `evaluate` and `benchmark` report on, which flatters an agent that "
            "learns from them: give a count, to record training deals",
            stacklevel=3,
        )
    if isinstance(agent, str) and agent == SOLVER:
        return _solve(config, chosen, budget)
    if budget != Budget():
        raise ValueError('a budget is for the agent "solver"')
    numbers = None if chosen.starts else chosen.numbers
    return evaluate(
        agent, config, numbers, seed=seed, deterministic=deterministic, keep_moves=True, starts=chosen.starts
    )


def _solve(config: GameConfig, chosen: ChosenDeals, budget: Budget) -> Evaluation:
    if config.given.get("avoid_loops"):
        raise ValueError("the solver plays moves that avoid_loops leaves out, so it is recorded without that option")
    config = config.with_options(avoid_loops=False)
    moves = [new_line(config) for _ in chosen.numbers]
    bare = config.only("avoid_loops")
    games = solve_deals(bare, chosen.numbers, budget, moves=moves, starts=chosen.states(config))
    if unproven := np.count_nonzero(games["score"] < games["ceiling"]):
        warnings.warn(f"{unproven:,} of these lines may not be the best: the solver's budget ran out", stacklevel=4)
    return Evaluation.of(config, SOLVER, None, games, moves=moves, starts=chosen.starts)


def _replay(played: Evaluation) -> Iterator[tuple[np.ndarray, ...]]:
    """Play all the games again together. For each step, yield the games that are still going and what they did."""
    config = played.config
    lines = played.moves or []
    lengths = np.array([len(line) for line in lines])
    playing = np.arange(played.deals)
    deals = ChosenDeals(np.ascontiguousarray(played.games["deal"]), played.starts)
    engine = config.new_engine(played.deals)
    engine.warns = False  # `evaluate` has reported any illegal moves.
    engine.deal(playing, deals.numbers, deals.states(config))
    for turn in range(lengths.max()):
        goes_on = np.flatnonzero(lengths[playing] > turn)
        engine.keep(goes_on)
        playing = playing[goes_on]
        observations = engine.observe()
        masks = engine.offered() != 0
        actions = np.array([lines[game][turn] for game in playing])
        masks[np.arange(len(masks)), actions] = True  # A move that the mask leaves out is still legal.
        step = engine.step(actions)
        yield tuple(column[~step.illegal] for column in (playing, observations, masks, actions, step.rewards))


def _episode(env: gym.Env[Any, Any], played: Evaluation, index: int, moves: Line) -> dict[str, Any]:
    """Play one of the games again in the environment, and return the fields of its `EpisodeBuffer`."""
    deal = int(played.games["deal"][index])
    first_observation, first_info = env.reset(options=played.start_of(deal))
    observations, rewards, terminations, truncations, infos = zip(*map(env.step, moves), strict=True)
    columns = {key: np.array([info[key] for info in (first_info, *infos)]) for key in first_info}
    return {
        "options": None if played.starts else {"deal": deal},
        "observations": np.array([first_observation, *observations]),
        "actions": np.array(moves, np.int64),
        "rewards": list(rewards),
        "terminations": list(terminations),
        "truncations": list(truncations),
        "infos": columns | {"deal": np.full(len(moves) + 1, deal)},
    }


@contextmanager
def _staging(root: Path) -> Iterator[Path]:
    """Point Minari at a hidden folder, so that its own folder never holds half a dataset."""
    before = os.environ.get(_ROOT)
    with tempfile.TemporaryDirectory(prefix=".", dir=root.resolve()) as folder:  # Minari needs an absolute path.
        os.environ[_ROOT] = folder
        try:
            yield Path(folder)
        finally:
            if before is None:
                del os.environ[_ROOT]
            else:
                os.environ[_ROOT] = before
