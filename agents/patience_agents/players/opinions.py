"""What any agent, ours or a user's, thinks of positions: its move, and whichever figures it offers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.players.adapter import MAX_WRAPPED, Adapter, PredictAdapter, adapt, model_of
from patience_agents.players.player import Player
from patience_gym import Position, States
from patience_gym.config import GameConfig
from patience_gym.engine.batch import check_moves
from patience_gym.engine.reading import Reader
from patience_gym.engine.starts import begin_all

FIGURES = "probabilities", "action_values", "values"


class Opinion(NamedTuple):
    """Figures are by the name of each legal move. One that the agent lacks is None."""

    choice: str | None  # None once the game is over
    probabilities: dict[str, float] | None
    action_values: dict[str, float] | None
    value: float | None
    unit: str
    sees_all_cards: bool


def opinions_of(
    agent: Any, config: GameConfig, positions: Sequence[Position], adapter: Adapter | None = None
) -> list[Opinion]:
    """It has no memory of the game so far, unless the `adapter` that has been playing it is given for one position."""
    if len(positions) > MAX_WRAPPED:
        return opinions_of(agent, config, positions[:MAX_WRAPPED]) + opinions_of(agent, config, positions[MAX_WRAPPED:])
    states, moves = begin_all(config.game, config.rule_options, positions), np.array(config.game.moves)
    legal, choices = states._masks.view(np.bool_), np.full(len(states), None)
    if (playing := ~legal[:, -1]).any():
        choices[playing] = moves[_choose(adapter or started(agent, config, playing.sum()), config, states[playing])]

    asker = started(agent, config, len(states))
    owner = _figures_of(agent.agent if isinstance(agent, Player) else agent, legal)
    if isinstance(asker, PredictAdapter):
        seen = asker.prepare(_observe(config, states, asker.observation), legal)
    else:
        seen = _observe(config, states, "default")
    probabilities, action_values, values = (_ask(owner, name, seen, legal) for name in FIGURES)

    def by_move(figures: np.ndarray | None, row: int) -> dict[str, float] | None:
        names = moves[legal[row]].tolist()
        return None if figures is None else dict(zip(names, figures[row, legal[row]].tolist(), strict=True))

    return [
        Opinion(
            choice,
            by_move(probabilities, row),
            by_move(action_values, row),
            None if values is None else float(values[row]),
            str(getattr(owner, "value_unit", "value")),
            asker.observation == "open",
        )
        for row, choice in enumerate(choices.tolist())
    ]


def started(agent: Any, config: GameConfig, slots: int, seed: int = 0) -> Adapter:
    adapter = adapt(agent, config, int(slots), seed)
    adapter.start(np.arange(slots), np.zeros(slots, np.uint64))
    return adapter


def _observe(config: GameConfig, states: States, kind: str) -> np.ndarray:
    return Reader(config.game, config.rule_options).observe(states._tables, kind)


def _choose(adapter: Adapter, config: GameConfig, states: States) -> np.ndarray:
    answer = adapter.choose(_observe(config, states, adapter.observation), states._masks.copy())
    return check_moves(np.ravel(answer), len(states), len(config.game.moves))


def _figures_of(agent: Any, legal: np.ndarray) -> Any:
    if (model := model_of(agent)) is None or any(hasattr(agent, name) for name in FIGURES):
        return agent
    from patience_agents.players.model_figures import ModelFigures  # it loads torch

    return ModelFigures(getattr(model, "policy", model), legal)


def _ask(owner: Any, name: str, seen: Any, legal: np.ndarray) -> np.ndarray | None:
    method: Callable[[Any], Any] | None = getattr(owner, name, None)
    try:
        answer = method(seen) if callable(method) else None
    except NotImplementedError:
        return None
    if answer is None:
        return None
    figures = np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer, np.float64)
    shape = legal.shape[:1] if name == "values" else legal.shape
    if figures.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{name} must give an array of shape {shape}, not {figures.shape}")
    figures = figures.reshape(shape)
    if not np.isfinite(figures if name == "values" else figures[legal & ~legal[:, -1:]]).all():
        raise ValueError(f"{name} gave a number that is NaN or infinite")
    return np.nan_to_num(figures)
