"""Long evaluations, kept in results/ a part at a time, and the cells of a table from them."""

import hashlib
import io
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from patience_agents import evaluate, load_agent
from patience_agents.evaluation.statistics import Estimate, mean, paired_proportions, proportion
from patience_agents.players.names import BASELINES, parse_agent_name
from patience_agents.storage.files import write_file
from patience_gym.config import GameConfig

KEPT = Path("results")


class Games(NamedTuple):
    """Deals 0, 1, ... A difference is paired on those that both agents played."""

    won: np.ndarray
    score: np.ndarray
    cpu_seconds: float  # for a game

    def figure(self, name: str) -> str:
        return cell(proportion(self.won.sum(), len(self.won)), 100) if name == "win_rate" else cell(mean(self.score))

    def lead(self, other: "Games", name: str) -> str:
        deals = min(len(self.won), len(other.won))
        if name == "win_rate":
            return cell(paired_proportions(self.won[:deals], other.won[:deals]), 100, "+")
        return cell(mean(self.score[:deals] - other.score[:deals]), sign="+")


def cell(estimate: Estimate, scale: float = 1, sign: str = "") -> str:
    return "{:{sign}.2f} [{:{sign}.2f}, {:{sign}.2f}]".format(*(scale * part for part in estimate), sign=sign)


def games_of(name: Any, game: Any, deals: int, part: int, avoid_loops: bool = True, **settings: Any) -> Games:
    """A part is played again if the rules, the weights or the settings have changed, but not for a change of code."""
    agent = load_agent(name, game, settings=settings)
    config = GameConfig.of(game)
    weights = b"" if name in BASELINES else parse_agent_name(name, config.game).weights.read_bytes()
    manner = f"{config.behaviour.digest} {agent.settings} {avoid_loops}"
    digest = hashlib.sha256(weights + manner.encode()).hexdigest()[:12]
    parts = []
    for start in range(0, deals, part):
        numbers = range(start, min(start + part, deals))
        path = KEPT / "games" / f"{config.game.id}-{Path(name).name}-{digest}-{start}-{numbers.stop}.npz"
        if not path.exists():
            if not start:
                evaluate(agent, game, 1)  # compiles
            began = time.process_time()
            content = io.BytesIO()
            games = evaluate(agent, game, numbers, {"avoid_loops": avoid_loops}).games
            seconds = time.process_time() - began
            if games["truncated"].any():
                raise SystemExit(f"games of {game} were cut off, which the tables have no column for")
            np.savez(content, won=games["won"], score=games["score"].astype(np.int16), seconds=seconds)
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, content.getvalue())
        parts.append(dict(np.load(path)))
    won, score = (np.concatenate([own[field] for own in parts]) for field in ("won", "score"))
    return Games(won, score, sum(float(own["seconds"]) for own in parts) / deals)
