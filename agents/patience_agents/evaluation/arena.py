"""Playing each of a list of deals exactly once."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np

from patience_agents.players.agent import Agent
from patience_agents.players.foreign import Inputs, check_playable, model_of, with_seeded_exploration
from patience_agents.running.generators import borrowed_generators, seed_generators
from patience_gym import Simulator, States, View
from patience_gym.engine.batch import Engine
from patience_gym.game import Game, find_game
from patience_gym.rules import chance

GAME = np.dtype(
    [
        ("deal", np.uint64),
        ("won", np.bool_),
        ("score", np.uint8),
        ("steps", np.uint16),
        ("truncated", np.bool_),
        ("illegal", np.uint16),  # how many illegal moves were tried
    ]
)


class ShippedSeat:
    """One of our agents, on compact observations, with random numbers that follow from each deal."""

    observation = "compact"
    can_shrink = True

    def __init__(self, agent: Agent, slots: int, seed: int, deterministic: bool) -> None:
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


class GuestSeat:
    """Anything with Stable-Baselines3's `predict`, with or without masks, or a function of observation and mask."""

    def __init__(self, guest: Any, slots: int, inputs: Inputs, deterministic: bool) -> None:
        self.predict = getattr(guest, "predict", None)
        if self.predict is None and not callable(guest):
            raise ValueError(f"an agent needs a predict method or must be a function, not {type(guest).__name__}")
        self.guest, self.deterministic = guest, deterministic
        self.inputs, self.observation = inputs, inputs.observation
        parameters = inspect.signature(self.predict or guest).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self.keywords = [
            name
            for name in ("state", "episode_start", "deterministic", "action_masks")
            if takes_any or name in parameters
        ]
        self.state, self.starting = None, np.ones(slots, np.bool_)

    @property
    def can_shrink(self) -> bool:
        return self.state is None  # we cannot know how a guest's memory is laid out

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        self.starting[slots] = True

    def keep(self, slots: np.ndarray) -> None:
        self.starting = self.starting[slots]

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        legal = masks.astype(np.bool_)
        if self.predict is None:
            return [self.guest(observation, mask) for observation, mask in zip(observations, legal, strict=True)]
        offered = {
            "state": self.state,
            "episode_start": self.starting,
            "deterministic": self.deterministic,
            "action_masks": legal,
        }
        seen = self.inputs.prepare(observations, legal)
        actions, self.state = self.predict(seen, **{name: offered[name] for name in self.keywords})
        self.starting = np.zeros_like(self.starting)
        return actions


class ViewSeat:
    """A function from a `View` to the name of a move. It is not asked for `end`."""

    can_shrink = True

    def __init__(self, guest: Callable[[View], str], game: Game, options: Mapping[str, Any]) -> None:
        if options.get("observation") == "open":
            raise ValueError("a view never shows the order of the stock: write a function of (observation, mask)")
        self.guest, self.observation = guest, "compact"
        self.simulator = Simulator(game, **game.rule_options(options))
        self.actions = {name: action for action, name in enumerate(game.moves)}

    def start(self, slots: np.ndarray, deals: np.ndarray) -> None:
        pass

    def keep(self, slots: np.ndarray) -> None:
        pass

    def choose(self, observations: np.ndarray, masks: np.ndarray) -> Any:
        return [self._ask(view) for view in self.simulator.views(observations, masks)]

    def _ask(self, view: View) -> int:
        move = "end" if view.moves == ("end",) else self.guest(view)
        if not isinstance(move, str) or move not in self.actions:
            raise ValueError(f"a function of a view returns a move's name, one of {view.moves}, not {move!r:.60}")
        return self.actions[move]


Seat = ShippedSeat | GuestSeat | ViewSeat


def is_repeatable(agent: Any) -> bool:
    """Whether its game follows from the seed and the deal. That is promised only of the agents that we wrote."""
    return isinstance(agent, Agent) and type(agent).__module__.startswith("patience_agents.")


def seat_for(
    agent: Any,
    env_id: str | Game,
    slots: int,
    env_options: Mapping[str, Any] | None = None,
    seed: int = 0,
    deterministic: bool = True,
) -> Seat:
    game, options = find_game(env_id), env_options or {}
    if isinstance(agent, Agent):
        return ShippedSeat(agent, slots, seed, deterministic)
    if inputs := check_playable(agent, game, "this model"):
        return GuestSeat(with_seeded_exploration(model_of(agent), seed), slots, inputs, deterministic)
    if callable(agent) and not hasattr(agent, "predict") and _takes_a_view(agent):
        return ViewSeat(agent, game, options)
    return GuestSeat(agent, slots, Inputs(options.get("observation", "default")), deterministic)


def _takes_a_view(function: Callable[..., Any]) -> bool:
    """It has one parameter, or else only one without a default and that one is called `view`."""
    names = list(inspect.signature(function).parameters.values())
    positional = [name for name in names if name.kind in (name.POSITIONAL_ONLY, name.POSITIONAL_OR_KEYWORD)]
    needed = [name.name for name in positional if name.default is name.empty]
    return needed == ["view"] or (len(positional) == 1 and all(name.kind != name.VAR_POSITIONAL for name in names))


def score_range(env_id: str | Game, env_options: Mapping[str, Any]) -> tuple[int, int]:
    """The lowest and the highest score that a deal can end with."""
    return _score_range(find_game(env_id), tuple(env_options.items()))


@cache
def _score_range(game: Game, options: tuple[tuple[str, Any], ...]) -> tuple[int, int]:
    engine = Engine(game, 1, **dict(options))
    engine.start(np.arange(1))
    return 0, engine.perfect_score(0)


def play_deals(
    agent: Any,
    env_id: str | Game,
    deals: np.ndarray,
    env_options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    deterministic: bool = True,
    batch_size: int = 4096,
    on_finish: Callable[[int], object] | None = None,
    moves: list[bytearray] | None = None,
    starts: States | None = None,
) -> np.ndarray:
    """Return a GAME record for each deal. A slot whose game ends takes the next deal that is waiting.

    If `moves` has an entry for each deal, the actions played are appended to them. With `starts`, the deals
    are indices of those.
    """
    options, size = dict(env_options or {}), min(batch_size, len(deals))
    seat = seat_for(agent, env_id, size, options, seed, deterministic)
    options["observation"] = seat.observation
    with ExitStack() as stack:
        if not is_repeatable(agent):
            stack.enter_context(borrowed_generators())
            seed_generators(seed, int(deals[0]))
        return _play(seat, Engine(env_id, size, **options), deals, on_finish, moves, starts)


def _play(
    seat: Seat,
    engine: Engine,
    deals: np.ndarray,
    on_finish: Callable[[int], object] | None,
    moves: list[bytearray] | None,
    starts: States | None,
) -> np.ndarray:
    size = engine.size
    engine.warns = False  # illegal moves are counted instead
    games = np.zeros(len(deals), GAME)
    games["deal"] = deals
    playing, waiting = np.arange(size), size  # each slot's index in `games`, or -1; the next index to start
    engine.deal(playing, deals[:size], starts)
    seat.start(playing, deals[:size])
    observations, masks, running = engine.observe(), engine.masks.copy(), size

    while running:
        actions = seat.choose(observations, masks)
        step = engine.step(actions)
        observations, masks = step.observations, step.masks
        if moves is not None:
            for slot in np.flatnonzero(playing >= 0):
                moves[playing[slot]].append(int(actions[slot]))
        if np.count_nonzero(step.illegal):
            games["illegal"][playing[step.illegal]] += 1
        ended = np.flatnonzero((step.terminated | step.truncated) & (playing >= 0))
        if not len(ended):
            continue
        done = playing[ended]
        games["won"][done], games["score"][done] = step.won[ended], step.scores[ended]
        games["steps"][done], games["truncated"][done] = engine.tables["steps"][ended], ~step.terminated[ended]
        if on_finish:
            on_finish(len(ended))

        refilled = ended[: len(deals) - waiting]
        playing[ended] = -1
        running -= len(ended) - len(refilled)
        if len(refilled):
            fresh = deals[waiting : waiting + len(refilled)]
            playing[refilled], waiting = np.arange(waiting, waiting + len(refilled)), waiting + len(refilled)
            engine.deal(refilled, fresh, starts)
            seat.start(refilled, fresh)
            observations[refilled], masks[refilled] = engine.observe(refilled), engine.masks[refilled]
        elif 0 < running <= engine.size // 2 and seat.can_shrink:
            kept = np.flatnonzero(playing >= 0)
            engine.keep(kept)
            seat.keep(kept)
            playing, observations, masks = playing[kept], observations[kept], masks[kept]
    return games
