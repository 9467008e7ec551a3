"""The command that trains each shipped `ppo`, and what it gives today. A stopped run carries on from results/."""

import subprocess
import sys

from figures import STORED, parser_for, report
from kept_games import KEPT, games_of

from patience_agents.players.names import SHIPPED as WEIGHTS
from patience_agents.storage.files import read_json
from patience_agents.training.algorithms import preset
from patience_gym import GAMES
from patience_gym.games import SHIPPED

DEALS = 5000
# From nothing, `ppo` learns too slowly with more than one suit.
STARTS = {"Spider2Suits-v0": "ppo@Spider1Suit-v0", "Spider-v0": "ppo@Spider2Suits-v0"}
# With as many steps as its shipped weights had, this falls further short of them.
STEPS = {"FreeCell-v0": 3_000_000}


def arguments(game: str) -> list[str]:
    if game in STARTS:
        return [game, "--start-from", STARTS[game]]
    steps = STEPS.get(game) or read_json(WEIGHTS / game / "ppo/run.json")["request"]["steps"]
    if steps == preset("ppo", GAMES[game])["steps"]:
        return [game]
    return [game, "--steps", str(steps)]


def train_again(game: str) -> list[str]:
    """Return the new agent's headline figure, and its lead over the shipped one."""
    folder = KEPT / "retrained" / game
    command = [sys.executable, "-m", "patience_agents", "train", *arguments(game), "--out", str(folder), "--resume"]
    subprocess.run([*command, "--validation-deals", "0"], check=True)  # Validation changes no weight.
    figure = GAMES[game].headline
    shipped, again = (games_of(agent, game, DEALS, DEALS) for agent in ("ppo", folder))
    note = "" if figure == "win_rate" else " (mean score)"
    cells = [again.figure(figure) + note, again.lead(shipped, figure)]
    print(game, *cells, flush=True)
    return cells


if __name__ == "__main__":
    games = [game.id for game in SHIPPED]
    parser = parser_for(__doc__)
    parser.add_argument("--games", nargs="+", choices=games, default=games, help="the others keep their stored rows")
    chosen = parser.parse_args().games
    stored = {command: cells for command, *cells in read_json(STORED / "retraining.json")["rows"]}
    rows = []
    for game in games:
        command = f"`{' '.join(arguments(game))}`"
        rows.append((command, *(train_again(game) if game in chosen else stored.get(command, ("", "")))))
    report("retraining", ["`patience-gym train`", f"win rate on {DEALS:,} deals, %", "against the shipped `ppo`"], rows)
