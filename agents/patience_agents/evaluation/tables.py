"""Result rows as tables for people, with each interval beside its figure."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from tabulate import tabulate

from patience_gym.lowlevel import find_game

Row = Mapping[str, Any]
WIDTH, WIDEST_NAME = 100, 40
FIGURES = {"win_rate": ("win rate, %", 100), "mean_score": ("mean score", 1)}
_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*`"}  # each has a meaning at the start of a line, or in a ligature
    | {sign: f"\\text{word}{{}}" for sign, word in _WORDS.items()}
)
BOUND_LABEL = "solver (bound: sees all cards)"


def is_bound(row: Row) -> bool:
    return "unknown" in row


def agent_label(row: Row) -> str:
    if is_bound(row):
        return BOUND_LABEL
    notes = []
    if row["seed"] is not None:
        notes.append(f"seed {row['seed']}")
    if not row["avoid_loops"]:
        notes.append("avoid_loops off")
    if row["sees_all_cards"]:
        notes.append("sees all cards")
    return f"{row['agent']} ({', '.join(notes)})" if notes else row["agent"]


def game_label(row: Row) -> str:
    """The id, and any options that are not at their defaults."""
    defaults = find_game(row["env"]).rule_options()
    changed = [f"{name}={value}" for name, value in row["env_options"].items() if value != defaults[name]]
    return " ".join([row["env"], *changed])


def headline_of(row: Row) -> str:
    """A row is plain JSON, so knows its game by the id alone."""
    return find_game(row["env"]).headline


def by_game(rows: Sequence[Row]) -> dict[str, list[Row]]:
    games: dict[str, list[Row]] = {}
    for row in rows:
        games.setdefault(game_label(row), []).append(row)
    return games


def by_algorithm(rows: Sequence[Row]) -> dict[tuple[str, str], list[int]]:
    """The indices of the rows that differ only in their seed, by the game and the agent's label without one."""
    groups: dict[tuple[str, str], list[int]] = {}
    for index, row in enumerate(rows):
        groups.setdefault((game_label(row), agent_label({**row, "seed": None})), []).append(index)
    return groups


def estimate(row: Row, name: str) -> tuple[Any, Any, Any]:
    """A figure and the ends of its interval."""
    prefix = {"win_rate": "", "mean_score": "score_"}.get(name, f"{name}_")
    return row.get(name), row.get(f"{prefix}ci_low"), row.get(f"{prefix}ci_high")


def is_set_against_itself(row: Row, name: str) -> bool:
    """Whether this difference is from the row's own agent. Only then has the difference in wins no interval."""
    return estimate(row, name.replace("score", "win")) == (0, 0, 0)


def figure_cell(row: Row, name: str, scale: int, sign: str = "") -> str:
    value, low, high = (None if part is None else f"{part * scale:{sign}.2f}" for part in estimate(row, name))
    if value is None or (name.endswith("_diff") and is_set_against_itself(row, name)):
        return ""
    return value if low is None else f"{value} [{low}, {high}]"


def baseline_of(row: Row) -> str:
    return row.get("baseline", "greedy")


def _milliseconds(seconds: float | None) -> str:
    return "" if seconds is None else np.format_float_positional(1000 * seconds, 2, fractional=False, trim="-")


def _effort(row: Row) -> str:
    effort = row["settings"].get("effort")
    return f"{effort:,.12g}" if isinstance(effort, int | float) else ""


def cells(rows: Sequence[Row]) -> list[list[str]]:
    """The headings and the rows of one game's table. Columns with nothing to say are left out."""
    by_wins = headline_of(rows[0]) == "win_rate"
    over_random = (
        ("wins - random's, %", "random_win_diff", 100) if by_wins else ("score - random's", "random_score_diff", 1)
    )
    columns = {
        "agent": [agent_label(row) for row in rows],
        "features": [str(row["settings"].get("features", "")) for row in rows],
        "effort": [_effort(row) for row in rows],
        "win rate, %": [figure_cell(row, "win_rate", 100) for row in rows],
        "mean score": [figure_cell(row, "mean_score", 1) for row in rows],
        f"wins - {baseline_of(rows[0])}'s, %": [figure_cell(row, "win_diff", 100, "+") for row in rows],
        f"score - {baseline_of(rows[0])}'s": [figure_cell(row, "score_diff", 1, "+") for row in rows],
        over_random[0]: [figure_cell(row, *over_random[1:], "+") for row in rows],
        "winnable won, %": [figure_cell(row, "winnable_won", 100) for row in rows],
        "short of best": [figure_cell(row, "score_gap", 1) for row in rows],
        "undecided": [f"{row['unknown']:,}" if "unknown" in row else "" for row in rows],
        "cut off": [f"{row['truncated']:,}" for row in rows],
        "CPU ms a game": [_milliseconds(row.get("cpu_seconds_per_game")) for row in rows],
        "ILLEGAL MOVES": [f"{row['illegal_moves']:,}" if row["illegal_moves"] else "" for row in rows],
    }
    shown = [[heading, *column] for heading, column in columns.items() if any(column) or heading == "agent"]
    return [list(line) for line in zip(*shown, strict=True)]


def seed_cells(rows: Sequence[Row]) -> list[list[str]]:
    """Likewise for the agents that have several seeds, if any has."""
    summaries = {agent_label({**row, "seed": None}): row["across_seeds"] for row in rows if "across_seeds" in row}
    if not summaries:
        return []
    name, scale = FIGURES[headline_of(rows[0])]
    body = [
        [
            label,
            str(own["seeds"]),
            figure_cell(own, "mean", scale),
            figure_cell(own, "iqm", scale) if own["seeds"] >= 4 else "under 4 seeds: the mean",
            figure_cell(own, "beats_greedy", 100),
        ]
        for label, own in summaries.items()
    ]
    return [["across seeds", "seeds", name, "interquartile mean", f"beats {baseline_of(rows[0])}, %"], *body]


def _tables(rows: Sequence[Row]) -> Iterator[tuple[str, list[list[list[str]]]]]:
    for game, own in by_game(rows).items():
        yield f"{game}: {own[0]['deals']:,} deals, 95% intervals", list(filter(None, [cells(own), seed_cells(own)]))


def text_table(rows: Sequence[Row]) -> str:
    return "\n\n".join(
        title + "\n" + "\n\n".join(part for table in tables for part in _fitted(table))
        for title, tables in _tables(rows)
    )


def _fitted(table: list[list[str]]) -> Iterator[str]:
    """The table in as many parts as it takes to fit a terminal, each with the first column."""
    printable = [[cell if cell.isprintable() else repr(cell) for cell in line] for line in table]

    def drawn(first: int, end: int) -> str:
        lines = [[textwrap.fill(line[0], WIDEST_NAME), *line[first:end]] for line in printable]
        return tabulate([line for line in lines if any(line[1:])], "firstrow", "simple", disable_numparse=True)

    first = 1
    for end in range(2, len(table[0]) + 1):
        if end == len(table[0]) or max(map(len, drawn(first, end + 1).splitlines())) > WIDTH:
            yield drawn(first, end)
            first = end


def html_table(rows: Sequence[Row]) -> str:
    def line(tag: str, texts: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    return "".join(
        # The class keeps a notebook from reading dollar signs in names as mathematics.
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{"" if index else escape(title)}</caption>'
        f"<thead>{line('th', headings)}</thead><tbody>{''.join(line('td', texts) for texts in body)}</tbody></table>"
        for title, tables in _tables(rows)
        for index, (headings, *body) in enumerate(tables)
    )


def latex_table(rows: Sequence[Row]) -> str:
    """A `table` for each game, for a document that uses booktabs. It has the headline figure, to fit a page."""

    def line(texts: Sequence[str]) -> str:
        return " & ".join(map(_latex_text, texts)) + r" \\"

    lines = []
    for (title, (full, *seeds)), own in zip(_tables(rows), by_game(rows).values(), strict=True):
        lead = "wins" if headline_of(own[0]) == "win_rate" else "score"
        wanted = (
            "agent",
            "features",
            "effort",
            "win rate, %",
            "mean score",
            f"{lead} - {baseline_of(own[0])}'s",
            "ILLEGAL",
        )
        main = [
            [cell for cell, heading in zip(texts, full[0], strict=True) if heading.startswith(wanted)] for texts in full
        ]
        lines += [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{_latex_text(title)}}}"]
        for headings, *body in (main, *seeds):
            lines += [rf"\begin{{tabular}}{{l{'r' * (len(headings) - 1)}}}", r"\toprule", line(headings), r"\midrule"]
            lines += [*map(line, body), r"\bottomrule", r"\end{tabular}\par\medskip"]
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _latex_text(text: str) -> str:
    escaped = " ".join(text.split()).translate(_LATEX)
    return re.sub(r"(?<![\w)])-(?=\d)", "$-$", re.sub(r"-(?=-)", "-{}", escaped))
