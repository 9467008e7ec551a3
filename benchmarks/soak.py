"""Play a billion random steps, illegal ones included, checking invariants and watching memory."""

import argparse
import resource
import time

import gymnasium as gym
import numpy as np
from figures import report

from patience_gym import GAMES, sample_legal
from patience_gym.games import MAIN
from patience_gym.jit.compiler import kernel
from patience_gym.rules.record import NONE, OUT_OF_PLAY, UNSEEN

BATCH = 4096
ILLEGAL_SHARE = 0.1  # of actions that are drawn with no regard to the mask
CARD_CHECK_EVERY = 16  # steps; cards that go astray stay so until their game ends


@kernel
def _cards_are_conserved(seen: np.ndarray, piles: int) -> bool:
    """Every card is in exactly one pile, or in the stock, or out of play."""
    for row in seen:
        under = row[piles:]
        found = 0
        stock = 0
        for card in row[:piles]:
            while card != NONE:
                if card > NONE or found >> card & 1:
                    return False
                found = found | 1 << card
                card = under[card]
        for card in range(52):
            stock += under[card] == UNSEEN
            if not found >> card & 1 and under[card] != UNSEEN and under[card] != OUT_OF_PLAY:
                return False
        if stock != under[52]:
            return False
    return True


def require(holds: object, invariant: str) -> None:
    if not np.all(holds):
        raise SystemExit(f"broken invariant: {invariant}")


def soak(game: str, steps: int, seed: int) -> list[object]:
    envs = gym.make_vec(game, BATCH, observation="compact")
    rng = np.random.default_rng(seed)
    envs.engine.warns = False
    (seen, infos) = envs.reset(seed=seed)
    slots = np.arange(BATCH)
    ended = np.zeros(BATCH, bool)
    piles = GAMES[game].rules.PLACES
    rounds = -(-steps // BATCH)
    games = illegal_moves = early_memory = 0
    for step in range(rounds):
        actions = sample_legal(infos["action_mask"], rng)
        careless = rng.integers(BATCH, size=int(BATCH * ILLEGAL_SHARE))
        actions[careless] = rng.integers(len(envs.action_names), size=len(careless))
        illegal = (envs.engine.masks[slots, actions] == 0) & ~ended
        now, rewards, terminated, truncated, after = envs.step(actions)

        require(after["illegal"] == illegal, "a move is reported illegal exactly when it was not legal")
        require(after["action_mask"] <= envs.engine.masks, "the mask offers only legal moves")
        require(now[illegal] == seen[illegal], "an illegal move changes nothing")
        require(ended | (rewards == after["score"] - infos["score"]), "the reward is the change in score")
        require(rewards >= 0, "the score never falls")
        require(
            ended | illegal | (terminated == after["action_mask"][:, -1]), "a game ends exactly when `end` is legal"
        )
        require(terminated | ~after["is_success"], "only a finished game is won")
        if step % CARD_CHECK_EVERY == 0:
            require(_cards_are_conserved(now, piles), "cards are conserved")
            require(game == "AcesUp-v0" or (now[:, piles : piles + 52] != OUT_OF_PLAY), "no card leaves play")
        seen = now
        infos = after
        ended = terminated | truncated
        games = games + np.count_nonzero(ended)
        illegal_moves = illegal_moves + np.count_nonzero(illegal)
        if step == rounds // 10:
            early_memory = _peak_megabytes()
    require(_peak_megabytes() - early_memory < 16, "memory stays flat")
    return [game, f"{rounds * BATCH:,}", f"{illegal_moves:,}", f"{games:,}", early_memory, _peak_megabytes()]


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10**9, help="shared among the games")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    began = time.process_time()
    rows = [soak(game.id, arguments.steps // len(MAIN), arguments.seed) for game in MAIN]
    print(f"every invariant held, in {time.process_time() - began:.0f} CPU-seconds\n")
    report("soak", ["game", "steps", "illegal", "games", "peak MB after a tenth", "peak MB at the end"], rows)
