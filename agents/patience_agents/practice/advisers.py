"""The agents that can be chosen at a table. A page can name only these, since loading another might execute code."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from patience_agents.loading import resolve_agent
from patience_agents.players.adapter import adapt
from patience_agents.players.by_hand import with_shortcuts
from patience_agents.players.following import Follower, Start
from patience_agents.players.names import BASELINES, SHIPPED_AGENTS, parse_agent_name
from patience_agents.players.opinions import Opinion
from patience_agents.training.algorithms import ALGORITHMS
from patience_gym.lowlevel import GameConfig


class Adviser:
    """An agent that follows the game on a table. It is loaded when it is first asked."""

    def __init__(self, load: Callable[[], Any], config: GameConfig) -> None:
        self._load = load
        self._config = config
        self.is_ready = False  # whether it has answered once, and so has compiled

    @cached_property
    def agent(self) -> Any:
        return self._load()

    @cached_property
    def _follower(self) -> Follower:
        return Follower(self.agent, self._config, secrets.randbits(32))

    def think(self, start: Start, moves: Sequence[str]) -> Opinion:
        """Return its opinion of the position after these moves."""
        opinion = self._follower.opinion(start, moves)
        self.is_ready = True
        return opinion


def name_agents(agents: Any, config: GameConfig, allow_pickle: bool) -> dict[str, Any]:
    """Return the agents by name, given one, a list or a dict. Each is loaded now, so that bad input fails at once."""
    if agents is None:
        return {}
    if not isinstance(agents, Mapping):
        listed = agents if isinstance(agents, list | tuple) else [agents]
        names = list(map(_name_of, listed))
        names = [f"{name} {at + 1}" if names.count(name) > 1 else name for at, name in enumerate(names)]
        agents = dict(zip(names, listed, strict=True))
    if not all(isinstance(name, str) and name for name in agents):
        raise ValueError('agents are named by text, as in {"mine": model, "planner": "planner"}')
    loaded = {name: resolve_agent(agent, config, allow_pickle=allow_pickle) for name, agent in agents.items()}
    for agent in loaded.values():
        adapt(agent, config, 1)
    return loaded


def are_ours(agents: Any) -> bool:
    """Return whether each of none, one, a list or a dict of agents is given by the name of one of ours."""
    if isinstance(agents, Mapping):
        agents = list(agents.values())
    if isinstance(agents, list | tuple):
        return all(map(are_ours, agents))
    return agents is None or (isinstance(agents, str) and agents in (*BASELINES, *SHIPPED_AGENTS))


def list_advisers(own: Mapping[str, Any], config: GameConfig) -> dict[str, Adviser]:
    """Return the user's agents, and then those of ours that can play this game with these options."""
    has_weights = with_shortcuts(config).rule_options == config.game.rule_options()
    files = {name: parse_agent_name(name, config.game).weights for name in ALGORITHMS}
    trained = [name for name, file in files.items() if has_weights and file and file.is_file()]
    ours = {name: name for name in [*sorted(trained), *reversed(BASELINES)] if name not in own}
    return {name: Adviser(partial(resolve_agent, agent, config), config) for name, agent in {**own, **ours}.items()}


def _name_of(agent: Any) -> str:
    if isinstance(agent, str | os.PathLike):
        return os.fspath(agent)
    return getattr(agent, "__name__", type(agent).__name__).strip("<>")
