"""Tactics that know only a game's rules, and the symmetries that it declares."""
