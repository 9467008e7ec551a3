"""Recording an agent's games as a Minari dataset."""

import warnings
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from patience_agents.evaluation.evaluate import Deals, evaluate
from patience_agents.files import FORMAT


def record_dataset(
    agent: Any,
    env_id: str,
    dataset_id: str,
    deals: Deals = 100,
    env_options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
) -> Any:
    """Play each deal once, and store the games among Minari's local datasets. Returns the dataset.

    Each episode's infos hold `action_mask` and its `deal` number. An existing dataset is never replaced.
    """
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
    except ImportError:
        raise ImportError("recording needs Minari: install patience-gym with its 'minari' extra") from None
    played = evaluate(agent, env_id, deals, env_options, seed=seed, keep_moves=True)
    env, episodes = gym.make(f"patience_gym:{played.env}", **(env_options or {})), []
    env.get_wrapper_attr("engine").warns = False  # `evaluate` has reported illegal moves
    for index, (deal, moves) in enumerate(zip(played.games["deal"].tolist(), played.moves or (), strict=True)):
        first, first_info = env.reset(options={"deal": deal})
        observations, rewards, terminations, truncations, infos = zip(*map(env.step, moves), strict=True)
        columns = {key: np.array([info[key] for info in (first_info, *infos)]) for key in first_info}
        episodes.append(
            EpisodeBuffer(
                id=index,
                options={"deal": deal},
                observations=np.array([first, *observations]),
                actions=np.array(moves, np.int64),
                rewards=list(rewards),
                terminations=list(terminations),
                truncations=list(truncations),
                infos=columns | {"deal": np.full(len(moves) + 1, deal)},
            )
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is set to None")  # Minari asks for an author and a link
        dataset = minari.create_dataset_from_buffers(
            dataset_id, episodes, env=env, algorithm_name=played.agent, description=f"{played.agent} on {played.env}"
        )
    dataset.storage.update_metadata({"patience_gym_format": FORMAT})
    return dataset
