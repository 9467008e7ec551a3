"""Recording an agent's games as a Minari dataset."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from patience_agents.evaluation.evaluate import ChosenDeals, Deals, Evaluation, evaluate, read_starts
from patience_agents.players.arena import REPORTED_DEALS, new_line
from patience_agents.solving.bound import SOLVER, solve_deals
from patience_agents.solving.search import Budget
from patience_agents.storage.files import FORMAT, naming
from patience_gym.lowlevel import FIRST_UNNUMBERED_DEAL, GameConfig

DEALS = 100
_ROOT = "MINARI_DATASETS_PATH"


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
    """Play each deal once, and store the games among Minari's local datasets. Returns the dataset.

    `deals` is a count of training deals, by default 100, or else the deal numbers themselves.
    Each episode's infos hold `action_mask` and its `deal` number. An existing dataset is never replaced.
    The agent may also be "solver", which plays the best line that it finds within `budget`, among all legal moves.
    """
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_dataset import DATASET_ID_RE, parse_dataset_id
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path
    except ImportError:
        raise ImportError("recording needs Minari: install patience-gym with its 'minari' extra") from None
    # Minari finds out only after it has made a folder, and takes any folder called "data" for a dataset's.
    if not (isinstance(dataset_id, str) and DATASET_ID_RE.fullmatch(dataset_id) and re.search(r"-v\d+$", dataset_id)):
        raise ValueError(f"a dataset id is a name and a version, such as 'patience/greedy-v0', not {dataset_id!r:.60}")
    if "data" in dataset_id.split("/"):
        raise ValueError("Minari cannot list a namespace that is called 'data'")
    config, chosen = read_starts(GameConfig.of(env_id, env_options), deals, None, DEALS, FIRST_UNNUMBERED_DEAL)
    (numbers, listed), target = chosen, get_dataset_path(dataset_id)
    if target.exists():
        raise ValueError(f"the dataset {dataset_id} already exists, in {target}")
    if not listed and numbers.min() < REPORTED_DEALS:
        warnings.warn(
            "these deals overlap those that `evaluate` and `benchmark` report on, which flatters an agent that "
            "learns from them: give a count, to record training deals",
            stacklevel=2,
        )
    is_solver = isinstance(agent, str) and agent == SOLVER
    if is_solver and config.given.get("avoid_loops"):
        raise ValueError("the solver plays moves that avoid_loops leaves out, so it is recorded without that option")
    config = config.with_options(avoid_loops=config.avoid_loops and not is_solver)  # the dataset's spec states it
    if is_solver:
        played = _solve(config.only("avoid_loops"), chosen, budget)
    else:
        games: dict[str, Any] = {"starts": listed} if listed else {"deals": numbers}
        played = evaluate(agent, config, seed=seed, keep_moves=True, **games)
    env, episodes = gym.make(f"patience_gym:{config.game.id}", **config.given), []
    env.get_wrapper_attr("engine").warns = False  # `evaluate` has reported illegal moves
    for index, (deal, moves) in enumerate(zip(played.games["deal"].tolist(), played.moves or (), strict=True)):
        first, first_info = env.reset(options=played.start_of(deal))
        observations, rewards, terminations, truncations, infos = zip(*map(env.step, moves), strict=True)
        columns = {key: np.array([info[key] for info in (first_info, *infos)]) for key in first_info}
        episodes.append(
            EpisodeBuffer(
                id=index,
                options=None if listed else {"deal": deal},
                observations=np.array([first, *observations]),
                actions=np.array(moves, np.int64),
                rewards=list(rewards),
                terminations=list(terminations),
                truncations=list(truncations),
                infos=columns | {"deal": np.full(len(moves) + 1, deal)},
            )
        )
    with naming(target), _staging(get_dataset_path()) as staged, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is set to None")  # Minari asks for an author and a link
        description = f"{played.agent} on {played.env}" + ", seeing all cards" * played.sees_all_cards
        about = {"algorithm_name": played.agent, "description": description}
        dataset = minari.create_dataset_from_buffers(dataset_id, episodes, env=env, jpeg_encoding=False, **about)
        dataset.storage.update_metadata({"patience_gym_format": FORMAT})
        target.parent.mkdir(parents=True, exist_ok=True)
        (staged / dataset_id).rename(target)
    namespace = parse_dataset_id(dataset_id)[0]
    if namespace is not None and namespace not in list_local_namespaces():
        create_namespace(namespace)
    return minari.load_dataset(dataset_id)


def _solve(config: GameConfig, chosen: ChosenDeals, budget: Budget) -> Evaluation:
    moves = [new_line(config) for _ in chosen.numbers]
    games = solve_deals(config, chosen.numbers, budget, moves=moves, starts=chosen.begin(config))
    if unproven := np.count_nonzero(games["score"] < games["ceiling"]):
        warnings.warn(f"{unproven:,} of these lines may not be the best: the solver's budget ran out", stacklevel=3)
    return Evaluation.of(config, SOLVER, None, games, moves=moves, starts=chosen.starts)


@contextmanager
def _staging(root: Path) -> Iterator[Path]:
    """Point Minari at a hidden folder, so that its own never holds half a dataset."""
    before = os.environ.get(_ROOT)
    with tempfile.TemporaryDirectory(prefix=".", dir=root.resolve()) as folder:  # Minari needs it absolute
        os.environ[_ROOT] = folder
        try:
            yield Path(folder)
        finally:
            if before is None:
                del os.environ[_ROOT]
            else:
                os.environ[_ROOT] = before
