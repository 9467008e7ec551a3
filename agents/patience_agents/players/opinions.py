"""An agent's opinion of a position: its move, and whichever figures it offers."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from patience_agents.players.agent import Decision, as_array
from patience_agents.players.sb3_models import model_of

FIGURES = "probabilities", "action_values", "values"


class Opinion(NamedTuple):
    """The figures for moves are keyed by the name of each legal move. A figure that the agent lacks is None."""

    choice: str | None  # None once the game is over
    probabilities: dict[str, float] | None
    action_values: dict[str, float] | None
    value: float | None
    unit: str
    sees_all_cards: bool


class Answer(NamedTuple):
    """An agent's move in one position, with what is needed to get its figures later."""

    action: int
    legal: np.ndarray  # of one row
    masks: np.ndarray  # the moves that it was offered, likewise
    state: Any  # that of our agents after the move, and of a user's before it
    workings: Any  # our agents' `Decision`, or the observation in the form that a user's takes


def opinions_of(agent: Any, answers: Sequence[Answer], names: Sequence[str], sees_all_cards: bool) -> list[Opinion]:
    """Add the agent's figures to each of its answers. `names` has the names of the game's moves."""
    if isinstance(answers[0].workings, Decision):
        decision = Decision.joined([answer.workings for answer in answers])
        batches = [_if_offered(getattr(agent, f"{name}_of"), decision) for name in FIGURES]
    else:
        batches = None

    opinions = []
    for row, answer in enumerate(answers):
        owner = owner_of_figures(agent, answer.masks != 0)
        if batches:
            figures = [None if batch is None else batch[row] for batch in batches]
        else:
            figures = [_ask_for_figure(owner, name, answer) for name in FIGURES]
        probabilities, action_values, value = figures
        (legal,) = answer.legal
        opinions.append(
            Opinion(
                choice=None if legal[-1] else names[answer.action],
                probabilities=_by_name(probabilities, legal, names),
                action_values=_by_name(action_values, legal, names),
                value=None if value is None else float(value),
                unit=str(getattr(owner, "value_unit", "value")),
                sees_all_cards=sees_all_cards,
            )
        )
    return opinions


def _by_name(figures: np.ndarray | None, legal: np.ndarray, names: Sequence[str]) -> dict[str, float] | None:
    if figures is None:
        return None
    return {names[move]: float(figures[move]) for move in np.flatnonzero((legal != 0) & np.isfinite(figures)).tolist()}


def owner_of_figures(agent: Any, masks: np.ndarray) -> Any:
    """The object whose methods give the figures. Those of a Stable-Baselines3 model are read from its policy."""
    model = model_of(agent)
    if model is None or any(hasattr(agent, name) for name in FIGURES):
        return agent
    from patience_agents.players.model_figures import ModelFigures  # it loads torch

    return ModelFigures(getattr(model, "policy", model), masks)


def _if_offered(method: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    try:
        return method(*arguments, **keywords)
    except NotImplementedError:
        return None


def ask_for_figures(owner: Any, name: str, observations: Any, state: Any, masks: np.ndarray) -> Any:
    """Call a user's method, or return None if it has none. It is passed `state` and `action_masks` if it names them."""
    method = getattr(owner, name, None)
    if not callable(method):
        return None
    offered = {"state": state, "action_masks": masks}
    keywords = {key: given for key, given in offered.items() if key in inspect.signature(method).parameters}
    return _if_offered(method, observations, **keywords)


def _ask_for_figure(owner: Any, name: str, answer: Answer) -> Any:
    """Ask about one position, and check the answer."""
    given = ask_for_figures(owner, name, answer.workings, answer.state, answer.masks != 0)
    if given is None:
        return None

    figures = as_array(given).astype(np.float64)
    shape = (1,) if name == "values" else answer.masks.shape
    if figures.shape not in (shape, (*shape, 1)):
        raise ValueError(f"{name} must give an array of shape {shape}, not {figures.shape}")
    (row,) = figures.reshape(shape)
    needed = row if name == "values" else row[:-1][answer.masks[0, :-1] != 0]
    if not np.isfinite(needed).all():
        raise ValueError(f"{name} gave a number that is NaN or infinite")
    return row
