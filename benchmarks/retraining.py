"""The command that trains each shipped `ppo`, and what it gives today. A stopped run carries on from results/."""

import subprocess
import sys

from figures import parser_for, report
from kept_games import KEPT, games_of

from patience_agents.players.names import SHIPPED as WEIGHTS
from patience_agents.storage.files import read_json
from patience_agents.training.algorithms import preset
from patience_gym import GAMES
from patience_gym.games import SHIPPED

DEALS = 5000
# From nothing, `ppo` learns too slowly with more than one suit.
STARTS = {"Spider2Suits-v0": "ppo@Spider1Suit-v0", "Spider-v0": "ppo@Spider2Suits-v0"}
# These learned under a stricter `avoid_loops`, which left less room to stall. They now need more steps.
STEPS = {"UpAndUpWinnable-v0": 4_000_000, "TrustyTwelve-v0": 4_000_000}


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
    parser.add_argument("--games", nargs="+", choices=games, default=games, help="those to train again")
    results = {game: train_again(game) for game in parser.parse_args().games}
    rows = [(f"`{' '.join(arguments(game))}`", *results.get(game, ("", ""))) for game in games]
    report("retraining", ["`patience-gym train`", f"win rate on {DEALS:,} deals, %", "against the shipped `ppo`"], rows)
