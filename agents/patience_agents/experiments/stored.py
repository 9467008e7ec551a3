"""Reading a folder of results back as evaluations."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from patience_agents.evaluation.evaluate import Evaluation
from patience_agents.evaluation.results import GAME_COLUMNS, Row
from patience_agents.evaluation.tables import by_game, game_label, is_bound
from patience_agents.experiments.findings import DETAILS, GAMES, RESULTS, SAVED
from patience_agents.experiments.plan import Trial, key_digest
from patience_agents.experiments.runner import TRAINED
from patience_agents.loading import adjustable_settings, load_agent, resolve_agent
from patience_agents.players.arena import GAME
from patience_agents.players.names import BASELINES
from patience_agents.players.player import Player
from patience_agents.solving.bound import SOLVED_GAME
from patience_agents.storage.files import open_text, read_json
from patience_agents.storage.migrations import unstated_settings, upgrade_row
from patience_agents.training.algorithms import ALGORITHMS
from patience_gym.lowlevel import GameConfig, list_starts, refuse_unknown


def read_results(folder: Path, game: str | None, agents: Mapping[str, Any]) -> tuple[list[Row], list[Evaluation]]:
    if not (folder / RESULTS).is_file() or not (folder / GAMES).is_file():
        raise ValueError(f"{folder} holds no results: it needs {RESULTS} and {GAMES}")
    rows = [upgrade_row(row) for row in read_json(folder / RESULTS)]
    games = by_game(rows)
    if game is None and len(games) != 1:
        raise ValueError(f"choose a game, as in Comparison.load(folder, game), from: {', '.join(games)}")
    refuse_unknown([game := game or next(iter(games))], games, "game")
    refuse_unknown(agents, {row["agent"]: None for row in games[game]}, "agent")
    details = read_json(folder / DETAILS)["rows"] if (folder / DETAILS).exists() else [{}] * len(rows)
    starts = read_json(folder / SAVED.manifest).get("starts") if (folder / SAVED.manifest).exists() else None
    table, ends = _read_games(folder / GAMES), np.cumsum([row["deals"] for row in rows])
    if len(table) != ends[-1] or len(details) != len(rows):
        raise ValueError(f"{folder} is damaged: its files do not have the same agents and deals")
    evaluations = [
        _evaluation(folder, row, table[end - row["deals"] : end], own, starts, agents.get(row["agent"]))
        for row, end, own in zip(rows, ends, details, strict=True)
        if game_label(row) == game
    ]
    return list(games[game]), evaluations  # type: ignore[arg-type]


def _read_games(path: Path) -> pd.DataFrame:
    with open_text(path) as file:
        try:
            return pd.read_csv(file, usecols=GAME_COLUMNS, dtype=np.uint64)
        except (ValueError, KeyError, OverflowError) as error:
            raise ValueError(f"{path} is not as it was written: {error}") from None


def _evaluation(folder: Path, row: Row, table: pd.DataFrame, details: Any, starts: Any, given: Any) -> Evaluation:
    config = GameConfig.of(row["env"], row["env_options"] | {"avoid_loops": row["avoid_loops"]})
    games = np.zeros(len(table), SOLVED_GAME if is_bound(row) else GAME)
    for name in GAME_COLUMNS:
        games[name] = table[name]
    if games["won"].sum() != row["wins"] or not np.isclose(games["score"].mean(), row["mean_score"]):
        raise ValueError(
            f"{folder} is damaged: {GAMES} and {RESULTS} disagree on {row['agent']}, as when rows are sorted"
        )
    if "unproven" in details:
        games["ceiling"] = games["score"]
        games["ceiling"][details["unproven"]], games["unknown"][details["unproven"]] = (
            details["ceiling"],
            details["unknown"],
        )
    elif is_bound(row):  # it is not known which deals were left open
        games["unknown"] = ~games["won"] & (row["unknown"] > 0)
        games["ceiling"] = np.where(
            ~games["won"] & (row["unproven"] > 0), config.behaviour.highest_score, games["score"]
        )
    curve = details.get("curve", ())
    agent = _agent(folder, row, config) if given is None else resolve_agent(given, config)
    if agent is None or (curve and not isinstance(agent, Player)):
        agent = Player(agent, validation=curve)
    return Evaluation(
        *(row["env"], row["env_options"], row["agent"], games, row["seed"], row["evaluation_seed"]),
        player=None if is_bound(row) else agent,
        avoid_loops=config.avoid_loops,
        open_handed=row["sees_all_cards"] and not is_bound(row),
        starts=starts and list_starts(config.game, config.rule_options, starts),
        algorithm=row["algorithm"],
        choices=row["settings"],
        cpu_seconds=details.get("cpu_seconds"),
    )


def _agent(folder: Path, row: Row, config: GameConfig) -> Any:
    """The study's own run, or one of ours by its name. A replay checks that it repeats its game."""
    digest = key_digest(Trial(config, row["agent"], seed=row["seed"]).key)
    name = row["algorithm"]
    with suppress(ValueError):
        for run in (folder / TRAINED).glob(f"*-{digest}"):
            return load_agent(run, config)
        if name in (*BASELINES, *ALGORITHMS):
            stored = unstated_settings(name) | row["settings"]
            adjustable = adjustable_settings(name, config)
            agent = load_agent(name, config, settings={key: stored[key] for key in adjustable if key in stored})
            if all(stored.get(key, value) == value for key, value in agent.settings.items()):
                return agent
    return None
