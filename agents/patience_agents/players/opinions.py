"""Asking any agent, ours or a user's, about a position: its move, and whichever figures it offers."""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.players.adapter import Adapter, PredictAdapter, adapt, model_of, seeds_for_deals
from patience_agents.players.agent import Agent, Decision, State
from patience_agents.players.player import Player
from patience_gym import States
from patience_gym.lowlevel import GameConfig, Reader, check_moves

FIGURES = "probabilities", "action_values", "values"


class Opinion(NamedTuple):
    """Figures are by the name of each legal move. One that the agent lacks is None."""

    choice: str | None  # None once the game is over
    probabilities: dict[str, float] | None
    action_values: dict[str, float] | None
    value: float | None
    unit: str
    sees_all_cards: bool


class Answer(NamedTuple):
    """An agent's move in one position. Its figures can be had later, from the asker that gave it."""

    action: int
    legal: np.ndarray  # of one row, like `masks`
    masks: np.ndarray
    state: Any  # our agents' after the move, and a user's before it
    workings: Any  # our agents' `Decision`, or the observation as a user's takes it


def asker_for(agent: Any, config: GameConfig, seed: int, deal: int = 0) -> "OurAsker | AnyAsker":
    """Our agents' random numbers follow from the seed and the deal, as they do in `evaluate`."""
    player = agent if isinstance(agent, Player) else Player(agent)
    is_ours = isinstance(player.agent, Agent) and type(player.agent).__module__.startswith("patience_agents.")
    if is_ours and player.deterministic is not False:
        return OurAsker(player.agent, config, seed, deal)
    return AnyAsker(player, config, seed)


class OurAsker:
    """One computation gives the move and the figures. Each answer holds the state, so a game can go back."""

    can_go_back = True
    sees_all_cards = False

    def __init__(self, agent: Agent, config: GameConfig, seed: int, deal: int) -> None:
        self.agent = agent
        self.config = config
        self.remembers = agent.MEMORY != Agent.MEMORY and agent.loop_guard is None
        self._first_state = agent.initial_state(seeds_for_deals(seed, np.array([deal], np.uint64)))

    def ask(self, games: States, masks: np.ndarray, earlier: Answer | None) -> Answer:
        state: State = copy.deepcopy(earlier.state if earlier else self._first_state)
        decision = self.agent.decide(_observe(self.config, games, "compact"), games._masks, masks, state)
        return Answer(int(decision.actions[0]), games._masks, masks, state, decision)

    def note(self, action: int, rewards: np.ndarray) -> None:
        """Our agents tell from the next position what was played."""

    def opinions(self, answers: Sequence[Answer]) -> list[Opinion]:
        decision = Decision.joined([answer.workings for answer in answers])
        figures = [_if_offered(getattr(self.agent, f"{name}_of"), decision) for name in FIGURES]
        return [
            _opinion(self.config, answer, [None if own is None else own[row] for own in figures], self.agent, False)
            for row, answer in enumerate(answers)
        ]


class AnyAsker:
    """Asks through an adapter, which holds the agent's memory and can only go forward."""

    def __init__(self, player: Player, config: GameConfig, seed: int) -> None:
        self.agent = player.agent
        self.config = config
        self._chooser = _started(player, config, seed)
        self._viewer = _started(player, config, seed)  # wrappers take a step each time that they show a position
        self._has_chosen = False
        self.sees_all_cards = self._chooser.observation == "open"

    @property
    def remembers(self) -> bool:
        """A `predict` shows whether it keeps a state only once it has been called."""
        may_keep_state = not self._has_chosen and "state" in getattr(self._chooser, "keywords", ())
        return may_keep_state or isinstance(self.agent, Agent) or not self._chooser.can_shrink

    @property
    def can_go_back(self) -> bool:
        return not self.remembers

    def ask(self, games: States, masks: np.ndarray, earlier: Answer | None) -> Answer:
        state = getattr(self._chooser, "state", None)
        if isinstance(self.agent, Agent):  # it updates its state in place
            state = copy.deepcopy(state)
        observations = _observe(self.config, games, self._chooser.observation)
        action = masks.shape[1] - 1
        if not masks[0, action]:
            chosen = self._chooser.choose(observations.copy(), masks.copy())
            action = int(check_moves(np.ravel(chosen), 1, masks.shape[1])[0])
            self._has_chosen = True
        if isinstance(self._viewer, PredictAdapter):
            seen = self._viewer.prepare(observations, masks != 0)
        else:
            seen = _observe(self.config, games, "default")
        return Answer(action, games._masks, masks, state, seen)

    def note(self, action: int, rewards: np.ndarray) -> None:
        for adapter in (self._chooser, self._viewer):
            adapter.note([action], rewards)

    def opinions(self, answers: Sequence[Answer]) -> list[Opinion]:
        opinions = []
        for answer in answers:
            owner = _figures_of(self.agent, answer.masks != 0)
            figures = [_ask_for_figure(owner, name, answer) for name in FIGURES]
            opinions.append(_opinion(self.config, answer, figures, owner, self.sees_all_cards))
        return opinions


def _observe(config: GameConfig, games: States, kind: str) -> np.ndarray:
    return Reader(config.game, config.rule_options).observe(games._records, kind)


def _started(player: Player, config: GameConfig, seed: int) -> Adapter:
    adapter = adapt(player, config.with_options(on_illegal="raise"), 1, seed)
    adapter.start(np.arange(1), np.zeros(1, np.uint64))
    return adapter


def _opinion(config: GameConfig, answer: Answer, figures: list[Any], owner: Any, sees_all_cards: bool) -> Opinion:
    names = config.game.moves
    probabilities, action_values, value = figures

    def by_move(row: np.ndarray | None) -> dict[str, float] | None:
        if row is None:
            return None
        return {names[move]: float(row[move]) for move in np.flatnonzero(answer.legal[0]) if np.isfinite(row[move])}

    return Opinion(
        None if answer.legal[0, -1] else names[answer.action],
        by_move(probabilities),
        by_move(action_values),
        None if value is None else float(value),
        str(getattr(owner, "value_unit", "value")),
        sees_all_cards,
    )


def _figures_of(agent: Any, masks: np.ndarray) -> Any:
    if (model := model_of(agent)) is None or any(hasattr(agent, name) for name in FIGURES):
        return agent
    from patience_agents.players.model_figures import ModelFigures  # it loads torch

    return ModelFigures(getattr(model, "policy", model), masks)


def _if_offered(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    try:
        return method(*arguments, **keywords)
    except NotImplementedError:
        return None


def _ask_for_figure(owner: Any, name: str, answer: Answer) -> Any:
    """A user's method is given `state` and `action_masks` only if it names them."""
    method = getattr(owner, name, None)
    if not callable(method):
        return None
    offered = {"state": answer.state, "action_masks": answer.masks != 0}
    keywords = {key: given for key, given in offered.items() if key in inspect.signature(method).parameters}
    given = _if_offered(method, answer.workings, **keywords)
    if given is None:
        return None
    figures = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given, np.float64)
    shape = (1,) if name == "values" else answer.masks.shape
    if figures.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{name} must give an array of shape {shape}, not {figures.shape}")
    (row,) = figures.reshape(shape)
    needed = row if name == "values" else row[:-1][answer.masks[0, :-1] != 0]
    if not np.isfinite(needed).all():
        raise ValueError(f"{name} gave a number that is NaN or infinite")
    return row
