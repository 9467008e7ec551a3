"""A seat for each kind of agent: what it is shown, and how it is asked."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from patience_agents.players.agent import Agent
from patience_agents.players.foreign import Inputs, check_playable, model_of, with_seeded_exploration
from patience_agents.players.player import Player
from patience_gym import Simulator, View
from patience_gym.engine.observation import space
from patience_gym.game import Game, find_game
from patience_gym.rules import chance

MAX_WRAPPED = 256  # slots, each of which has wrappers of its own


class Seat:
    observation = "compact"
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


class ShippedSeat(Seat):
    """One of our agents, on compact observations, with random numbers that follow from each deal."""

    def __init__(self, agent: Agent, slots: int, seed: int, deterministic: bool) -> None:
        super().__init__(slots)
        self.agent, self.deterministic = agent, deterministic
        self.state = agent.initial_state(np.zeros(slots))
        self.key = chance.streams(seed, np.zeros(1))

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        self.state[0][slots] = chance.scramble(self.key ^ deals)
        self.state[1][slots] = 0

    def keep(self, slots: np.ndarray) -> None:
        self.state = self.state[0][slots], self.state[1][slots]

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        return self.agent.act(observations, masks, self.state, self.deterministic)


class GuestSeat(Seat):
    """Anything with Stable-Baselines3's `predict`, with or without masks, or a function of observation and mask."""

    def __init__(self, player: Player, game: Game, slots: int, inputs: Inputs, deterministic: bool) -> None:
        is_wrapped = bool(player.wrappers or player.vec_wrappers)
        super().__init__(min(slots, MAX_WRAPPED) if is_wrapped else slots)
        self.guest, self.predict = player.agent, getattr(player.agent, "predict", None)
        if self.predict is None and not callable(self.guest):
            raise ValueError(f"an agent needs a predict method or must be a function, not {type(self.guest).__name__}")
        self.inputs, self.observation, self.deterministic = inputs, inputs.observation, deterministic
        parameters = inspect.signature(self.predict or self.guest).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        offered = "state", "episode_start", "deterministic", "action_masks"
        self.keywords = [name for name in offered if takes_any or name in parameters]
        self.state, self.starting = None, np.ones(self.slots, np.bool_)
        self.preprocess, self.wrapping = player.preprocess, None
        self.last_step = np.zeros(self.slots, np.int64), np.zeros(self.slots)
        if is_wrapped:
            from patience_agents.evaluation.wrapping import Wrapping  # it loads torch

            self.wrapping = Wrapping(player, space(game.rules, self.observation), len(game.moves), self.slots)

    @property
    def can_shrink(self) -> bool:  # type: ignore[override]
        return self.state is None and self.wrapping is None  # we cannot know how a guest's memory is laid out

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        self.starting[slots] = True

    def keep(self, slots: np.ndarray) -> None:
        self.starting = self.starting[slots]

    def note(self, actions: Any, rewards: np.ndarray) -> None:
        self.last_step, self.starting = (np.asarray(actions), rewards), np.zeros_like(self.starting)

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        legal = masks.astype(np.bool_)
        seen = self.inputs.prepare(observations, legal)
        seen = self.wrapping(seen, legal, self.starting, *self.last_step) if self.wrapping else seen
        seen = self.preprocess(seen) if self.preprocess else seen
        if self.predict is None:
            return self._ask_each(self.guest, (_rows(seen, slot) for slot in range(len(legal))), legal)
        try:
            actions, self.state = self._predict(seen, legal, self.starting)
        except Exception:
            if self.state is None:  # find a game that it fails on alone
                alone = [slice(slot, slot + 1) for slot in range(len(legal))]
                self._ask_each(lambda row: self._predict(_rows(seen, row), legal[row], self.starting[row]), alone)
            raise
        return actions

    def _predict(self, seen: Any, legal: np.ndarray, starting: np.ndarray) -> tuple[Any, Any]:
        offered = {"state": self.state, "episode_start": starting, "deterministic": self.deterministic}
        given = {name: legal if name == "action_masks" else offered[name] for name in self.keywords}
        answer = self.predict(seen, **given)  # type: ignore[misc]
        if not isinstance(answer, tuple | list) or len(answer) != 2:
            raise ValueError(f"predict must return actions and a state, which may be None, not {answer!r:.60}")
        return answer[0], answer[1]


class ViewSeat(Seat):
    """A function from a `View` to the name of a move. It is not asked for `end`."""

    def __init__(self, guest: Callable[[View], str], game: Game, slots: int, options: Mapping[str, Any]) -> None:
        super().__init__(slots)
        if options.get("observation") == "open":
            raise ValueError("a view never shows the order of the stock: write a function of (observation, mask)")
        self.guest, self.simulator = guest, Simulator(game, **game.rule_options(options))
        self.actions = {name: action for action, name in enumerate(game.moves)}

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        return self._ask_each(self._ask, self.simulator.views(observations, masks))

    def _ask(self, view: View) -> int:
        move = "end" if view.moves == ("end",) else self.guest(view)
        if not isinstance(move, str) or move not in self.actions:
            raise ValueError(f"a function of a view returns a move's name, one of {view.moves}, not {move!r:.60}")
        return self.actions[move]


def is_repeatable(agent: Any) -> bool:
    """Whether its game follows from the seed and the deal. That is promised only of the agents that we wrote."""
    agent = agent.agent if isinstance(agent, Player) else agent
    return isinstance(agent, Agent) and type(agent).__module__.startswith("patience_agents.")


def seat_for(
    agent: Any,
    env_id: str | Game,
    slots: int,
    env_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    deterministic: bool = True,
) -> Seat:
    game, player = find_game(env_id), agent if isinstance(agent, Player) else Player(agent)
    agent, options = player.agent, dict(env_options or {})
    options["observation"] = player.observation or options.get("observation", "default")
    deterministic = deterministic if player.deterministic is None else player.deterministic
    takes_a_view = callable(agent) and not hasattr(agent, "predict") and _takes_a_view(agent)
    if isinstance(agent, Agent) or takes_a_view:
        if player.alters_observations:
            raise ValueError("our agents, and functions of a view, take no wrappers and no preprocessing")
        return ViewSeat(agent, game, slots, options) if takes_a_view else ShippedSeat(agent, slots, seed, deterministic)
    inputs = None if player.alters_observations else check_playable(agent, game, "this model")
    if model := model_of(agent):
        player = replace(player, agent=with_seeded_exploration(model, seed))
    return GuestSeat(player, game, slots, inputs or Inputs(options["observation"]), deterministic)


def _rows(seen: Any, rows: int | slice) -> Any:
    if isinstance(seen, Mapping):
        return {name: part[rows] for name, part in seen.items()}
    return tuple(part[rows] for part in seen) if isinstance(seen, tuple) else seen[rows]


def _takes_a_view(function: Callable[..., Any]) -> bool:
    """It has one parameter, or else only one without a default and that one is called `view`."""
    names = list(inspect.signature(function).parameters.values())
    positional = [name for name in names if name.kind in (name.POSITIONAL_ONLY, name.POSITIONAL_OR_KEYWORD)]
    needed = [name.name for name in positional if name.default is name.empty]
    return needed == ["view"] or (len(positional) == 1 and all(name.kind != name.VAR_POSITIONAL for name in names))
