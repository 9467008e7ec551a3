"""How each search for a win is run, and how it ranks positions. The weights were tuned on validation deals."""

from typing import Any, TypeAlias

import numpy as np

from patience_gym.lowlevel import CompiledRules

# The first three weights give a position's stage, and the others its merit.
BY_SCORE, BY_FACE_DOWN, BY_UNDEALT = range(3)
SCORE, FACE_DOWN, FACE_DOWN_SQUARED, UNDEALT, GAPS, GAPS_TO_FILL, HELD, HEIGHTS_SQUARED, MOVES, CHANCE = range(3, 13)
OVER_LOWER, OVER_OWN_LOWER, ON_OWN_SUIT, UNFITTING, BURIAL, RANKS, FOUNDATIONS_SQUARED = range(13, 20)

# The first three columns are for families of games. QUICK is for a game that stacks cards, searched with no stages, and
# RUNS for Spider's kind, with no foundations. The last column says how far a restart strays from them.
STACKING, CLEARING, DEALING_ONTO_PILES, QUICK, RUNS, SPREAD = range(6)
_COLUMNS = np.array(
    [
        [1.8, 1.2, 0, 0, 0, 0.4],  # BY_SCORE
        [1.2, 2.9, 4, 0, 0, 0.4],  # BY_FACE_DOWN
        [2.5, 1.5, 2.1, 0, 0, 0.4],  # BY_UNDEALT
        [0.88, 3.2, 2.2, 5.2, 3, 0.7],  # SCORE
        [-5.2, -2.8, 1.7, -3.4, 0.7, 0.8],  # FACE_DOWN
        [-0.49, -0.28, 0.015, -1.2, -0.37, 0.08],  # FACE_DOWN_SQUARED
        [0.38, 2.5, -0.67, -5.6, 0, 0.5],  # UNDEALT
        [5.3, -1.1, -4.7, 3.2, 0, 0.7],  # GAPS
        [0, 0, 0, 0, -3.5, 0],  # GAPS_TO_FILL: added while the stock has cards, since a deal may need them filled
        [-3.5, -2.2, -0.66, -4, -3, 0.5],  # HELD: cards in cells or the reserve
        [0.2, -0.076, -0.07, 0.42, 0, 0.03],  # HEIGHTS_SQUARED
        [-0.31, 0.019, 0.31, -0.19, -0.08, 0.08],  # MOVES: made so far
        [0.42, 1.1, 0.25, 0.49, 0.7, 0.3],  # CHANCE
        [-3.2, -1.2, -0.32, -2.5, -0.4, 0.4],  # OVER_LOWER: cards with a lower rank somewhere under them
        [0, 0, 0, -2.8, -0.1, 0.4],  # OVER_OWN_LOWER: the same, in their own suit
        [0.09, -0.13, -0.5, -1.8, 0, 0.4],  # ON_OWN_SUIT
        [-2.7, -1.4, -2.5, -3.9, 0.6, 0.3],  # UNFITTING: cards on one that they could not be put on
        [-0.048, -0.038, -0.14, -0.12, 0, 0.015],  # BURIAL: how deep the low cards lie
        [-0.093, 0.049, 0.08, 0.02, 0, 0.04],  # RANKS: their sum, with aces high
        [-0.26, 0.038, -0.13, 0.16, 0, 0.05],  # FOUNDATIONS_SQUARED
    ]
).T

STRATEGY = np.dtype(
    [
        ("weights", np.float32, _COLUMNS.shape[1]),
        ("size", np.int64),  # the positions that the search may hold
        ("proof_share", np.float64),  # the search for a proof then gets this many times what it spent
        ("is_beam", np.bool_),  # its stages are the deals, and each gets its share of the positions in one go
    ],
    align=True,
)
Strategy: TypeAlias = Any

RESTARTS = 64
GROWTH = 1.5  # of the size, from one restart to the next
QUICK_SEARCHES = 4


def strategies_for(rules: CompiledRules) -> np.ndarray:
    """A STRATEGY for each search for a win, in order."""
    if not rules.RELATIONS.takes.any():
        is_dealt_onto = rules.DEALS_IN_ORDER and rules.TABLEAU == rules.PLACES
        return _cyclic_searches(DEALING_ONTO_PILES if is_dealt_onto else CLEARING)
    if rules.RELATIONS.goes_by_face:
        return _beams(RUNS if rules.TABLEAU == rules.PLACES else QUICK)
    return np.concatenate([_quick_searches(), _cyclic_searches(STACKING)], dtype=STRATEGY)


def _quick_searches() -> np.ndarray:
    """Small searches that have one stage. They win most easy deals, but one early mistake can hold them up."""
    strategies = _restarts([QUICK] * QUICK_SEARCHES, first_size=2000, growth=1, straying=3)
    strategies["weights"][:, :SCORE] = 0
    return strategies


def _cyclic_searches(family: int) -> np.ndarray:
    """Most are near the weights of the game's family, and every fourth near another's."""
    offsets = np.resize([0, 0, 0, 1, 0, 0, 0, 2], RESTARTS)
    strategies = _restarts((family + offsets) % QUICK, first_size=2000)
    strategies["proof_share"] = 0.5 * np.arange(1, RESTARTS + 1)  # Most wins are found early.
    return strategies


def _beams(column: int) -> np.ndarray:
    """For long games, in which a proof is seldom within reach."""
    strategies = _restarts([column] * RESTARTS, first_size=4000, straying=0.2)
    strategies["is_beam"] = True
    strategies["proof_share"] = 0.01 * np.arange(1, RESTARTS + 1)
    return strategies


def _restarts(columns: Any, first_size: int, growth: float = GROWTH, straying: float = 1) -> np.ndarray:
    """A strategy near each of these columns. The first ones stray least."""
    restarts = np.arange(len(columns))
    noise = np.random.default_rng(0).normal(size=_COLUMNS[columns].shape)
    daring = straying * np.minimum(restarts / 3, 2)
    weights = _COLUMNS[columns] + noise * _COLUMNS[SPREAD] * daring[:, None]
    weights[:, :SCORE] = weights[:, :SCORE].clip(0, 4)

    strategies = np.zeros(len(columns), STRATEGY)
    strategies["weights"] = weights
    strategies["size"] = first_size * growth**restarts
    return strategies
