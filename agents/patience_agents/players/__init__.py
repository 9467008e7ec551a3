"""The shipped agents. None can see an unseen card: each works from the observation alone."""
