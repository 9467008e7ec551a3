"""Where modules have gone since they were released. Programs and pickled models hold the old names."""

import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from typing import Any

_FOLDERS = {
    "algorithms": ("loading",),
    "evaluation": ("reports.tables",),
    "experiments": ("comparison", "datasets", "reports.page"),
    "learners": ("vec_env", "training.learner", "training.move_policy", "training.planner", "training.ppo"),
    "running": ("progress", "workers"),
    "store": ("files", "folders", "recording", "training.checkpoint", "training.curves"),
    "tactics": ("network",),
}
HOMES = {"patience_agents.cli": "patience_agents.commands.main"} | {
    f"patience_agents.{old}": f"patience_agents.{folder}.{old.rpartition('.')[2]}"
    for folder, names in _FOLDERS.items()
    for old in names
}


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in HOMES:
            return None
        from patience_gym.moved import Forwarder  # only now, since that package loads Numba

        return Forwarder(HOMES).find_spec(name)


sys.meta_path.append(_Finder())
