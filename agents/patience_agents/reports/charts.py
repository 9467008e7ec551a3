"""Charts of results. They are built without pyplot, so they need no display and leave no global state."""

import io
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.rows import (
    DIFFERENCES,
    Row,
    agent_label,
    by_game,
    estimate,
    heading,
    headline_of,
    is_bound,
    is_set_against_itself,
    scale_of,
)
from patience_agents.evaluation.statistics import proportion
from patience_agents.reports.lettering import draw_name, shortened

# Our agents have the colours of Okabe and Ito's palette, which stay distinct under colour blindness.
_OURS = {
    "random": "#999999",
    "greedy": "#E69F00",
    "ppo": "#0072B2",
    "ppo-mlp": "#56B4E9",
    "planner": "#009E73",
    "solver": "#444444",
}
_OTHERS = ("#CC79A7", "#D55E00", "#332288", "#882255", "#117733", "#999933")
_LEGEND_WIDTH = 54  # characters


class Chart(Figure):
    """A Matplotlib figure that shows itself in a notebook."""

    def png(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=110)
        return content.getvalue()

    _repr_png_ = png


def panels(titles: Sequence[str], height: float, width: float = 5.2) -> tuple[Chart, list[Axes]]:
    """A chart with a panel of this size, in inches, for each title. There are two panels to a row."""
    columns = min(len(titles), 2)
    rows = math.ceil(len(titles) / columns)
    chart = Chart(figsize=(width * columns, height * rows), layout="constrained")
    for place, title in enumerate(titles, start=1):
        axis = chart.add_subplot(rows, columns, place, axisbelow=True)
        axis.spines[["top", "right"]].set_visible(False)
        axis.set_title(title, loc="right", fontsize=10)
    return chart, chart.axes


def height_for(bars: int) -> float:
    return 1.0 + 0.36 * bars


def colours_for(rows: Sequence[Row]) -> dict[str, str]:
    """A colour for each agent's name."""
    others = dict.fromkeys(row["agent"] for row in rows if row["agent"] not in _OURS)
    return _OURS | dict(zip(others, itertools.cycle(_OTHERS)))


def headline_chart(rows: Sequence[Row], figure: str | None = None) -> Chart:
    """A panel for each game, with this figure for every agent. By default it is the game's headline figure."""
    games = by_game(rows)
    titles = [f"{game}, {own[0]['deals']:,} deals" for game, own in games.items()]
    chart, axes = panels(titles, height_for(max(map(len, games.values()))))
    for axis, own in zip(axes, games.values(), strict=True):
        _draw_bars(axis, own, figure or headline_of(own[0]), colours_for(rows))
    return chart


def difference_chart(rows: Sequence[Row]) -> Chart:
    """Two panels for each game, with each agent's paired difference from the baseline in wins and in score."""
    compared = [row for row in rows if "win_diff" in row]
    if not compared:
        raise ValueError("there are no differences, since the baseline has no results: choose another with `against`")
    others = [row for row in compared if not is_set_against_itself(row) and not is_bound(row)]
    games = by_game(others) or by_game(compared)  # If the baseline played alone, it is shown level with itself.
    shown = list(itertools.product(games, DIFFERENCES.values()))
    chart, axes = panels([game for game, _ in shown], height_for(max(map(len, games.values()))))
    for axis, (game, figure) in zip(axes, shown, strict=True):
        _draw_bars(axis, games[game], figure, colours_for(rows))
        axis.axvline(0, color="black", linewidth=0.8)
    return chart


def _draw_bars(axis: Axes, rows: Sequence[Row], figure: str, colours: Mapping[str, str]) -> None:
    for place, row in enumerate(rows):
        value, low, high = (scale_of(figure) * (row[figure] if end is None else end) for end in estimate(row, figure))
        colour = colours[row["agent"]]
        if figure == "mean_score":  # Scores are far from zero, so their bars would all look alike.
            axis.plot(value, place, "D" if row["sees_all_cards"] else "o", color=colour, markersize=8)
        elif row["sees_all_cards"]:
            axis.barh(place, value, 0.66, color="white", edgecolor="#444444", hatch="///")
        else:
            axis.barh(place, value, 0.66, color=colour)
        axis.plot([low, high], [place, place], color="black", linewidth=1.2, marker="|")
        axis.annotate(f"{value:.2f}", (max(high, 0), place), (7, 0), textcoords="offset points", va="center", size=9)
    axis.set_yticks(range(len(rows)))
    names = [agent_label(row).replace(" (bound", "\n(bound") for row in rows]
    axis.set_yticklabels(list(map(draw_name, axis.get_yticklabels(), names)), fontsize=9)
    axis.set_xlabel(heading(rows[0], figure).replace(" - ", " minus ") + " (95% interval)", parse_math=False)
    axis.set_ylim(len(rows) - 0.4, -0.6)
    axis.margins(x=0.17)
    axis.grid(axis="x", color="#e4e4e4")


def score_chart(games: Mapping[str, Mapping[str, Sequence[Evaluation]]], colours: Mapping[str, str]) -> Chart:
    """A panel for each game, with how often each agent ends with each score. An agent's seeds are taken together."""
    chart, axes = panels(list(games), 3.6, width=6.4)
    for axis, agents in zip(axes, games.values(), strict=True):
        lowest = min(int(run.games["score"].min()) for runs in agents.values() for run in runs)
        lines = {}
        for label, runs in agents.items():
            scores = np.concatenate([run.games["score"] for run in runs])
            counts = np.bincount(scores)[lowest:]
            shares = 100 * np.array([proportion(count, len(scores)) for count in counts])
            if len(runs) > 1:  # The seeds share their deals, so these intervals do not hold.
                shares[:, 1:] = np.nan
            lines[label] = draw_line(axis, lowest + np.arange(len(counts)), shares, colours[runs[0].agent])
        axis.set(xlabel="final score", ylabel="deals, %", ylim=(0, None))
        add_legend(axis, lines)
    return chart


def draw_line(axis: Axes, places: np.ndarray, estimates: np.ndarray, colour: str) -> Any:
    """Draw a line and its band, from a value, a low end and a high end for each place. Return the line."""
    values, low, high = estimates.T
    axis.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
    return axis.plot(places, values, color=colour, marker=".")[0]


def add_legend(axis: Axes, lines: Mapping[str, Any]) -> None:
    """Name the lines below the panel, clear of the data."""
    longest = max(len(shortened(name)) for name in lines)
    legend = axis.legend(
        lines.values(),
        ["name"] * len(lines),  # The names are set afterwards, since Matplotlib hides one that starts with "_".
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.8,
        ncols=min(4, _LEGEND_WIDTH // (longest + 5)),
        frameon=False,
        fontsize=9,
    )
    for text, name in zip(legend.get_texts(), lines, strict=True):
        draw_name(text, name)
