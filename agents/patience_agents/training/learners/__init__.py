"""The parts of training that need torch: the learners, and our policies and environment for Stable-Baselines3."""
