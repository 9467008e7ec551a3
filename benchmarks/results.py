"""How well the agents play. Runs and finished deals are kept in results/, so a stopped section carries on."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from figures import STORED, parser_for, report, run_sections
from kept_games import KEPT, games_of

from patience_agents import Budget, benchmark, load_agent, train
from patience_agents.evaluation.rows import HEADINGS, Row
from patience_agents.evaluation.tables import agents_frame, figure_cell
from patience_agents.players.names import SHIPPED as WEIGHTS
from patience_agents.storage.files import read_json
from patience_gym.game import find_game
from patience_gym.games import CLASSICS, MAIN, RELATIVES, SPIDERS

sys.path.append(str(Path(__file__).parents[1] / "examples"))
MAIN_IDS = [game.id for game in MAIN]
RELATIVE_IDS = [game.id for game in RELATIVES]
EXAMPLES = ["aces_to_gaps:AcesToGaps-v0", "black_hole:BlackHole-v0"]
DEALS = {"AcesUp-v0": 2_000_000, "UpAndUpStock-v0": 100_000, "UpAndUp-v0": 100_000, "UpAndUpWinnable-v0": 100_000}
ACES_UP_FEWER = 500_000  # for the slowest agents
LOOKING_AHEAD = 300_000  # an `effort` of the Aces Up planner
# The planner searches games with nothing hidden to the end, which is too slow for so many deals.
FEWER_DEALS = {("UpAndUp-v0", "planner"): 1000, ("UpAndUpWinnable-v0", "planner"): 1000}
SPIDER_DEALS = 1000
SPIDER_PLANNED = {"Spider1Suit-v0": 1000, "Spider2Suits-v0": 200, "Spider-v0": 300}


def played(study: str, game: str, agents: dict[str, Any], deals: int, **more: Any) -> list[Row]:
    out = KEPT / study / find_game(game).id
    outcome = benchmark(game, agents=agents, deals=deals, pretrained=True, out=out, resume=True, **more)
    if outcome.failures:
        raise SystemExit("\n".join(outcome.failures))
    if any(row["truncated"] for row in outcome.rows):
        raise SystemExit(f"games of {game} were cut off, which the tables have no column for")
    return [row | {"seed": None} for row in outcome.rows]


def ppo_run(game: str, features: str = "generic") -> Path:
    out = KEPT / features / find_game(game).id
    return train(game, out, settings={"features": features}, resume=True)


def named(*agents: str) -> dict[str, str]:
    return {agent: agent for agent in agents}


def lead(greedy: Row, row: Row, figure: str | None = None) -> list[str]:
    figure = figure or find_game(row["env"]).headline
    difference = "win_diff" if figure == "win_rate" else "score_diff"
    return [
        row["env"],
        HEADINGS[figure],
        figure_cell(greedy, figure),
        figure_cell(row, figure),
        figure_cell(row, difference),
    ]


def columns(rows: Sequence[Row], wanted: Iterable[str]) -> list[list[str]]:
    frame = agents_frame(rows).reset_index(names="agent")
    return frame.reindex(columns=list(wanted), fill_value="").to_numpy().tolist()


def agents(games: Sequence[str], rows: Sequence[str] | None) -> None:
    """If `rows` names some agents, the others keep their stored rows."""
    for game in games:
        ships_generic = load_agent("ppo", game).settings["features"] == "generic"
        names = ["random", "greedy", "ppo-mlp", *(["ppo, tuned"] if ships_generic else []), "ppo", "planner"]
        stored = read_json(STORED / f"agents-{game}.json")["rows"]
        kept = {row[0]: row for row in stored}
        table = [agent_row(name, game) if rows is None or name in rows else kept[name] for name in names]
        headings = ["mean score", "score - greedy's"]
        if find_game(game).headline == "win_rate":
            headings = ["win rate, %", "wins - greedy's, %", *headings]
        report(f"agents-{game}", [f"{DEALS[game]:,} deals", *headings], table)


def agent_row(name: str, game: str) -> list[str]:
    agent, _, features = name.partition(", ")
    deals = FEWER_DEALS.get((game, agent), DEALS[game])
    own = games_of(ppo_run(game, features) if features else name, game, deals, 100_000)
    greedy = games_of("greedy", game, DEALS[game], 100_000)
    note = "" if deals == DEALS[game] else f" on {deals:,}"
    row = [name]
    for figure in dict.fromkeys([find_game(game).headline, "mean_score"]):
        row.append(own.figure(figure) + note)
        row.append("" if name == "greedy" else own.lead(greedy, figure))
    return row


def effort() -> None:
    """On the same deals as `agents`, whose games it reuses. Nothing is chosen by it."""
    usual = games_of("planner", "AcesUp-v0", ACES_UP_FEWER, 100_000)
    slow = games_of("planner", "AcesUp-v0", ACES_UP_FEWER, 100_000, effort=LOOKING_AHEAD)
    gains = [slow.lead(usual, figure) for figure in ("win_rate", "mean_score")]
    row = *gains, *(f"{1000 * games.cpu_seconds:.2f}" for games in (usual, slow))
    times = ["CPU-ms a game at 0", f"at {LOOKING_AHEAD:,}"]
    headings = [f"gain in wins on {ACES_UP_FEWER:,} deals, %", "gain in score", *times]
    report("effort-AcesUp-v0", headings, [row])


def relatives() -> None:
    rows = []
    for game in RELATIVE_IDS + EXAMPLES:
        ppo = ppo_run(game) if game in EXAMPLES else "ppo"
        rows.append(lead(*played("relatives", game, {"greedy": "greedy", "ppo": ppo}, 50_000)))
    report("relatives", ["50,000 deals", "figure", "`greedy`", "`ppo`", "lead"], rows)


def classics() -> None:
    rows = []
    for game in CLASSICS:
        greedy, ppo = played("classics", game.id, named("greedy", "ppo"), 10_000)
        run = read_json(WEIGHTS / game.id / "ppo/run.json")
        cost = f"{run['request']['steps'] / 1e6:g}M; {run['validation'][-1]['cpu_seconds'] / 60:.1f}"
        rows.append((game.id, *lead(greedy, ppo)[2:], cost))
    report("classics", ["win rate on 10,000 deals, %", "`greedy`", "`ppo`", "lead", "steps; CPU-minutes"], rows)


def spider() -> None:
    rows = []
    for game in (definition.id for definition in SPIDERS):
        random, greedy, ppo = (games_of(name, game, SPIDER_DEALS, 500) for name in ("random", "greedy", "ppo"))
        planner = games_of("planner", game, SPIDER_PLANNED[game], 100)
        minutes = read_json(WEIGHTS / game / "planner/run.json")["seconds"] / 60
        baselines = [games.figure("win_rate") for games in (random, greedy, ppo)]
        planned = f"{planner.figure('win_rate')} on {len(planner.won):,}"
        costs = f"{planner.cpu_seconds:.2f}; {minutes:.0f}"
        rows.append((game, f"{SPIDER_DEALS:,}", *baselines, ppo.lead(greedy, "win_rate"), planned, costs))
    agents = "`random`", "`greedy`", "`ppo`", "its lead", "`planner`"
    report("spider", ["win rate, %", "deals", *agents, "its CPU-seconds a game; minutes of training"], rows)


def rollout() -> None:
    pairs = [played("rollout", game, named("greedy", "rollout"), 1000) for game in MAIN_IDS + RELATIVE_IDS]
    rows = [(pair[0]["env"], *lead(*pair, "mean_score")[2:]) for pair in pairs]
    report("rollout", ["mean score on 1,000 deals", "`greedy`", "`rollout`", "lead"], rows)


def bound() -> None:
    wanted = ["agent", "win rate, %", "winnable won, %", "short of best", "undecided"]
    rows = []
    for game in DEALS:
        own = played("bound", game, named("greedy", "ppo", "planner"), 1000, bound=True, budget=Budget(5_000_000))
        rows += [["" if place else game, *line] for place, line in enumerate(columns(own, wanted))]
    report("bound", ["1,000 deals", *wanted], rows)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--games", nargs="+", choices=DEALS, default=list(DEALS), help="for the section `agents`")
    parser.add_argument("--rows", nargs="+", help="the agents that the section `agents` plays; by default, all")
    run_sections(parser, agents, effort, relatives, classics, spider, rollout, bound)
