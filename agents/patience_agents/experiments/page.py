"""The report: one HTML page that needs nothing else, and that answers first."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from patience_agents.evaluation.tables import game_label, headline_of, html_table, is_bound
from patience_agents.reports.charts import Chart
from patience_agents.reports.replay import replay_assets
from patience_agents.reports.templating import render_template
from patience_agents.storage.files import FORMAT

WIDTH, HEIGHT = 6.4, 3.8  # of a chart, in inches


def report_page(comparisons: Sequence[Any], failures: Sequence[str], versions: Mapping[str, str]) -> str:
    height = 1.0 + 0.36 * max((len(comparison.rows) for comparison in comparisons), default=0)
    games = [_section(comparison, height) for comparison in comparisons]
    return render_template(
        "report.html", games=games, failures=failures, versions=versions, assets=replay_assets(), format=FORMAT
    )


def _section(comparison: Any, headline_height: float) -> dict[str, Any]:
    charts = {"Learning curves": comparison.plot_learning_curves()} if any(comparison.curves) else {}
    charts["Final scores"] = comparison.plot_scores()
    return {
        "name": game_label(comparison.rows[0]),
        "verdict": comparison.verdict,
        "headline": _picture(comparison.plot_headline(), headline_height),
        "table": html_table(comparison.timed_rows),
        "charts": {description: _picture(chart, HEIGHT) for description, chart in charts.items()},
        "replays": {title: _replay(comparison, deal, names) for title, deal, names in _deals_to_replay(comparison)},
    }


def _picture(chart: Chart, height: float) -> str:
    """The page's headings name the game."""
    chart.set_size_inches(WIDTH, height)
    chart.axes[0].set_title("", loc="right")
    return b64encode(chart.png()).decode()


def _deals_to_replay(comparison: Any) -> Iterator[tuple[str, int, list[str]]]:
    """For each of the two leading agents, in its first run, the deal on which it most outplayed the other."""
    names = [comparison.runs[name][0] for name in comparison.ranking[:2]]
    rows = dict(zip(comparison.evaluations, comparison.rows, strict=True))
    names = names or [name for name, row in rows.items() if not is_bound(row)][:1]
    games, shown = [comparison.evaluations[name].games for name in names], False
    by_wins = headline_of(comparison.rows[0]) == "win_rate"
    for name, ours, theirs in zip(names, games, games[::-1], strict=True):
        ahead = ours["score"].astype(int) - theirs["score"] + 256 * by_wins * (ours["won"] & ~theirs["won"])
        if ahead.max() > 0:
            best, shown = ahead.argmax(), True
            among = "only it won" if ahead[best] >= 256 else "it was ahead"
            scores = f"{ours['score'][best]} to {theirs['score'][best]}"
            yield (
                f"Deal {ours['deal'][best]}: {name}'s widest lead where {among}, {scores}",
                int(ours["deal"][best]),
                names,
            )
    if names and not shown:
        why = "the agents never differ in score" if len(names) > 1 else "there is no other agent to part from"
        yield f"Deal {comparison.deals[0]}: the first, since {why}", int(comparison.deals[0]), names


def _replay(comparison: Any, deal: int, names: Sequence[str]) -> str:
    try:
        return comparison.replay(deal, *names).fragment()
    except Exception as error:  # a user's agent may not repeat itself, or may fail
        return f"<p>{escape(str(error))}</p>"
