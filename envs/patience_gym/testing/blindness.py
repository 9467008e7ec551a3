"""Nothing that an agent or a player is given may depend on the order of the unseen cards."""

from dataclasses import replace

import numpy as np

from patience_gym.engine.render import slot_scene
from patience_gym.env import PatienceEnv
from patience_gym.position import Position
from patience_gym.rendering.svg import to_svg
from patience_gym.rules import RulesError
from patience_gym.simulator import Simulator


def with_unseen_reversed(position: Position, stock_face_up: bool) -> Position:
    """Return a position that looks the same to a player, with its unseen cards in the opposite order."""
    seen = max(position.seen, stock_face_up)
    piles = list(zip(position.piles, position.down or [0] * len(position.piles), strict=True))
    unseen = [card for cards, down in piles for card in cards[:down]] + list(position.stock[seen:])
    reversed_piles = [(*(unseen.pop() for _ in range(down)), *cards[down:]) for cards, down in piles]
    return replace(position, piles=tuple(reversed_piles), stock=(*position.stock[:seen], *unseen[::-1]))


def check_blindness(env: PatienceEnv, twin: PatienceEnv, simulator: Simulator, rng: np.random.Generator) -> None:
    """Give `twin` the same game with its unseen cards shuffled. Raise RulesError if anything that is shown differs."""
    twin.restore_state(env.save_state())
    twin.reshuffle_unseen(rng)
    if not np.array_equal(env.engine.observe(kind="default"), twin.engine.observe(kind="default")):
        raise RulesError("the observations depend on more than a player can see")
    if to_svg(slot_scene(env.engine, 0)) != to_svg(slot_scene(twin.engine, 0)):
        raise RulesError("the pictures and text depend on more than a player can see")

    # The simulator is given only the observation, so it cannot see more. It must be able to work from that alone.
    seen = env.engine.observe(kind="compact")
    simulator.views(seen)
    simulator.afterstates(seen)
    if not np.array_equal(simulator.observe(simulator.from_observations(seen, rng)), seen):
        raise RulesError("a guess at the unseen cards changes what is seen")
