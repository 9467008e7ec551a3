"""Quicker masks for the package's games, which name them as `tuned`, and the `pile_facts` of the four main ones.

The classes in `games` are the rules. These are held to them whenever a game is first used.
"""
