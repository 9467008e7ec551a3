"""Batches of games in arrays: the compiled loops, and the checks in front of them."""
