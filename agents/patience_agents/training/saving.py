"""`save_agent`: a run folder for weights that were trained outside `train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from patience_agents.players.agent import Agent
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.storage.files import PathLike
from patience_agents.storage.folders import hold_folder
from patience_agents.training.design_changes import record_design
from patience_agents.training.run_folder import CONTENTS, MANIFEST, write_weights


def save_agent(module: Any, out: PathLike, *, overwrite: bool = False) -> Path:
    """Write the present weights of a module as a run folder, with the algorithm and settings that it came with.

    Args:
        module: What `as_module` made, or an agent that it takes.
        out: The folder to write.
        overwrite: Whether to replace a run in `out`.

    Returns:
        The folder, for `load_agent`, `start_from` or `--agents`.
    """
    from patience_agents.training.learners.agent_modules import AgentModule, as_module  # This loads torch.

    if isinstance(module, Agent):
        module = as_module(module)
    if not isinstance(module, AgentModule):
        raise ValueError(
            f"only a module from as_module makes a run, not {type(module).__name__}. Save a module of your own with "
            "torch.save, or train it on with a Design whose `network` returns a copy of it"
        )
    weights = module.weights()
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("the module has weights that are NaN or infinite, so its training has diverged")
    module.as_agent()  # This refuses layers whose shapes have been changed.
    folder = Path(out)
    if (folder / MANIFEST).exists() and not overwrite:
        raise ValueError(f"{folder} already holds a run: pass overwrite=True, or choose another folder")

    recipe = replace(module.agent.recipe, origin={"saved": True})
    saved = Checkpoint({}, weights, [], design=record_design(recipe, weights, {}))
    with hold_folder(
        folder, CONTENTS, recipe.as_json(), resume=False, overwrite=overwrite, rules=recipe.rule_digests
    ) as held:
        write_weights(held.folder, saved, recipe)
        held.record(finished=True, steps_done=0, validation=[])
    return folder
