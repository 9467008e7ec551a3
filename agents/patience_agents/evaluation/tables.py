"""Result rows as tables for people, with each interval beside its figure."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from tabulate import tabulate

from patience_gym.game import find_game

Row = Mapping[str, Any]
BOUND_LABEL = "solver (bound: sees all cards)"


def is_bound(row: Row) -> bool:
    return "unknown" in row


def agent_label(row: Row) -> str:
    if is_bound(row):
        return BOUND_LABEL
    seed = [] if row["seed"] is None else [f"seed {row['seed']}"]
    notes = ", ".join(
        seed + ["avoid_loops"] * row.get("avoid_loops", False) + ["sees all cards"] * row["sees_all_cards"]
    )
    return f"{row['agent']} ({notes})" if notes else row["agent"]


def game_label(row: Row) -> str:
    """The id, and any options that are not at their defaults."""
    defaults = find_game(row["env"]).rule_options()
    changed = [f"{name}={value}" for name, value in row["env_options"].items() if value != defaults[name]]
    return " ".join([row["env"], *changed])


def by_game(rows: Sequence[Row]) -> dict[str, list[Row]]:
    games: dict[str, list[Row]] = {}
    for row in rows:
        games.setdefault(game_label(row), []).append(row)
    return games


def estimate(row: Row, name: str) -> tuple[Any, Any, Any]:
    """A figure and the ends of its interval."""
    prefix = {"win_rate": "", "mean_score": "score_"}.get(name, f"{name}_")
    return row.get(name), row.get(f"{prefix}ci_low"), row.get(f"{prefix}ci_high")


def _figure(row: Row, name: str, scale: int, sign: str = "") -> str:
    value, low, high = (None if part is None else f"{part * scale:{sign}.2f}" for part in estimate(row, name))
    if value is None or (sign and estimate(row, name) == (0, 0, 0)):
        return ""
    return value if low is None else f"{value} [{low}, {high}]"


def cells(rows: Sequence[Row]) -> list[list[str]]:
    """The headings and the rows of one game's table. Columns with nothing to say are left out."""
    by_wins = find_game(rows[0]["env"]).headline == "win_rate"
    over_random = (
        ("wins - random's, %", "random_win_diff", 100) if by_wins else ("score - random's", "random_score_diff", 1)
    )
    columns = {
        "agent": [agent_label(row) for row in rows],
        "win rate, %": [_figure(row, "win_rate", 100) for row in rows],
        "mean score": [_figure(row, "mean_score", 1) for row in rows],
        "wins - greedy's, %": [_figure(row, "win_diff", 100, "+") for row in rows],
        "score - greedy's": [_figure(row, "score_diff", 1, "+") for row in rows],
        over_random[0]: [_figure(row, *over_random[1:], "+") for row in rows],
        "winnable won, %": [_figure(row, "winnable_won", 100) for row in rows],
        "short of best": [_figure(row, "score_gap", 1) for row in rows],
        "undecided": [f"{row['unknown']:,}" if "unknown" in row else "" for row in rows],
        "cut off": [f"{row['truncated']:,}" for row in rows],
        "ILLEGAL MOVES": [f"{row['illegal_moves']:,}" if row["illegal_moves"] else "" for row in rows],
    }
    shown = [[heading, *column] for heading, column in columns.items() if any(column)]
    return [list(line) for line in zip(*shown, strict=True)]


def _title(game: str, rows: Sequence[Row]) -> str:
    return f"{game}: {rows[0]['deals']:,} deals, 95% intervals"


def text_table(rows: Sequence[Row]) -> str:
    blocks = []
    for game, its_rows in by_game(rows).items():
        table = [[cell if cell.isprintable() else repr(cell) for cell in line] for line in cells(its_rows)]
        lines = tabulate(table, "firstrow", "simple", disable_numparse=True)
        blocks.append(f"{_title(game, its_rows)}\n{lines}")
    return "\n\n".join(blocks)


def html_table(rows: Sequence[Row]) -> str:
    def line(tag: str, texts: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    tables = []
    for game, its_rows in by_game(rows).items():
        headings, *body = cells(its_rows)
        tables.append(
            # The class keeps a notebook from reading dollar signs in names as mathematics.
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(_title(game, its_rows))}</caption>'
            f"<thead>{line('th', headings)}</thead>"
            f"<tbody>{''.join(line('td', texts) for texts in body)}</tbody></table>"
        )
    return "".join(tables)
