"""Quicker masks for the package's games, beside the pile facts that the first four name as their `pile_facts`.

The classes in `games` are the rules. These are held to them whenever a game is first used.
"""
