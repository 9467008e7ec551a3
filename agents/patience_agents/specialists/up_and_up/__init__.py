"""Tactics for the Up and Up games, with and without a stock."""

from typing import Protocol

import numpy as np

from patience_gym.lowlevel import CompiledRules


class StackingRules(CompiledRules, Protocol):
    NEEDS: np.ndarray  # for each card, the rank that it may be played on
