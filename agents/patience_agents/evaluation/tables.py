"""Rows of results as text, HTML and LaTeX, with each interval beside its figure. Users' names stay plain text."""

import re
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np
import pandas as pd

from patience_agents.evaluation.rows import (
    DIFFERENCES,
    Row,
    agent_label,
    by_game,
    estimate,
    heading,
    headline_of,
    is_set_against_itself,
    scale_of,
)

WIDTH = 100  # characters; a wider table is printed in parts

# Pandas escapes only the first group and three of the last, which leaves a name such as "[a]" to break the document.
_LATEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}  # These have a meaning at the start of a line, or in a ligature.
    | {sign: f"\\text{word}{{}}" for sign, word in _LATEX_WORDS.items()}
)


def figure_cell(row: Row, figure: str, scale: int | None = None) -> str:
    """A figure and its interval, such as "2.50 [2.10, 2.90]", or nothing if the row does not have it."""
    is_difference = figure.endswith("_diff")
    if row.get(figure) is None or (is_difference and is_set_against_itself(row, figure)):
        return ""
    style = "+.2f" if is_difference else ".2f"
    scale = scale or scale_of(figure)
    value, *ends = (format(scale * part, style) for part in estimate(row, figure) if part is not None)
    return f"{value} [{', '.join(ends)}]" if ends else value


def agents_frame(rows: Sequence[Row], brief: bool = False) -> pd.DataFrame:
    """The cells of one game's table. Columns with nothing to say are left out, and a `brief` one fits a page."""
    lead = DIFFERENCES[headline_of(rows[0])]
    leads = [lead] if brief else ["win_diff", "score_diff", f"random_{lead}", "winnable_won", "score_gap"]

    def cells(row: Row) -> dict[str, str]:
        effort = row["settings"].get("effort")
        line = {
            "features": str(row["settings"].get("features", "")),
            "effort": f"{effort:,.12g}" if isinstance(effort, int | float) else "",
        }
        for figure in ["win_rate", "mean_score", *leads]:
            line[heading(row, figure)] = figure_cell(row, figure)
        if not brief:
            line["undecided"] = f"{row['unknown']:,}" if "unknown" in row else ""
            line["cut off"] = f"{row['truncated']:,}"
            line["CPU ms a game"] = _milliseconds(row.get("cpu_seconds_per_game"))
        line["ILLEGAL MOVES"] = f"{row['illegal_moves']:,}" if row["illegal_moves"] else ""
        return line

    frame = pd.DataFrame(map(cells, rows), index=map(agent_label, rows))
    return frame.loc[:, frame.ne("").any()].rename_axis(columns="agent")


def _milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else np.format_float_positional(1000 * seconds, 2, fractional=False, trim="-")


def seeds_frame(rows: Sequence[Row]) -> pd.DataFrame:
    """The cells of one game's second table, which sums up each agent that has several seeds. It may be empty."""
    lines = {}
    for row in rows:
        if summary := row.get("across_seeds"):
            scale = scale_of(summary["figure"])
            iqm = figure_cell(summary, "iqm", scale) if summary["seeds"] >= 4 else "under 4 seeds: the mean"
            lines[agent_label(row, with_seed=False)] = {
                "seeds": str(summary["seeds"]),
                heading(row, summary["figure"]): figure_cell(summary, "mean", scale),
                "interquartile mean": iqm,
                heading(row, "beats_greedy"): figure_cell(summary, "beats_greedy"),
            }
    return pd.DataFrame.from_dict(lines, orient="index").rename_axis(columns="across seeds")


def _frames(rows: Sequence[Row], brief: bool = False) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    """Each game's title, and its one or two tables."""
    for game, own in by_game(rows).items():
        frames = [agents_frame(own, brief), seeds_frame(own)]
        yield f"{game}: {own[0]['deals']:,} deals, 95% intervals", [frame for frame in frames if len(frame)]


def text_table(rows: Sequence[Row]) -> str:
    games = []
    for title, frames in _frames(rows):
        texts = [frame.rename(index=_printable, columns=_printable).to_string(line_width=WIDTH) for frame in frames]
        games.append(title + "\n" + "\n\n".join(texts))
    # Pandas pads each line, and ends a heading with a backslash where the table goes on below.
    return re.sub(r" +\\?$", "", "\n\n".join(games), flags=re.MULTILINE)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def html_table(rows: Sequence[Row]) -> str:
    parts = []
    for title, frames in _frames(rows):
        parts.append(f"<p>{escape(title)}</p>")
        for frame in frames:
            unbroken = frame.replace(r", (?=[-+\d])", ",\N{NO-BREAK SPACE}", regex=True)  # within intervals
            parts.append(unbroken.to_html(border=0))
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def latex_table(rows: Sequence[Row]) -> str:
    """A `table` for each game, for a document that uses booktabs."""
    lines = []
    for title, frames in _frames(rows, brief=True):
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{_latex_text(title)}}}"]
        for frame in frames:
            escaped = frame.map(_latex_text).rename(index=_latex_text, columns=_latex_text)
            lines.append(escaped.to_latex(column_format="l" + "r" * len(frame.columns), escape=False) + r"\par\medskip")
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX)
    without_dashes = re.sub(r"-(?=-)", "-{}", escaped)
    return re.sub(r"(?<![\w)])-(?=\d)", "$-$", without_dashes)  # A hyphen before a number is a minus sign.
