"""The chart of learning curves: each agent's mean over its seeds with a band, and the baseline's level for scale."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.ticker import EngFormatter

from patience_agents.evaluation.evaluate import Curve
from patience_agents.evaluation.rows import (
    Row,
    by_agent,
    by_game,
    heading,
    headline_of,
    is_set_against_itself,
    scale_of,
    with_notes,
)
from patience_agents.evaluation.statistics import mean, proportion, student_t
from patience_agents.reports.charts import Chart, add_legend, colours_for, draw_line, panels
from patience_gym.lowlevel import refuse_unknown

AGAINST = {"steps": "training steps", "cpu_seconds": "CPU seconds of training"}
TRAINING_POINTS = 20  # A curve of training games has many points of few games each, which are pooled into so many.


def learning_chart(rows: Sequence[Row], curves: Sequence[Curve], against: str = "steps") -> Chart:
    """A panel for each game in which an agent has a curve. There is a curve for each row, which may be empty."""
    refuse_unknown([against], AGAINST, "axis")
    runs = [row | {"curve": curve} for row, curve in zip(rows, curves, strict=True)]
    games = {game: own for game, own in by_game(runs).items() if any(run["curve"] for run in own)}
    if not games:
        raise ValueError("none of these agents has a learning curve: those come from train")
    chart, axes = panels(list(games), 3.6, width=6.4)
    colours = colours_for(rows)
    for axis, own in zip(axes, games.values(), strict=True):
        figure = headline_of(own[0])
        scale = scale_of(figure)
        lines = {}
        for label, seeds in by_agent(own, own).items():
            colour = colours[seeds[0]["agent"]]
            if its_curves := [run["curve"] for run in seeds if run["curve"]]:
                places, estimates = _summarise(its_curves, figure, against)
                lines[_legend_entry(label, its_curves)] = draw_line(axis, places, scale * estimates, colour)
            elif is_set_against_itself(seeds[0]):
                lines[label] = axis.axhline(scale * seeds[0][figure], color=colour, linestyle="--")
        axis.set(xlabel=AGAINST[against], ylabel=heading(own[0], figure), xlim=(0, None))
        axis.set_ylim(bottom=max(axis.get_ylim()[0], 0))
        axis.xaxis.set_major_formatter(EngFormatter(sep=""))
        axis.grid(axis="y", color="#e4e4e4")
        add_legend(axis, lines)
    return chart


def _is_of_training_games(curve: Curve) -> bool:
    """A run that was never validated has only this kind of curve."""
    return "games" in curve[0]


def _legend_entry(label: str, curves: Sequence[Curve]) -> str:
    notes = []
    if len(curves) > 1:
        notes.append(f"{len(curves)} seeds")
    if _is_of_training_games(curves[0]):
        notes.append("in training")
    return with_notes(label, notes)


def _summarise(curves: Sequence[Curve], figure: str, against: str) -> tuple[np.ndarray, np.ndarray]:
    """The places along the axis that all the seeds reach, and at each the seeds' mean with its interval.

    The interval of a single run is over its deals.
    """
    runs = [_points(curve, figure, against) for curve in curves]
    if len(runs) == 1:
        return runs[0].place.to_numpy(), _over_deals(runs[0], figure)
    first = max(run.place.min() for run in runs)
    last = min(run.place.max() for run in runs)
    places = np.linspace(first, max(first, last), max(map(len, runs)))
    values = np.array([np.interp(places, run.place, run.value) for run in runs])
    highest = 1 if figure == "win_rate" else np.inf
    return places, np.array([mean(column).within(0, highest) for column in values.T])


def _points(curve: Curve, figure: str, against: str) -> pd.DataFrame:
    """The `place`, `value`, `deals` and `deviation` of each point. The last two are NaN if the curve has none."""
    in_training = _is_of_training_games(curve)
    place = "seconds" if in_training and against == "cpu_seconds" else against
    if not all(place in point and figure in point for point in curve):
        raise ValueError(f"each point of a learning curve needs {place!r} and {figure!r}")
    keys = [place, figure, "games" if in_training else "deals", "score_deviation"]
    points = pd.DataFrame(list(curve), columns=keys, dtype=float)
    points = points.set_axis(["place", "value", "deals", "deviation"], axis="columns")
    if in_training:
        points["value"] *= points.deals
        groups = points.groupby(points.index * TRAINING_POINTS // len(points))
        points = groups.agg({"place": "last", "value": "sum", "deals": "sum", "deviation": "mean"})
        points["value"] /= points.deals
    return points


def _over_deals(points: pd.DataFrame, figure: str) -> np.ndarray:
    """Each point's value and interval. The ends are NaN where the curve does not say enough to give one."""
    if figure == "win_rate" and points.deals.notna().all():
        ends = [proportion(round(point.value * point.deals), point.deals)[1:] for point in points.itertuples()]
        return np.column_stack([points.value, np.array(ends, float)])
    freedom = points.deals - 1
    margin = student_t(freedom) * points.deviation / np.sqrt(freedom)
    return np.column_stack([points.value, np.maximum(points.value - margin, 0), points.value + margin])
