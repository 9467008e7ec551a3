"""Batches of games in arrays: the compiled loops, and the checks in front of them."""

from patience_gym.engine.batch import Engine as Engine  # the first release's pickles look for it here
