"""Environments pickled by the first release name their class by this module."""

from patience_agents.training.learners.vec_env import PatienceVecEnv as PatienceVecEnv
