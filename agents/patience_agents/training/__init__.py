"""Training: the two learners, their settings, and the run folders that they write."""
