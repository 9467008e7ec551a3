"""Stable-Baselines3 files from version 0.1.0 name this module."""

from patience_agents.storage.migrations import SavedPolicy
from patience_agents.training.learners import policies


class MovePolicy(SavedPolicy, policies.MovePolicy):
    pass
