"""Rows of results, as `results.json` holds them: their figures, their labels, and how they are grouped."""

from collections.abc import Sequence
from typing import Any

from patience_agents.evaluation.statistics import Estimate
from patience_gym.lowlevel import find_game

Row = dict[str, Any]

# The heading of each figure that has an interval. Those whose heading ends in % are stored as fractions.
HEADINGS = {
    "win_rate": "win rate, %",
    "mean_score": "mean score",
    "win_diff": "wins - {baseline}'s, %",
    "score_diff": "score - {baseline}'s",
    "random_win_diff": "wins - random's, %",
    "random_score_diff": "score - random's",
    "winnable_won": "winnable won, %",
    "score_gap": "short of best",
    "beats_greedy": "beats {baseline}, %",
}
DIFFERENCES = {"win_rate": "win_diff", "mean_score": "score_diff"}


def heading(row: Row, figure: str) -> str:
    return HEADINGS[figure].format(baseline=row.get("baseline", "greedy"))


def scale_of(figure: str) -> int:
    """What a figure is multiplied by when it is shown."""
    return 100 if HEADINGS[figure].endswith("%") else 1


def _keys(figure: str) -> list[str]:
    prefix = {"win_rate": "", "mean_score": "score_"}.get(figure, f"{figure}_")
    return [figure, f"{prefix}ci_low", f"{prefix}ci_high"]


def as_entries(**estimates: Estimate) -> Row:
    """Figures and their intervals, under the keys that a row has for them."""
    return {key: part for name, found in estimates.items() for key, part in zip(_keys(name), found, strict=True)}


def estimate(row: Row, figure: str) -> Estimate:
    return Estimate(*map(row.get, _keys(figure)))


def is_bound(row: Row) -> bool:
    """Whether the row is the solver's."""
    return "unknown" in row


def is_set_against_itself(row: Row, difference: str = "win_diff") -> bool:
    """Whether this difference is from the row's own agent. Only then is the interval for wins a single point."""
    return estimate(row, difference.replace("score", "win")) == (0, 0, 0)


def headline_of(row: Row) -> str:
    """The figure that the row's game is played for: "win_rate" or "mean_score"."""
    return find_game(row["env"]).headline


def agent_label(row: Row, with_seed: bool = True) -> str:
    """The agent's name, followed by whatever a reader must know about how it played."""
    if is_bound(row):
        return "solver (bound: sees all cards)"
    notes = []
    if with_seed and row["seed"] is not None:
        notes.append(f"seed {row['seed']}")
    if (step := row.get("unfinished_at")) is not None:
        notes.append(f"unfinished at step {step:,}" if with_seed else "unfinished")
    if not row["avoid_loops"]:
        notes.append("avoid_loops off")
    if row["sees_all_cards"]:
        notes.append("sees all cards")
    return with_notes(row["agent"], notes)


def with_notes(name: str, notes: Sequence[str]) -> str:
    return f"{name} ({', '.join(notes)})" if notes else name


def game_label(row: Row) -> str:
    """The game's id, followed by any options that are not at their defaults."""
    defaults = find_game(row["env"]).rule_options()
    changed = [f"{name}={value}" for name, value in row["env_options"].items() if value != defaults[name]]
    return " ".join([row["env"], *changed])


def by_game(rows: Sequence[Row]) -> dict[str, list[Row]]:
    games: dict[str, list[Row]] = {}
    for row in rows:
        games.setdefault(game_label(row), []).append(row)
    return games


def by_agent(rows: Sequence[Row], items: Any) -> dict[str, list[Any]]:
    """Given one game's rows and an item for each, list the items of each agent's seeds under its label."""
    agents: dict[str, list[Any]] = {}
    for row, item in zip(rows, items, strict=True):
        agents.setdefault(agent_label(row, with_seed=False), []).append(item)
    return agents
