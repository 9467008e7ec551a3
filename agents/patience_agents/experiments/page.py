"""The report: one HTML page that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, Literal

from patience_agents.evaluation.tables import game_label, html_table, is_bound
from patience_agents.experiments.comparison import Comparison
from patience_agents.reports.templating import render_template
from patience_agents.store.files import FORMAT
from patience_gym.game import find_game
from patience_gym.rendering.svg import SUIT_DEFINITIONS

REPLAYS = 2  # for each game


def report_page(comparisons: Sequence[Comparison], failures: Sequence[str], versions: Mapping[str, str]) -> str:
    games = [_section(comparison) for comparison in comparisons]
    return render_template(
        "report.html", games=games, failures=failures, versions=versions, suits=SUIT_DEFINITIONS, format=FORMAT
    )


def _section(comparison: Comparison) -> dict[str, Any]:
    rows = comparison.rows
    charts = {"each agent's headline figure": comparison.plot_headline()}
    if any(getattr(evaluation.player, "curve", None) for evaluation in comparison.evaluations.values()):
        charts["learning curves"] = comparison.plot_learning_curves()
    charts["distribution of final scores"] = comparison.plot_scores()

    # The two best players, on the first deals where they part.
    headline = find_game(rows[0]["env"]).headline
    players = {name: row[headline] for name, row in zip(comparison.evaluations, rows, strict=True) if not is_bound(row)}
    names = sorted(players, key=players.__getitem__, reverse=True)[:2]
    by: Literal["won", "score"] = "won" if headline == "win_rate" else "score"
    deals = comparison.parting_deals(names[0], names[1], by).index if len(names) == 2 else []
    shown = list(deals[:REPLAYS]) or comparison.deals[:1].tolist()
    return {
        "name": game_label(rows[0]),
        "table": html_table(rows),
        "charts": {description: b64encode(chart.png()).decode() for description, chart in charts.items()},
        "replays": {f"Deal {deal}": _replay(comparison, deal, names) for deal in shown if names},
    }


def _replay(comparison: Comparison, deal: int, names: Sequence[str]) -> str:
    try:
        return comparison.replay(deal, *names).fragment()
    except ValueError as error:  # a user's model may not repeat itself
        return f"<p>{escape(str(error))}</p>"
