"""`adapt`: from anything that a user calls an agent to one that plays a batch of games."""

import copy
import inspect
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from patience_agents.players.agent import Agent
from patience_agents.players.player import Player
from patience_gym import Game, Simulator, View
from patience_gym.lowlevel import GameConfig, Reader, chance, read_move, space
from patience_gym.wrappers import STYLES, Style

MAX_WRAPPED = 256  # slots, each of which has wrappers of its own
_NORMALISED = (
    "load its statistics too, as in MaskablePPO.load(file, VecNormalize.load(statistics, make_vec_env(env_id))), "
    "and pass that model to evaluate or compare"
)


def adapt(agent: Any, config: GameConfig, slots: int, seed: int = 0, deterministic: bool = True) -> "Adapter":
    player = agent if isinstance(agent, Player) else Player(agent)
    agent, observation = player.agent, player.observation or config.given.get("observation", "default")
    deterministic = deterministic if player.deterministic is None else player.deterministic
    if not (isinstance(agent, Agent) or _takes_a_view(agent)):
        return PredictAdapter(player, config.game, slots, observation, seed, deterministic)
    if player.alters_observations:
        raise ValueError("our agents, and functions of a view, take no wrappers and no preprocessing")
    if isinstance(agent, Agent):
        return _AgentAdapter(agent, slots, seed, deterministic)
    if observation == "open":
        raise ValueError("a view never shows the order of the stock: write a function of (observation, mask)")
    return _ViewAdapter(agent, config, slots)


def is_repeatable(agent: Any) -> bool:
    """Whether its game follows from the seed and the deal. That is promised only of the agents that we wrote."""
    agent = agent.agent if isinstance(agent, Player) else agent
    return isinstance(agent, Agent) and agent.is_repeatable and type(agent).__module__.startswith("patience_agents.")


def seeds_for_deals(seed: int, deals: np.ndarray) -> np.ndarray:
    """The state of an `Agent`'s random numbers at the start of each deal."""
    return chance.scramble(chance.streams(seed, np.zeros(1)) ^ deals)


class Adapter:
    observation = "compact"  # the kind that `choose` takes
    can_shrink = True
    asked: int | None = None  # the slot that the agent is being asked about, if it is just one

    def __init__(self, slots: int) -> None:
        self.slots = slots

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        """New games begin in these slots."""

    def keep(self, slots: np.ndarray) -> None:
        """The batch shrinks to these slots."""

    def note(self, actions: Any, rewards: np.ndarray) -> None:
        """A step has been played."""

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        raise NotImplementedError

    def _ask_each(self, ask: Callable[..., Any], *columns: Any) -> list[Any]:
        answers = []
        for self.asked, row in enumerate(zip(*columns, strict=True)):
            answers.append(ask(*row))
        self.asked = None
        return answers


class _AgentAdapter(Adapter):
    """An `Agent`, with random numbers that follow from each deal."""

    def __init__(self, agent: Agent, slots: int, seed: int, deterministic: bool) -> None:
        super().__init__(slots)
        self.agent, self.deterministic = agent, deterministic
        self.state = agent.initial_state(np.zeros(slots))
        self.seed = seed

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        self.state[0][slots] = seeds_for_deals(self.seed, deals)
        self.state[1][slots] = 0

    def keep(self, slots: np.ndarray) -> None:
        self.state = self.state[0][slots], self.state[1][slots]

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        return self.agent.act(observations, masks, self.state, self.deterministic)


class _ViewAdapter(Adapter):
    """A function from a `View` to the name of a move. It is not asked for `end`.

    So `end` is illegal whenever the function is asked, and stands for any reply that is no move of the game.
    """

    def __init__(self, function: Callable[[View], str], config: GameConfig, slots: int) -> None:
        super().__init__(slots)
        self.function = function
        self.game = config.game
        self.simulator = Simulator(config.game, **config.rule_options)
        self.actions = {name: action for action, name in enumerate(config.game.moves)}
        self.raises_on_illegal = config.given.get("on_illegal") == "raise"

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        return self._ask_each(self._ask, self.simulator.views(observations, masks))

    def _ask(self, view: View) -> int:
        reply = "end" if view.moves == ("end",) else self.function(view)
        if not isinstance(reply, str):
            raise ValueError(f"a function of a view returns a move's name, one of {view.moves}, not {reply!r:.60}")
        move = read_move(reply, self.game.moves)
        if move in self.actions:
            return self.actions[move]
        if self.raises_on_illegal:
            raise ValueError(f"illegal move {reply!r:.60}: {self.game.id} has no such move")
        return self.actions["end"]


def _takes_a_view(agent: Any) -> bool:
    """A function with one parameter, or else only one without a default and that one is called `view`."""
    if not callable(agent) or hasattr(agent, "predict"):
        return False
    names = list(inspect.signature(agent).parameters.values())
    positional = [name for name in names if name.kind in (name.POSITIONAL_ONLY, name.POSITIONAL_OR_KEYWORD)]
    needed = [name.name for name in positional if name.default is name.empty]
    return needed == ["view"] or (len(positional) == 1 and all(name.kind != name.VAR_POSITIONAL for name in names))


class PredictAdapter(Adapter):
    """Anything with Stable-Baselines3's `predict`, with or without masks, or a function of observation and mask."""

    def __init__(
        self, player: Player, game: Game, slots: int, observation: str, seed: int, deterministic: bool
    ) -> None:
        is_wrapped = bool(player.wrappers or player.vec_wrappers)
        super().__init__(min(slots, MAX_WRAPPED) if is_wrapped else slots)
        self.agent, self.observation, self.deterministic = player.agent, observation, deterministic
        self.style, self.normaliser, self.preprocess = None, None, player.preprocess
        if (model := model_of(player.agent)) is not None:
            self.agent = _with_seeded_exploration(model, seed)
            if not player.alters_observations:
                self.observation, self.style, self.normaliser = check_playable(model, game, "this model")
        self.predict = getattr(self.agent, "predict", None)
        if self.predict is None and not callable(self.agent):
            raise ValueError(f"an agent needs a predict method or must be a function, not {type(self.agent).__name__}")
        parameters = inspect.signature(self.agent if self.predict is None else self.predict).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        offered = "state", "episode_start", "deterministic", "action_masks"
        self.keywords = [name for name in offered if takes_any or name in parameters]
        self.state, self.starting = None, np.ones(self.slots, np.bool_)
        self.last_step: tuple[np.ndarray, np.ndarray] | None = None
        self.relays = [
            _Relay(space(game.rules, self.observation), len(game.moves)) for _ in range(self.slots * is_wrapped)
        ]
        self.wrapped = _wrap(self.relays, player) if is_wrapped else None

    @property
    def can_shrink(self) -> bool:  # type: ignore[override]
        return self.state is None and self.wrapped is None  # we cannot know how their memories are laid out

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        self.starting[slots] = True

    def keep(self, slots: np.ndarray) -> None:
        self.starting = self.starting[slots]

    def note(self, actions: Any, rewards: np.ndarray) -> None:
        self.last_step, self.starting = (np.asarray(actions), rewards), np.zeros_like(self.starting)

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        legal = masks.astype(np.bool_)
        seen = self.prepare(observations, legal)
        if self.predict is None:
            return self._ask_each(self.agent, (_rows(seen, slot) for slot in range(len(legal))), legal)
        try:
            actions, self.state = self._predict(seen, legal, self.starting)
        except Exception:
            if self.state is None:  # find a game that it fails on alone
                alone = [slice(slot, slot + 1) for slot in range(len(legal))]
                self._ask_each(lambda row: self._predict(_rows(seen, row), legal[row], self.starting[row]), alone)
            raise
        return actions

    def prepare(self, observations: np.ndarray, legal: np.ndarray) -> Any:
        seen = self.style.combine(observations, legal) if self.style else observations
        seen = seen if self.normaliser is None else self.normaliser.normalize_obs(seen)
        if self.wrapped is not None:
            played, rewards = self.last_step or np.zeros((2, self.slots))
            for relay, *now in zip(self.relays, seen, legal, self.starting, played, rewards, strict=True):
                relay.observation, relay.mask, relay.has_restarted, relay.played, relay.reward = now
            seen = self.wrapped.step(played)[0] if self.last_step else self.wrapped.reset()
        return seen if self.preprocess is None else self.preprocess(seen)

    def _predict(self, seen: Any, legal: np.ndarray, starting: np.ndarray) -> tuple[Any, Any]:
        offered = {"state": self.state, "episode_start": starting, "deterministic": self.deterministic}
        given = {name: legal if name == "action_masks" else offered[name] for name in self.keywords}
        answer = self.predict(seen, **given)  # type: ignore[misc]
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError(f"predict must return actions and a state, which may be None, not {answer!r:.60}")
        return answer[0], answer[1]


def _rows(seen: Any, rows: int | slice) -> Any:
    if isinstance(seen, Mapping):
        return {name: part[rows] for name, part in seen.items()}
    return tuple(part[rows] for part in seen) if isinstance(seen, tuple) else seen[rows]


class _Relay(gym.Env[np.ndarray, Any]):
    """Reports what has already happened in one slot, to wrappers that believe that they hold a real game."""

    def __init__(self, observation_space: gym.Space, actions: int) -> None:
        self.observation_space, self.action_space = observation_space, gym.spaces.Discrete(actions)
        self.observation, self.mask = np.zeros(0), np.zeros(0)
        self.played, self.reward, self.has_restarted = 0, 0.0, False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict[str, Any]]:
        return self.observation, {"action_mask": self.mask.astype(np.int8)}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if action != self.played:
            raise ValueError("a Player's wrappers may change observations, but not actions")
        return self.observation, self.reward, self.has_restarted, False, self.reset()[1]

    def action_masks(self) -> np.ndarray:
        return self.mask


def _wrap(relays: list[_Relay], player: Player) -> Any:
    from stable_baselines3.common.vec_env import DummyVecEnv, unwrap_vec_normalize  # it loads torch

    def wrapped(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
        for wrapper in player.wrappers:
            env = wrapper(env)
        if env.has_wrapper_attr("update_running_mean"):
            env.set_wrapper_attr("update_running_mean", False)
        return env

    envs: Any = DummyVecEnv([partial(wrapped, relay) for relay in relays])
    for wrapper in player.vec_wrappers:
        envs = wrapper(envs)
    if envs.action_space != relays[0].action_space:
        raise ValueError("a Player's wrappers may change observations, but not actions")
    if normaliser := unwrap_vec_normalize(envs):
        normaliser.training = False
    return envs


class MasklessAgent:
    """Gives a model that takes no masks the call that every agent has. It may still play illegal moves."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> Any:
        return self.model.predict(observation, state, episode_start, deterministic)


def model_of(agent: Any) -> Any:
    """The Stable-Baselines3 model or policy that an agent is, if any. This avoids importing torch to ask."""
    model = agent.model if isinstance(agent, MasklessAgent) else agent
    return model if any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__) else None


def _with_seeded_exploration(model: Any, seed: int) -> Any:
    """DQN explores by its action space's generator, so a shallow copy gets a seeded one."""
    if not hasattr(model, "exploration_rate"):
        return model
    model = copy.copy(model)
    model.action_space = gym.spaces.Discrete(model.action_space.n, seed=seed)
    return model


def check_playable(agent: Any, game: Game, name: str) -> Any:
    """A Stable-Baselines3 model's kind of observation, style of mask and normaliser, or a ValueError."""
    if (model := model_of(agent)) is None:
        return None
    observation, style = match_spaces(model, game, name)
    normaliser, last_seen = getattr(model, "_vec_normalize_env", None), getattr(model, "_last_obs", None)
    if normaliser is not None and normaliser.norm_obs:
        return observation, style, normaliser
    if last_seen is not None:  # a model keeps its last input, in its file too
        reader = Reader(game, game.rule_options())
        try:
            reader.legal_moves(last_seen[style.observation_key] if style else last_seen)
        except ValueError:
            raise ValueError(
                f"{name} was trained on altered observations of {game.id}, so its score here would be wrong. "
                f"If VecNormalize altered them, {_NORMALISED}"
            ) from None
    elif normaliser is None and hasattr(model, "n_steps") and getattr(model, "_last_original_obs", None) is not None:
        warnings.warn(f"{name} may have been trained under VecNormalize; if so, {_NORMALISED}", stacklevel=2)
    return observation, style, None


def match_spaces(model: Any, game: Game, name: str) -> tuple[str, Style | None]:
    seen, style, moves = model.observation_space, None, len(game.moves)
    for known in STYLES.values() if isinstance(seen, gym.spaces.Dict) else ():
        if set(model.observation_space) == {known.observation_key, known.mask_key}:
            seen, style = seen[known.observation_key], known
    kinds = {space(game.rules, kind).shape: kind for kind in ("default", "compact", "open")}
    if isinstance(seen, gym.spaces.Box) and seen.shape in kinds and model.action_space == gym.spaces.Discrete(moves):
        return kinds[seen.shape], style
    raise ValueError(
        f"{name} takes {model.observation_space!s:.200} and gives {model.action_space}, but {game.id} has "
        f"{moves} actions and observations of shape {' or '.join(map(str, kinds))}, bare or from MaskInObservation. "
        "To play it, pass evaluate a function of (observation, mask) that prepares its input."
    )
