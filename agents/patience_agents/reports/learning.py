"""Learning curves: each agent's mean over its seeds with a band, and the baseline's level for scale."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.ticker import EngFormatter
from scipy.special import stdtrit

from patience_agents.evaluation.statistics import mean, proportion
from patience_agents.evaluation.tables import FIGURES, Row, by_algorithm, by_game, estimate, game_label, headline_of
from patience_agents.reports.charts import Chart, add_legend, colours_for, panels
from patience_gym.lowlevel import refuse_unknown

Curve = Sequence[Mapping[str, float]]
AGAINST = {"steps": "training steps", "cpu_seconds": "CPU seconds of training"}
POINTS = 20


def learning_chart(rows: Sequence[Row], curves: Sequence[Curve], against: str = "steps") -> Chart:
    """A curve for each row, or none: of validation deals or, for a run that has none, of its training games."""
    refuse_unknown([against], AGAINST, "axis")
    games = by_game([row for row, curve in zip(rows, curves, strict=True) if curve])
    if not games:
        raise ValueError("none of these agents has a learning curve: those come from train")
    chart, axes = panels(len(games), 3.6, width=6.4 if len(games) == 1 else 5.2)
    colours = colours_for(rows)
    for axis, (game, (first, *_)) in zip(axes, games.items(), strict=True):
        figure, lines = headline_of(first), {}
        name, scale = FIGURES[figure]
        for (its_game, label), runs in by_algorithm(rows).items():
            own, row = [curves[index] for index in runs if curves[index]], rows[runs[0]]
            if its_game == game and own:
                places, middle, low, high = _summarise(own, figure, against)
                notes = [f"{len(own)} seeds"] * (len(own) > 1) + ["in training"] * ("games" in own[0][0])
                label += f" ({', '.join(notes)})" * bool(notes)
                (lines[label],) = axis.plot(places, scale * middle, color=colours[row["agent"]], marker=".")
                axis.fill_between(
                    places, scale * low, scale * high, color=colours[row["agent"]], alpha=0.2, linewidth=0
                )
            elif game_label(row) == game and estimate(row, "win_diff") == (0, 0, 0):
                lines[label] = axis.axhline(scale * row[figure], color=colours[row["agent"]], linestyle="--")
        axis.set(xlabel=AGAINST[against], ylabel=name, xlim=(0, None))
        axis.xaxis.set_major_formatter(EngFormatter(sep=""))
        axis.grid(axis="y", color="#e4e4e4")
        axis.set_title(game, loc="right", fontsize=10)
        add_legend(axis, lines)
    return chart


def _summarise(curves: Sequence[Curve], figure: str, against: str) -> tuple[np.ndarray, ...]:
    """The seeds' mean and its 95% interval, over the stretch that all of them have. One run's is over its deals."""
    lines = [_pooled(curve, figure, against) for curve in curves]
    first, last = max(places[0] for places, _ in lines), min(places[-1] for places, _ in lines)
    places = lines[0][0] if len(lines) == 1 else np.linspace(first, max(first, last), max(len(own) for own, _ in lines))
    values = np.array([np.interp(places, *line) for line in lines])
    if len(curves) == 1:
        return places, values[0], *_interval(curves[0], figure, values[0])
    possible = 0, 1 if figure == "win_rate" else np.inf
    return places, *np.array([mean(column).within(*possible) for column in values.T], float).T


def _interval(curve: Curve, figure: str, values: np.ndarray) -> np.ndarray:
    """The low and the high ends. A curve that does not tell its deals, or its scores' spread, has no band."""
    table = np.array(
        [(point.get("games", point.get("deals", np.nan)), point.get("score_deviation", np.nan)) for point in curve]
    )
    groups = np.array_split(table, len(values))
    deals = np.array([group[:, 0].sum() if "games" in curve[0] else group[:, 0].min() for group in groups])
    if figure == "win_rate" and np.isfinite(deals).all():
        return np.array(
            [proportion(round(value * own), int(own))[1:] for value, own in zip(values, deals, strict=True)], float
        ).T
    freedom = np.where(deals > 1, deals - 1, np.nan)
    margins = stdtrit(freedom, 0.975) * [group[:, 1].mean() for group in groups] / np.sqrt(freedom)
    return np.array([np.maximum(values - margins, 0), values + margins])


def _pooled(curve: Curve, figure: str, against: str) -> tuple[np.ndarray, np.ndarray]:
    """A curve of training games has many points of few games each, and its time is by the clock."""
    key = "seconds" if against == "cpu_seconds" and "games" in curve[0] else against
    if not all(key in point and figure in point for point in curve):
        raise ValueError(f"each point of a learning curve needs {key!r} and {figure!r}")
    table = np.array([(point[key], point[figure], point.get("games", 1)) for point in curve], float)
    groups = np.array_split(table, min(POINTS, len(table)))
    means = [np.average(group[:, 1], weights=group[:, 2]) for group in groups]
    return np.array([group[-1, 0] for group in groups]), np.array(means)
