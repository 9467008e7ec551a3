"""Reading `reset(options=...)`: which deal, deck or position a game starts from."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_gym.cards import parse_deck
from patience_gym.game import Game
from patience_gym.options import refuse_unknown
from patience_gym.position import Position
from patience_gym.rules.chance import DEAL_LIMIT

# Deal numbers, a deck, a position, or None for a random deal.
Start = np.ndarray | tuple[str, ...] | Position | None


def read_start(game: Game, options: Mapping[str, Any] | None, slots: int) -> Start:
    """Check the options of a reset. Deal numbers come back as one for each slot."""
    if options is not None and not isinstance(options, Mapping):
        raise ValueError(f"reset options are a dict such as {{'deal': 7}}, not {type(options).__name__}")
    if not options:
        return None
    refuse_unknown(options, ("deal", "deck", "position"), "reset option")
    if len(options) > 1:
        raise ValueError(f"give only one of the reset options {' and '.join(options)}")
    if "deck" in options:
        return parse_deck(options["deck"])
    if "position" in options:
        return game.check_position(options["position"])
    deals = check_deals(options["deal"])
    if deals.shape not in ((), (slots,)):
        raise ValueError(f"deal must be one number, or one for each of {slots} slots, not shape {deals.shape}")
    return np.broadcast_to(deals, slots)


def check_deals(deals: Any) -> np.ndarray:
    numbers = np.asarray(deals)
    if numbers.dtype.kind not in "iu" or (numbers < 0).any() or (numbers >= DEAL_LIMIT).any():
        raise ValueError(f"a deal is a whole number from 0 to 2**63 - 1, not {deals!r:.60}")
    return numbers.astype(np.uint64)
