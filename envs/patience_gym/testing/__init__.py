"""`check_game`: the conformance suite, for any game."""

import warnings
from pkgutil import resolve_name
from typing import Any

from loky import ProcessPoolExecutor

from patience_gym.game import Game, find_game
from patience_gym.options import check_count
from patience_gym.testing.suite import run_suite


def check_game(env_id: str | Game, *, deals: int = 20, **options: Any) -> None:
    """Check a game along random play.

    The game is compiled afresh in a process of its own, with every index checked. Its machine code is compared with the
    class as plain Python. Its claims are tested, and so are saving, batches and pictures. Nothing that it shows may
    depend on the unseen cards, and Gymnasium's checker must accept it.

    Args:
        env_id: A game, or its id.
        deals: How many deals to play.
        **options: The game's options.

    Raises:
        RulesError: The game fails a check. The message names the deal and the moves.
    """
    game = find_game(env_id)
    arguments = game, game.rule_options(options), check_count("deals", deals)
    with ProcessPoolExecutor(1, env={"NUMBA_BOUNDSCHECK": "1"}) as process:
        for message in process.submit(run_suite, *arguments).result():
            warnings.warn(message, stacklevel=2)
    if game.rules.DOMINANCES:  # only these need the agents' package, for its solver
        resolve_name("patience_agents.solving.dominance_check:check_dominances")(*arguments)
