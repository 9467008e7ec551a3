"""The shipped agents. None can see the stock: each works from the observation alone."""
