"""An agent's `values`, as the value that `SearchAgent` searches on."""

import inspect
from numbers import Real
from typing import Any

import numpy as np

from patience_agents.players.adapter import adapt
from patience_agents.players.agent import Agent, as_array, mean_by_row
from patience_agents.players.opinions import ask_for_figures, owner_of_figures
from patience_agents.players.player import Player, as_player
from patience_agents.players.sb3_models import model_of
from patience_agents.players.torch_modules import is_module, takes_masks
from patience_agents.search.beam import LineEnds
from patience_gym import Simulator
from patience_gym.lowlevel import GameConfig

_OBSERVATIONS = "observations", "observation", "obs", "x", "input", "inputs"  # as a module may call its parameter
TIE_BREAK = 1e-6  # for a point of score, since a critic may give all lost games one value


def agent_behind(value: Any) -> Any:
    """Return the agent that `value` is, or whose method `values` it is. A function of afterstates gives None."""
    owner = getattr(value, "__self__", None)
    if getattr(value, "__name__", "") == "values" and (isinstance(owner, Agent) or hasattr(owner, "as_agent")):
        return owner
    if is_module(value):
        is_an_agent = takes_masks(value) or inspect.signature(value.forward).parameters.keys() & _OBSERVATIONS
        return value if is_an_agent else None
    has_only_predict = hasattr(value, "predict") and not callable(value)
    return value if has_only_predict or isinstance(value, Player) or model_of(value) else None


class AgentValue:
    """Values the end of each line by an agent's critic, with any card that the line turns up guessed a few times.

    Most of our agents value how the game will end. Any other critic values the rewards that are still to come, so
    `reward_scale` times the score that a line gains is added to its value.
    """

    def __init__(self, agent: Any, config: GameConfig, reward_scale: float | None) -> None:
        self.agent = agent
        self.config = config
        self.simulator = Simulator(config.game, avoid_loops=True, **config.rule_options)
        player = as_player(agent)
        adapter = adapt(player, config, 1)
        if adapter.observation == "open" or player.wrappers or player.vec_wrappers:
            raise ValueError("a search cannot use the values of an agent that sees the stock, or that has wrappers")

        is_an_agent = isinstance(player.agent, Agent)
        self.counts_rewards = not (is_an_agent and player.agent.values_the_ending)
        if reward_scale is not None and not self.counts_rewards:
            raise ValueError("this agent values how the game will end, so it takes no reward_scale")
        if not (reward_scale is None or (isinstance(reward_scale, Real) and 0 <= reward_scale < np.inf)):
            raise ValueError(f"reward_scale must be a number from 0 up, not {reward_scale!r:.60}")
        settings = player.agent.settings if is_an_agent else {}
        usual_scale = settings.get("card_reward", 1.0) if self.counts_rewards else 0.0
        self.reward_scale = usual_scale if reward_scale is None else reward_scale
        self.unit = getattr(owner_of_figures(player.agent, np.empty(0)), "value_unit", "value")

    def __call__(self, ends: LineEnds) -> np.ndarray:
        player = as_player(self.agent)  # A module from `as_module` may have been trained since the last call.
        if isinstance(player.agent, Agent) and (values := player.agent.values_of_afterstates(ends)) is not None:
            return values

        compact, lines = ends.guess_positions()
        games = self.simulator.from_observations(compact, seed=0)
        values = games.won.astype(np.float64)
        asked = ~(games.terminated & self.counts_rewards)
        if asked.any():
            values[asked] = self._ask(player, compact[asked], self.simulator.legal(games)[asked])
        starting_scores = ends.scores - ends.rewards
        gains = games.scores - starting_scores[lines]
        values += (self.reward_scale + TIE_BREAK) * gains
        return mean_by_row(lines, values)

    def _ask(self, player: Player, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        adapter = adapt(player, self.config, len(compact))
        seen = compact if adapter.observation == "compact" else self.config.reader.widen(compact)
        owner = owner_of_figures(player.agent, masks)
        values = ask_for_figures(owner, "values", adapter.prepare(seen, masks), None, masks)
        if values is None:
            raise ValueError(f"{type(getattr(owner, 'module', owner)).__name__} has no values to search on")
        return as_array(values).ravel()
