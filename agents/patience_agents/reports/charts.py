"""Charts. They are built without pyplot, so they need no display and leave no global state."""

import io
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.statistics import proportion
from patience_agents.evaluation.tables import (
    Row,
    agent_label,
    baseline_of,
    by_algorithm,
    by_game,
    estimate,
    headline_of,
    is_bound,
)
from patience_agents.reports.lettering import LONGEST, lettering

# Okabe and Ito's palette, which stays distinct under colour blindness.
_KNOWN = {"random": "#999999", "greedy": "#E69F00", "ppo": "#0072B2", "ppo-mlp": "#56B4E9", "planner": "#009E73"}
_OTHERS = ("#CC79A7", "#D55E00", "#332288", "#882255", "#117733", "#999933")
_AXES = {
    "win_rate": ("win rate, %", 100),
    "mean_score": ("mean score", 1),
    "win_diff": ("win rate minus {baseline}'s, %", 100),
    "score_diff": ("mean score minus {baseline}'s", 1),
}


class Chart(Figure):
    """A Matplotlib figure that shows itself in a notebook."""

    def png(self) -> bytes:
        content = io.BytesIO()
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
        _bars(axis, its_rows, figure or headline_of(its_rows[0]), colours_for(rows))
        axis.set_title(f"{game}, {its_rows[0]['deals']:,} deals", loc="right", fontsize=10)
    return chart


def difference_chart(rows: Sequence[Row]) -> Chart:
    """For each game, each agent's paired difference from the baseline, in wins and in score."""
    others = [row for row in rows if estimate(row, "win_diff") != (0, 0, 0) and not is_bound(row)]
    games = by_game(others) or {"": []}
    chart, axes = panels(2 * len(games), 1.0 + 0.36 * max(1, *map(len, games.values())))
    for axis, ((game, own), figure) in zip(axes, product(games.items(), ("win_diff", "score_diff")), strict=True):
        _bars(axis, own, figure, colours_for(rows))
        axis.axvline(0, color="black", linewidth=0.8)
        axis.set_title(game if len(games) > 1 else "", loc="right", fontsize=10)
    return chart


def score_chart(evaluations: Sequence[Evaluation]) -> Chart:
    """For each game, how often each agent ends with each score. An agent's seeds are averaged."""
    rows = [evaluation.row() for evaluation in evaluations]
    games, groups = by_game(rows), by_algorithm(rows)
    chart, axes = panels(len(games), 3.6, width=6.4)
    for axis, game in zip(axes, games, strict=True):
        own = {label: runs for (its_game, label), runs in groups.items() if its_game == game}
        lowest = min(int(evaluations[index].games["score"].min()) for runs in own.values() for index in runs)
        lines = {}
        for label, runs in own.items():
            scores = np.concatenate([evaluations[index].games["score"] for index in runs])
            counts, colour = np.bincount(scores)[lowest:], colours_for(rows)[rows[runs[0]]["agent"]]
            places = lowest + np.arange(len(counts))
            (lines[label],) = axis.plot(places, 100 * counts / len(scores), color=colour, marker=".")
            if len(runs) == 1:
                _, low, high = 100 * np.array([proportion(count, len(scores)) for count in counts], float).T
                axis.fill_between(places, low, high, color=colour, alpha=0.2, linewidth=0)
        axis.set(xlabel="final score", ylabel="deals, %", ylim=(0, None))
        axis.set_title(game, loc="right", fontsize=10)
        add_legend(axis, lines)
    return chart


def _bars(axis: Axes, rows: Sequence[Row], figure: str, colours: Mapping[str, str]) -> None:
    (label, scale), baseline = _AXES[figure], baseline_of(rows[0] if rows else {}).replace("$", r"\$")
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
    letters = [lettering(name) for name in names]
    axis.set_yticks(range(len(rows)), [own["text"] for own in letters], parse_math=False, fontsize=9)
    for text, own in zip(axis.get_yticklabels(), letters, strict=True):
        text.set(**own)
    axis.set(xlabel=f"{label.format(baseline=baseline)} (95% interval)", ylim=(max(len(rows), 1) - 0.4, -0.6))
    axis.margins(x=0.17)
    axis.grid(axis="x", color="#e4e4e4")


def colours_for(rows: Sequence[Row]) -> dict[str, str]:
    unknown = [name for name in dict.fromkeys(row["agent"] for row in rows) if name not in _KNOWN]
    colours = _KNOWN | {name: _OTHERS[index % len(_OTHERS)] for index, name in enumerate(unknown)}
    return colours | {row["agent"]: "#444444" for row in rows if is_bound(row)}


def add_legend(axis: Axes, lines: Mapping[str, Any]) -> None:
    """Below the panel, clear of the data. Names are set afterwards, as Matplotlib hides one that starts with _."""
    columns = max(1, min(4, 54 // (min(max(map(len, lines)), LONGEST) + 5)))
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3.8, "ncols": columns}
    legend = axis.legend(list(lines.values()), ["name"] * len(lines), frameon=False, fontsize=9, **place)
    for text, name in zip(legend.get_texts(), lines, strict=True):
        text.set(**lettering(name))
