"""`adapt` turns anything that a user calls an agent into an `Adapter`, which plays a batch of games."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from patience_agents.players.agent import Agent
from patience_agents.players.language import Conversation, LanguageAgent
from patience_agents.players.player import Player, as_player
from patience_agents.players.sb3_models import check_playable, model_of
from patience_agents.players.torch_modules import ModulePolicy
from patience_agents.players.wrapping import Relay, wrap
from patience_gym import Game, Simulator, View
from patience_gym.lowlevel import GameConfig, chance, read_move, space

MAX_WRAPPED = 256  # slots, since each has wrappers of its own


def adapt(agent: Any, config: GameConfig, slots: int, seed: int = 0, deterministic: bool = True) -> "Adapter":
    """Make an adapter for up to so many games at once, or raise a ValueError if the agent cannot be played.

    `agent` is an `Agent`, a `LanguageAgent`, a torch module, a function, an object with `predict`, or a `Player`.
    """
    player = as_player(agent)
    check_game(player.agent, config)
    observation = player.observation or config.given.get("observation", "default")
    if player.deterministic is not None:
        deterministic = player.deterministic
    if not (isinstance(player.agent, Agent | LanguageAgent) or _takes_a_view(player.agent)):
        return PredictAdapter(player, config.game, slots, observation, seed, deterministic)
    if player.alters_observations:
        raise ValueError("our agents, language agents and functions of a view take no wrappers and no preprocessing")
    if isinstance(player.agent, Agent):
        return AgentAdapter(player.agent, slots, seed, deterministic)
    if observation == "open":
        raise ValueError("no view or prompt shows the order of the stock: write a function of (observation, mask)")
    if isinstance(player.agent, LanguageAgent):
        return LanguageAdapter(player.agent, config, slots)
    return ViewAdapter(player.agent, config, slots)


def check_game(agent: Any, config: GameConfig) -> None:
    """Refuse an agent that was made for another game, or for other options."""
    game = config.game
    if isinstance(agent, ModulePolicy):
        own = getattr(agent.module, "game", None)
        if isinstance(own, Game) and own.moves != game.moves:
            raise ValueError(f"this {agent.name} was made for {own.id}, not {game.id}")
    elif isinstance(agent, Agent):
        if agent.game.id != game.id or agent.env_options != config.rule_options:
            raise ValueError(
                f"this agent plays {agent.game.id} with {agent.env_options}, not {game.id} with {config.rule_options}"
            )
        if agent.game != game:
            raise ValueError(f"this agent was made for an earlier definition of {game.id}: make it again")


def is_ours(agent: Any) -> bool:
    """Whether it is an `Agent` of this package, rather than a user's subclass of one."""
    return isinstance(agent, Agent) and type(agent).__module__.startswith("patience_agents.")


def is_repeatable(agent: Any) -> bool:
    """Whether its game follows from the seed and the deal. That is promised only of our own agents."""
    agent = as_player(agent).agent
    return is_ours(agent) and agent.is_repeatable


class Adapter:
    """One agent, playing a game in each of a number of slots."""

    observation = "compact"  # the kind that `choose` takes
    state: Any = None  # the agent's memory
    asked: int | None = None  # the slot that the agent is being asked about, if it is asked about one at a time

    def __init__(self, slots: int) -> None:
        self.slots = slots

    @property
    def can_shrink(self) -> bool:
        """Whether `keep` may be called."""
        return True

    @property
    def remembers(self) -> bool:
        """Whether the agent's move may depend on the positions that it was asked about before."""
        return self.state is not None

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        """Note that these deals begin in these slots."""

    def finish(self, slots: np.ndarray) -> None:
        """Note that the games in these slots have ended."""

    def forfeits(self) -> Any:
        """Whether the agent has lost each slot's game by failing to answer."""
        return False

    def keep(self, slots: np.ndarray) -> None:
        """Shrink the batch to these slots."""

    def note(self, actions: Any, rewards: np.ndarray) -> None:
        """Note that a step has been played."""

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        """The agent's action for each slot, unchecked."""
        return self.ask(self.prepare(observations, masks), masks)

    def prepare(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        """The first half of `choose`, which puts the observations into the form that the agent takes."""
        return observations

    def ask(self, seen: Any, masks: np.ndarray) -> Any:
        """The second half of `choose`."""
        raise NotImplementedError

    def advise(self, seen: Any, masks: np.ndarray) -> Any:
        """As `ask`, for a caller who follows one game and has no use for an answer that is no move."""
        return self.ask(seen, masks)

    def _ask_each(self, ask: Callable[[int], Any], slots: int) -> list[Any]:
        answers = []
        for slot in range(slots):
            self.asked = slot
            answers.append(ask(slot))
        self.asked = None
        return answers


class AgentAdapter(Adapter):
    """Plays an `Agent`, with random numbers that follow from the seed and each deal."""

    def __init__(self, agent: Agent, slots: int, seed: int, deterministic: bool) -> None:
        super().__init__(slots)
        self.agent = agent
        self.seed = seed
        self.deterministic = deterministic
        self.state = agent.initial_state(np.zeros(slots))

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        streams, memory = self.state
        streams[slots] = chance.scramble(chance.streams(self.seed, np.zeros(1)) ^ deals)
        memory[slots] = 0

    def keep(self, slots: np.ndarray) -> None:
        self.state = tuple(part[slots] for part in self.state)

    def ask(self, seen: Any, masks: np.ndarray) -> Any:
        return self.agent.act(seen, masks, self.state, self.deterministic)


class ViewAdapter(Adapter):
    """Plays a function from a `View` to the name of a move.

    The function is not asked when `end` is the only move. So `end` is illegal whenever it is asked, and can stand for
    any reply that is not a move of the game.
    """

    def __init__(self, function: Callable[[View], str], config: GameConfig, slots: int) -> None:
        super().__init__(slots)
        self.function = function
        self.config = config
        self.simulator = Simulator(config.game, **config.rule_options)
        self.actions = {name: action for action, name in enumerate(config.game.moves)}

    def ask(self, seen: Any, masks: np.ndarray) -> Any:
        views = self.simulator.views(seen, masks)
        return self._ask_each(lambda slot: self._action_for(views[slot]), len(views))

    def _action_for(self, view: View) -> int:
        reply = "end" if view.moves == ("end",) else self.function(view)
        if not isinstance(reply, str):
            raise ValueError(f"a function of a view returns a move's name, one of {view.moves}, not {reply!r:.60}")
        move = read_move(reply, self.config.game.moves)
        if move in self.actions:
            return self.actions[move]
        if self.config.given.get("on_illegal") == "raise":
            raise ValueError(f"illegal move {reply!r:.60}: {self.config.game.id} has no such move")
        return self.actions["end"]


class LanguageAdapter(Adapter):
    """Plays a `LanguageAgent`. A refused reply is an illegal `end`, so its next try is part of the next batch."""

    def __init__(self, agent: LanguageAgent, config: GameConfig, slots: int) -> None:
        super().__init__(min(slots, agent.batch_size))
        self.agent = agent
        self.config = config
        self.state: list[Conversation | None] = [None] * self.slots  # None for a slot with no game

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        for slot in slots:
            self.state[slot] = Conversation(self.agent, self.config)

    def finish(self, slots: np.ndarray) -> None:
        for slot in slots:
            self.state[slot] = None

    def forfeits(self) -> np.ndarray:
        return np.array([bool(game and game.is_forfeit) for game in self.state])

    def keep(self, slots: np.ndarray) -> None:
        self.state = [self.state[slot] for slot in slots]

    def note(self, actions: Any, rewards: np.ndarray) -> None:
        for game, action in zip(self.state, actions, strict=True):
            if game:
                game.note(action)

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        actions = self.ask(observations, masks)
        if self.config.given.get("on_illegal") == "raise":
            for slot, game in enumerate(self.state):
                if game and game.refusals:
                    self.asked = slot
                    raise ValueError(game.news)
        return actions

    def ask(self, seen: Any, masks: np.ndarray) -> Any:
        actions = np.full(len(masks), self.config.game.rules.END)
        asked = {slot: game for slot, game in enumerate(self.state) if game and not masks[slot, -1]}
        if asked:
            replies = self.agent.replies([game.messages(seen[slot], masks[slot]) for slot, game in asked.items()])
            actions[list(asked)] = [game.hear(reply) for game, reply in zip(asked.values(), replies, strict=True)]
        return actions

    def advise(self, seen: Any, masks: np.ndarray) -> Any:
        (game,) = self.state
        assert game
        game.refusals = 0
        while not game.is_forfeit:
            actions = self.ask(seen, masks)
            if not game.refusals:
                return actions
        raise ValueError(f"the language agent gave no legal move in {game.refusals} tries. {game.news}")


class PredictAdapter(Adapter):
    """Plays anything with Stable-Baselines3's `predict`, or a function of one observation and its mask."""

    def __init__(
        self, player: Player, game: Game, slots: int, observation: str, seed: int, deterministic: bool
    ) -> None:
        is_wrapped = player.wrappers or player.vec_wrappers
        super().__init__(min(slots, MAX_WRAPPED) if is_wrapped else slots)
        self.agent = player.agent
        self.observation = observation
        self.deterministic = deterministic
        self.preprocess = player.preprocess
        self.style = None
        self.normaliser = None
        self.starting = np.ones(self.slots, np.bool_)
        self.last_step: tuple[np.ndarray, np.ndarray] | None = None

        model = model_of(player.agent)
        if model is not None:
            self.agent = _with_seeded_exploration(model, seed)
            if not player.alters_observations:
                self.observation, self.style, self.normaliser = check_playable(model, game, "this model")
        self.has_predict = hasattr(self.agent, "predict")
        if not (self.has_predict or callable(self.agent)):
            raise ValueError(f"an agent needs a predict method or must be a function, not {type(self.agent).__name__}")
        self.keywords = _keywords_of(self.agent.predict) if self.has_predict else []
        self.may_keep_state = "state" in self.keywords  # only a first call shows whether it does

        self.relays = []
        if is_wrapped:
            self.relays = [Relay(space(game.rules, self.observation), len(game.moves)) for _ in range(self.slots)]
            self.wrapped = wrap(self.relays, player)

    @property
    def can_shrink(self) -> bool:
        return self.state is None and not self.relays  # we cannot know how their memories are laid out

    @property
    def remembers(self) -> bool:
        return self.may_keep_state or not self.can_shrink

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        self.starting[slots] = True

    def keep(self, slots: np.ndarray) -> None:
        self.starting = self.starting[slots]

    def note(self, actions: Any, rewards: np.ndarray) -> None:
        self.last_step = np.asarray(actions), rewards
        self.starting = np.zeros_like(self.starting)

    def prepare(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        seen = self.style.combine(observations, masks != 0) if self.style else observations
        if self.normaliser is not None:
            seen = self.normaliser.normalize_obs(seen)
        if self.relays:
            played, rewards = self.last_step or np.zeros((2, self.slots))
            for relay, *step in zip(self.relays, seen, masks != 0, self.starting, played, rewards, strict=True):
                relay.observation, relay.mask, relay.has_restarted, relay.played, relay.reward = step
            seen = self.wrapped.step(played)[0] if self.last_step else self.wrapped.reset()
        return seen if self.preprocess is None else self.preprocess(seen)

    def ask(self, seen: Any, masks: np.ndarray) -> Any:
        legal = masks != 0
        if not self.has_predict:
            return self._ask_each(lambda slot: self.agent(_rows(seen, slot), legal[slot]), len(legal))
        try:
            actions, self.state = self._predict(seen, legal, self.starting)
        except Exception:
            if self.state is None:  # look for a game that it fails on alone, so that the error can name its deal
                self._ask_each(lambda slot: self._predict_one(seen, legal, slot), len(legal))
            raise
        self.may_keep_state = False
        return actions

    def _predict_one(self, seen: Any, legal: np.ndarray, slot: int) -> Any:
        row = slice(slot, slot + 1)
        return self._predict(_rows(seen, row), legal[row], self.starting[row])

    def _predict(self, seen: Any, legal: np.ndarray, starting: np.ndarray) -> Any:
        offered = {
            "state": self.state,
            "episode_start": starting,
            "deterministic": self.deterministic,
            "action_masks": legal,
        }
        answer = self.agent.predict(seen, **{name: offered[name] for name in self.keywords})
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError(f"predict must return actions and a state, which may be None, not {answer!r:.60}")
        return answer


def _takes_a_view(agent: Any) -> bool:
    """Whether it is a function with one parameter, or one whose only required parameter is called `view`."""
    if not callable(agent) or hasattr(agent, "predict"):
        return False
    parameters = inspect.signature(agent).parameters.values()
    positional = [one for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    required = [one.name for one in positional if one.default is one.empty]
    takes_more = any(one.kind is one.VAR_POSITIONAL for one in parameters)
    return required == ["view"] or (len(positional) == 1 and not takes_more)


def _keywords_of(predict: Callable[..., Any]) -> list[str]:
    """Those of MaskablePPO's keyword arguments that a `predict` takes."""
    parameters = inspect.signature(predict).parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    offered = "state", "episode_start", "deterministic", "action_masks"
    return [name for name in offered if takes_any or name in parameters]


def _with_seeded_exploration(model: Any, seed: int) -> Any:
    """DQN explores with its action space's generator, so it is played as a shallow copy that has a seeded one."""
    if not hasattr(model, "exploration_rate"):
        return model
    model = copy.copy(model)
    model.action_space = gym.spaces.Discrete(model.action_space.n, seed=seed)
    return model


def _rows(seen: Any, rows: int | slice) -> Any:
    """Index a batch of observations, which wrappers may have made a dict or a tuple."""
    if isinstance(seen, Mapping):
        return {name: part[rows] for name, part in seen.items()}
    if isinstance(seen, tuple):
        return tuple(part[rows] for part in seen)
    return seen[rows]
