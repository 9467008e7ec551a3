"""Charts. They are built without pyplot, so they need no display and leave no global state."""

import io
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.statistics import proportion
from patience_agents.evaluation.tables import Row, agent_label, by_game, estimate, game_label, is_bound
from patience_gym.game import find_game

# Okabe and Ito's palette, which stays distinct under colour blindness.
_KNOWN = {"random": "#999999", "greedy": "#E69F00", "ppo": "#0072B2", "ppo-mlp": "#56B4E9", "planner": "#009E73"}
_OTHERS = ("#CC79A7", "#D55E00", "#332288", "#882255", "#117733", "#999933")
_AXES = {
    "win_rate": ("win rate, %", 100),
    "mean_score": ("mean score", 1),
    "win_diff": ("win rate minus greedy's, %", 100),
    "score_diff": ("mean score minus greedy's", 1),
}


class Chart(Figure):
    """A Matplotlib figure that shows itself in a notebook."""

    def png(self) -> bytes:
        content = io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
            self.savefig(content, format="png", dpi=110)
        return content.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()


def panels(count: int, height: float, width: float = 5.2) -> tuple[Chart, list[Axes]]:
    columns = min(count, 2)
    rows = -(-count // columns)
    chart = Chart(figsize=(width * columns, height * rows), layout="constrained")
    axes = [chart.add_subplot(rows, columns, index + 1) for index in range(count)]
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.set_axisbelow(True)
    return chart, axes


def headline_chart(rows: Sequence[Row], figure: str | None = None) -> Chart:
    """A panel for each game: this figure, or else the game's headline one, for every agent."""
    games = by_game(rows)
    chart, axes = panels(len(games), 1.0 + 0.36 * max(map(len, games.values())))
    for axis, (game, its_rows) in zip(axes, games.items(), strict=True):
        _bars(axis, its_rows, figure or find_game(its_rows[0]["env"]).headline, _colours(rows))
        axis.set_title(f"{game}, {its_rows[0]['deals']:,} deals", loc="right", fontsize=10)
    return chart


def difference_chart(rows: Sequence[Row]) -> Chart:
    """For one game, each agent's paired difference from greedy, in wins and in score."""
    others = [row for row in rows if estimate(row, "win_diff") != (0, 0, 0) and not is_bound(row)]
    chart, axes = panels(2, 1.0 + 0.36 * max(len(others), 1))
    for axis, figure in zip(axes, ("win_diff", "score_diff"), strict=True):
        _bars(axis, others, figure, _colours(rows))
        axis.axvline(0, color="black", linewidth=0.8)
    return chart


def score_chart(evaluations: Sequence[Evaluation]) -> Chart:
    """For one game, how often each agent ends with each score."""
    rows = [evaluation.row() for evaluation in evaluations]
    chart, (axis,) = panels(1, 3.4, width=7)
    lowest = min(int(evaluation.games["score"].min()) for evaluation in evaluations)
    lines = []
    for evaluation, row in zip(evaluations, rows, strict=True):
        counts, colour = np.bincount(evaluation.games["score"])[lowest:], _colours(rows)[row["agent"]]
        share, low, high = 100 * np.array([proportion(count, evaluation.deals) for count in counts], float).T
        scores = lowest + np.arange(len(counts))
        lines += axis.plot(scores, share, color=colour, marker=".")
        axis.fill_between(scores, low, high, color=colour, alpha=0.2, linewidth=0)
    axis.set(xlabel="final score", ylabel="deals, % (95% interval)", ylim=(0, None))
    axis.set_title(game_label(rows[0]), fontsize=10)
    _legend(axis, lines, map(agent_label, rows))
    return chart


def learning_chart(rows: Sequence[Row], curves: Sequence[Sequence[Mapping[str, float]]]) -> Chart:
    """The headline figure over training, a line for each row that has a curve, with greedy's level for scale."""
    games = by_game([row for row, curve in zip(rows, curves, strict=True) if curve])
    if not games:
        raise ValueError("none of these agents has a learning curve: those come from train")
    chart, axes = panels(len(games), 3.1)
    for axis, game in zip(axes, games, strict=True):
        lines: dict[str, Any] = {}
        for row, curve in zip(rows, curves, strict=True):
            figure, colour = find_game(row["env"]).headline, _colours(rows)[row["agent"]]
            label, scale = _AXES[figure]
            if game_label(row) == game and curve:
                steps, values = smoothed(curve, figure)
                (lines[row["agent"]],) = axis.plot(steps, scale * values, color=colour, linewidth=1.2)
                axis.set(xlabel="training steps", ylabel=f"{label}, in training")
            elif game_label(row) == game and estimate(row, "win_diff") == (0, 0, 0):
                lines[row["agent"]] = axis.axhline(scale * row[figure], color=colour, linestyle="--")
                axis.axhspan(*(scale * (end or 0) for end in estimate(row, figure)[1:]), color=colour, alpha=0.15)
        axis.xaxis.set_major_formatter(EngFormatter(sep=""))
        axis.set_title(game, fontsize=10)
        _legend(axis, lines.values(), lines)
    return chart


def smoothed(curve: Sequence[Mapping[str, float]], figure: str, points: int = 20) -> tuple[np.ndarray, np.ndarray]:
    """Pool neighbouring points of a curve, weighting each by its games."""
    table = np.array([(point["steps"], point[figure], point["games"]) for point in curve])
    groups = np.array_split(table, min(points, len(table)))
    return np.array([group[-1, 0] for group in groups]), np.array(
        [np.average(group[:, 1], weights=group[:, 2]) for group in groups]
    )


def _bars(axis: Axes, rows: Sequence[Row], figure: str, colours: Mapping[str, str]) -> None:
    label, scale = _AXES[figure]
    for place, row in enumerate(rows):
        value, low, high = (scale * (row[figure] if part is None else part) for part in estimate(row, figure))
        style = {"color": "white", "edgecolor": "#444444", "hatch": "///"} if row["sees_all_cards"] else {}
        if figure == "mean_score":  # far from zero, where bars would all look alike
            axis.plot(value, place, "D" if style else "o", color=colours[row["agent"]], markersize=8)
        else:
            axis.barh(place, value, 0.66, **{"color": colours[row["agent"]], **style})  # type: ignore[arg-type]
        axis.plot([low, high], [place, place], color="black", linewidth=1.2, marker="|")
        axis.annotate(
            f"{value:.2f}", (max(high, 0), place), (7, 0), textcoords="offset points", va="center", fontsize=9
        )
    names = [agent_label(row).replace(" (bound", "\n(bound") for row in rows]
    axis.set_yticks(range(len(rows)), [_shortened(name) for name in names], parse_math=False, fontsize=9)
    axis.set(xlabel=f"{label} (95% interval)", ylim=(max(len(rows), 1) - 0.4, -0.6))
    axis.margins(x=0.17)
    axis.grid(axis="x", color="#e4e4e4")


def _colours(rows: Sequence[Row]) -> dict[str, str]:
    unknown = [name for name in dict.fromkeys(row["agent"] for row in rows) if name not in _KNOWN]
    colours = _KNOWN | {name: _OTHERS[index % len(_OTHERS)] for index, name in enumerate(unknown)}
    return colours | {row["agent"]: "#444444" for row in rows if is_bound(row)}


def _shortened(name: str) -> str:
    return name if len(name) <= 36 else f"{name[:12]}…{name[-22:]}"


def _legend(axis: Axes, handles: Iterable[Any], names: Iterable[str]) -> None:
    """Names are set afterwards, as Matplotlib hides one that starts with _ and reads $ as mathematics."""
    names = list(names)
    legend = axis.legend(list(handles), ["name"] * len(names), frameon=False, fontsize=9)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_shortened(name), parse_math=False)
