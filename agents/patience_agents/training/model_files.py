"""Opening the files of Stable-Baselines3's models."""

import json
import zipfile
from pathlib import Path
from typing import Any

from patience_agents.players.adapter import MasklessAgent, match_spaces
from patience_gym import Game

# A saved model does not name its algorithm, but each has a setting of its own. The first that fits is taken.
_SETTINGS = {
    "n_quantiles": "QRDQN",
    "exploration_fraction": "DQN",
    "n_delta": "ARS",
    "cg_max_steps": "TRPO",
    "clip_range": "PPO",
    "normalize_advantage": "A2C",
}


def load_zip(path: Path, game: Game) -> Any:
    import sb3_contrib
    import stable_baselines3

    try:
        with zipfile.ZipFile(path) as archive:
            data = json.loads(archive.read("data"))
        policy = data["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged or is not a Stable-Baselines3 model: {error}") from None
    parts = f"{policy} {data.get('rollout_buffer_class')}".lower()
    masked, names = "maskable" in parts, (name for key, name in _SETTINGS.items() if key in data)
    name = "MaskablePPO" if masked else "RecurrentPPO" if "recurrent" in parts else next(names, None)
    if name is None:
        raise ValueError(
            f"{path} is from none of MaskablePPO, RecurrentPPO, {', '.join(_SETTINGS.values())}: "
            "load it with its own class, and pass the model to evaluate or compare"
        )
    try:
        with path.open("rb") as file:
            model = (getattr(sb3_contrib, name, None) or getattr(stable_baselines3, name)).load(file, device="cpu")
    except Exception as error:  # unpickling can fail in any way
        raise ValueError(f"{path} does not open as a {name} model: {error}") from error
    match_spaces(model, game, str(path))
    return model if masked else MasklessAgent(model)
