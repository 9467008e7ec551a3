"""Writing a `Comparison` to a folder of results, and reading its evaluations back. docs/formats.md has the formats."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.rows import Row, agent_label, by_game, game_label, is_bound
from patience_agents.experiments.report import report_page
from patience_agents.experiments.trials import TRAINED, Trial, key_digest
from patience_agents.loading import adjustable_settings, load_agent, resolve_agent
from patience_agents.players.arena import GAME
from patience_agents.players.names import BASELINES, SHIPPED_AGENTS
from patience_agents.solving.bound import SOLVED_GAME
from patience_agents.solving.search import Budget
from patience_agents.storage.files import FORMAT, csv_text, open_text, read_json, replacing, write_file, write_json
from patience_agents.storage.folders import Contents, hold_folder
from patience_agents.storage.migrations import unstated_settings, upgrade_row
from patience_gym.lowlevel import GameConfig, list_starts, refuse_unknown, starts_as_json

RESULTS = "results.json"
GAMES = "games.csv"
CHART = "chart.png"
REPORT = "report.html"
DETAILS = "details.json"
FILES = (RESULTS, GAMES, CHART, REPORT, DETAILS)
MANIFEST = "comparison.json"
STUDY_MANIFEST = "study.json"
GAME_COLUMNS = ["deal", "won", "score", "steps", "truncated", "illegal"]
LINES_AT_ONCE = 65536  # games.csv is written in pieces, so that a million deals take little memory.


def save(comparison: Any, folder: Path, overwrite: bool) -> None:
    """Write a comparison into a folder of its own, with a manifest."""
    if (folder / MANIFEST).exists() and not overwrite:
        raise ValueError(f"{folder} already holds results: pass overwrite=True, or choose another folder")
    request = {game: list(evaluations) for game, evaluations in comparison.games.items()}
    first = next((played for played in comparison.played if played.starts), None)
    starts = starts_as_json(first.config.game, first.env_options, first.starts) if first else None
    with hold_folder(folder, Contents(MANIFEST, FILES), request, resume=False, overwrite=overwrite) as held:
        write(comparison, held.folder)
        held.record(finished=True, starts=starts, budget=asdict(comparison.budget))


def write(comparison: Any, folder: Path) -> None:
    _write_games(folder / GAMES, comparison.played)
    write_json(folder / RESULTS, comparison.rows)
    write_json(folder / DETAILS, {"format": FORMAT, "rows": list(map(_details, comparison.played))})
    if comparison.rows:
        write_file(folder / CHART, comparison.plot_headline().png())
    write_file(folder / REPORT, report_page(comparison))


def _write_games(path: Path, evaluations: Sequence[Evaluation]) -> None:
    with replacing(path) as file:
        file.write(csv_text([["format", "env", "env_options", "agent", "seed", *GAME_COLUMNS]]).encode())
        for played in evaluations:
            options = " ".join(f"{name}={value}" for name, value in played.env_options.items())
            labels = csv_text([[FORMAT, played.env, options, played.agent, played.seed]]).removesuffix("\n")
            line = labels.replace("%", "%%") + ",%d" * len(GAME_COLUMNS) + "\n"
            for start in range(0, played.deals, LINES_AT_ONCE):
                records = played.games[GAME_COLUMNS][start : start + LINES_AT_ONCE].tolist()
                file.write("".join(line % record for record in records).encode())


def _details(played: Evaluation) -> dict[str, Any]:
    """What it takes to load an evaluation again, besides its row and its games."""
    details: dict[str, Any] = {"cpu_seconds": played.cpu_seconds, "curve": list(map(dict, played.curve))}
    if not played.deterministic:
        details["deterministic"] = False
    if played.is_bound:
        games = played.games
        unproven = np.flatnonzero(games["unknown"] | (games["ceiling"] > games["score"]))
        details["unproven"] = unproven.tolist()
        for name in ("ceiling", "unknown"):
            details[name] = games[name][unproven].tolist()
    return details


def read(folder: Path, game: str | None, agents: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of one game's `Comparison`. The arguments are those of `Comparison.load`."""
    if not (folder / RESULTS).is_file() or not (folder / GAMES).is_file():
        raise ValueError(f"{folder} holds no results: it needs {RESULTS} and {GAMES}")
    rows = list(map(upgrade_row, read_json(folder / RESULTS)))
    if not rows:
        raise ValueError(f"{folder} holds no results, since every trial failed")
    games = by_game(rows)
    if game is None and len(games) != 1:
        raise ValueError(f"choose a game, as in Comparison.load(folder, game), from: {', '.join(games)}")
    game = game or next(iter(games))
    refuse_unknown([game], games, "game")
    refuse_unknown(agents, dict.fromkeys(row["agent"] for row in games[game]), "agent")

    details = read_json(folder / DETAILS)["rows"] if (folder / DETAILS).exists() else [{}] * len(rows)
    manifest = _read_manifest(folder)
    starts = manifest.get("starts")
    budget = manifest.get("budget") or manifest.get("request", {}).get("solver budget") or {}
    lines = _read_games(folder / GAMES)
    ends = np.cumsum([row["deals"] for row in rows])
    if len(lines) != ends[-1] or len(details) != len(rows):
        raise ValueError(f"{folder} is damaged: its files do not have the same agents and deals")

    evaluations = []
    for row, end, own in zip(rows, ends, details, strict=True):
        if game_label(row) == game:
            given = agents.get(row["agent"])
            evaluations.append(_evaluation(folder, row, lines[end - row["deals"] : end], own, starts, given))
    return {
        "games": {game: dict(zip(_names(games[game]), evaluations, strict=True))},
        "known_rows": games[game],
        "baseline": games[game][0].get("baseline"),
        "budget": Budget(**budget),
        "failures": manifest.get("failures", ()),
    }


def _read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a saved comparison or of a study. Results also open without one."""
    for name in (MANIFEST, STUDY_MANIFEST):
        if (folder / name).exists():
            return read_json(folder / name)
    return {}


def _names(rows: Sequence[Row]) -> list[str]:
    """The shortest names that tell the rows apart: the agents', then with their seeds, and then the tables' labels."""
    agents = [row["agent"] for row in rows]
    names = [
        row["agent"] if agents.count(row["agent"]) == 1 else f"{row['agent']} (seed {row['seed']})" for row in rows
    ]
    return names if len(set(names)) == len(names) else list(map(agent_label, rows))


def _read_games(path: Path) -> pd.DataFrame:
    with open_text(path) as file:
        try:
            return pd.read_csv(file, usecols=GAME_COLUMNS, dtype=np.uint64)
        except (ValueError, KeyError, OverflowError) as error:
            raise ValueError(f"{path} is not as it was written: {error}") from None


def _evaluation(folder: Path, row: Row, lines: pd.DataFrame, details: Any, starts: Any, given: Any) -> Evaluation:
    config = GameConfig.of(row["env"], row["env_options"] | {"avoid_loops": row["avoid_loops"]})
    games = np.zeros(len(lines), SOLVED_GAME if is_bound(row) else GAME)
    for name in GAME_COLUMNS:
        games[name] = lines[name]
    if games["won"].sum() != row["wins"] or not np.isclose(games["score"].mean(), row["mean_score"]):
        raise ValueError(
            f"{folder} is damaged: {GAMES} and {RESULTS} disagree on {row['agent']}, as when rows are sorted"
        )
    player = None
    if is_bound(row):
        _mark_unproven(games, row, details, config)
    else:
        player = _stored_agent(folder, row, config) if given is None else resolve_agent(given, config)

    fields = {key: row[key] for key in ("sees_all_cards", "seed", "evaluation_seed", "algorithm")}
    fields["unfinished_at"] = row.get("unfinished_at")
    fields["deterministic"] = details.get("deterministic", True)
    fields |= {key: details[key] for key in ("cpu_seconds", "curve") if details.get(key) not in (None, [])}
    if starts:
        fields["starts"] = list_starts(config.game, config.rule_options, starts)
    return Evaluation.of(config, row["agent"], player, games, choices=row["settings"], **fields)


def _mark_unproven(games: np.ndarray, row: Row, details: Any, config: GameConfig) -> None:
    """Fill in what the solver left open. Without details, if it left any deal open then every lost deal may be one."""
    games["ceiling"] = games["score"]
    if "unproven" in details:
        for name in ("ceiling", "unknown"):
            games[name][details["unproven"]] = details[name]
        return
    lost = ~games["won"]
    games["unknown"][lost] = row["unknown"] > 0
    if row["unproven"]:
        games["ceiling"][lost] = config.behaviour.highest_score


def _stored_agent(folder: Path, row: Row, config: GameConfig) -> Any:
    """The study's own run, one of our agents by its name, or None. A replay checks that it repeats its game."""
    digest = key_digest(Trial(config, row["agent"], seed=row["seed"]).key)
    name = row["algorithm"]
    with suppress(ValueError):
        for run in (folder / TRAINED).glob(f"*-{digest}"):
            return load_agent(run, config)
        if name in BASELINES or name in SHIPPED_AGENTS:
            stored = unstated_settings(name) | row["settings"]
            settings = {key: stored[key] for key in adjustable_settings(name, config) if key in stored}
            agent = load_agent(name, config, settings=settings)
            if all(stored.get(key, value) == value for key, value in agent.settings.items()):
                return agent
    return None
