"""All that needs torch: the learners, and what we give Stable-Baselines3."""
