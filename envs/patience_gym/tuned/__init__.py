"""Quicker masks for the package's games, and the pile facts of the first four.

The classes in `games` are the rules. These are held to them whenever a game is first used.
"""
