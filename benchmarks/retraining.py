"""Each shipped `ppo`, beside what its command trains today. Runs are kept in results/, so a stopped one carries on."""

import subprocess
import sys

from figures import parser_for, report
from kept_games import KEPT, games_of
from loky import get_reusable_executor

from patience_agents.players.names import SHIPPED as WEIGHTS
from patience_agents.storage.files import read_json
from patience_agents.training.algorithms import preset
from patience_gym import GAMES
from patience_gym.games import SHIPPED

# From nothing, `ppo` learns too slowly with more than one suit.
STARTS = {"Spider2Suits-v0": "ppo@Spider1Suit-v0", "Spider-v0": "ppo@Spider2Suits-v0"}


def flags(game: str) -> list[str]:
    if game in STARTS:
        return ["--start-from", STARTS[game]]
    steps = read_json(WEIGHTS / game / "ppo/run.json")["request"]["steps"]
    return [] if steps == preset("ppo", GAMES[game])["steps"] else ["--steps", str(steps)]


def row(game: str, device: str) -> list[str]:
    folder = KEPT / "retrained" / game
    command = ["train", game, *flags(game), "--device", device, "--out", str(folder), "--resume"]
    subprocess.run([sys.executable, "-m", "patience_agents", *command, "--validation-deals", "0"], check=True)
    deals = 1000 if GAMES[game].pack.has_copies else 10_000
    figure = GAMES[game].headline
    shipped, again = (games_of(agent, game, deals, deals) for agent in ("ppo", folder))
    name = game if figure == "win_rate" else f"{game}, mean score"
    shown = f"`{' '.join(flags(game))}`" if flags(game) else ""
    return [name, shown, f"{deals:,}", again.figure(figure), again.lead(shipped, figure)]


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, default=1)
    args = parser.parse_args()
    games = [game.id for game in SHIPPED]
    rows = get_reusable_executor(args.workers).map(row, games, [args.device] * len(games))
    report("retraining", ["game", "flags", "deals", "win rate, %", "against the shipped `ppo`"], list(rows))
