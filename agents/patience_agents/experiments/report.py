"""The report of a `Comparison`: one HTML page that needs no other file, with the verdicts first."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from patience_agents.evaluation.differences import ranking
from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.reports.charts import Chart, height_for
from patience_agents.reports.replay import replay_assets
from patience_agents.reports.templating import render_template
from patience_agents.storage.files import FORMAT, versions

CHART_WIDTH = 6.4  # inches
CHART_HEIGHT = 3.8


def report_page(comparison: Any) -> str:
    most_rows = max(map(len, comparison.games.values()), default=0)
    return render_template(
        "report.html",
        games={game: _section(own, height_for(most_rows)) for game, own in comparison.comparisons.items()},
        failures=comparison.failures,
        versions=versions(),
        assets=replay_assets(),
        format=FORMAT,
    )


def _section(comparison: Any, headline_height: float) -> dict[str, Any]:
    charts = {}
    if any(comparison.curves):
        charts["Learning curves"] = _picture(comparison.plot_learning_curves())
    charts["Final scores"] = _picture(comparison.plot_scores())
    return {
        "verdict": comparison.verdict,
        "headline": _picture(comparison.plot_headline(), headline_height),
        "table": comparison._repr_html_(),
        "step_limit": f"{comparison.played[0].config.game.step_limit:,}",
        "charts": charts,
        "replays": _replays(comparison),
    }


def _picture(chart: Chart, height: float = CHART_HEIGHT) -> str:
    chart.set_size_inches(CHART_WIDTH, height)
    chart.axes[0].set_title("", loc="right")  # The page's headings name the game.
    return b64encode(chart.png()).decode()


def _replays(comparison: Any) -> dict[str, str]:
    """By title, the deals on which each of the two leading agents most outplayed the other, in their first runs."""
    name_of = {played: name for name, played in comparison.evaluations.items()}
    leaders = [comparison.runs[agent][0] for agent in ranking(comparison.runs)[:2]]
    leaders = leaders or [played for played in name_of if not played.is_bound][:1]
    if not leaders:
        return {}
    deals: dict[str, int] = {}
    for ours, theirs in zip(leaders, reversed(leaders), strict=True):
        deals |= _widest_lead(name_of[ours], ours, theirs)
    if not deals:
        first = leaders[0].games["deal"][0]
        reason = "the agents never differ in score" if len(leaders) > 1 else "there is no other agent to part from"
        deals[f"Deal {first}: the first, since {reason}"] = first
    names = [name_of[played] for played in leaders]
    return {title: _replay(comparison, deal, names) for title, deal in deals.items()}


def _widest_lead(name: str, ours: Evaluation, theirs: Evaluation) -> dict[str, int]:
    """The deal where one agent was furthest ahead, under its title. It is empty if that agent was never ahead."""
    score = ours.games["score"].astype(int)
    lead = score - theirs.games["score"]
    indices = np.flatnonzero(ours.games["won"] & ~theirs.games["won"])
    kind = "widest lead where only it won"
    if ours.config.game.headline != "win_rate" or not len(indices):
        indices = np.flatnonzero(lead > 0)
        kind = "widest lead"
    if not len(indices):
        return {}
    best = indices[lead[indices].argmax()]
    deal = ours.games["deal"][best]
    return {f"Deal {deal}: {name}'s {kind}, {score[best]} to {score[best] - lead[best]}": deal}


def _replay(comparison: Any, deal: int, names: Sequence[str]) -> str:
    try:
        return comparison.replay(deal, *names).fragment()
    except Exception as error:  # A user's agent may not repeat itself, or may fail in any way.
        return f"<p>{escape(str(error))}</p>"
