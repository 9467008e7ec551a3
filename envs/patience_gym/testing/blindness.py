"""Nothing that an agent or a player gets may depend on the order of the unseen cards."""

from dataclasses import replace

import numpy as np

from patience_gym.engine.render import slot_scene
from patience_gym.env import PatienceEnv
from patience_gym.position import Position
from patience_gym.rendering.svg import to_svg
from patience_gym.rules import RulesError
from patience_gym.simulator import Simulator


def with_unseen_reversed(position: Position, stock_face_up: bool) -> Position:
    seen, down = max(position.seen, stock_face_up), position.down or [0] * len(position.piles)
    hidden = [pile[:count] for pile, count in zip(position.piles, down, strict=True)]
    unseen = [*(card for cards in hidden for card in cards), *position.stock[seen:]]
    piles = [
        (*(unseen.pop() for _ in own), *pile[len(own) :]) for pile, own in zip(position.piles, hidden, strict=True)
    ]
    return replace(position, piles=tuple(piles), stock=(*position.stock[:seen], *unseen[::-1]))


def check_blindness(env: PatienceEnv, twin: PatienceEnv, simulator: Simulator, rng: np.random.Generator) -> None:
    """`twin` takes the same game with its unseen cards shuffled, and is left so."""
    twin.restore_state(env.save_state())
    twin.reshuffle_unseen(rng)
    ours, theirs = (_all_that_is_shown(one, simulator) for one in (env, twin))
    for name in ours:
        if ours[name] != theirs[name]:
            raise RulesError(f"the {name} depend on more than a player can see")
    seen = env.engine.observe(kind="compact")
    if not np.array_equal(simulator.observe(simulator.from_observations(seen, rng)), seen):
        raise RulesError("a guess at the unseen cards changes what is seen")


def _all_that_is_shown(env: PatienceEnv, simulator: Simulator) -> dict[str, object]:
    compact, scene = env.engine.observe(kind="compact"), slot_scene(env.engine, 0)
    return {
        "observations": (compact.tobytes(), env.engine.observe(kind="default").tobytes()),
        "views": simulator.views(compact),
        "afterstates": [part.tobytes() for part in simulator.afterstates(compact)],
        "pictures and text": to_svg(scene),
    }
