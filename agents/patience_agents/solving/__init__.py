"""The exact solver: it sees every card, so it is a bound and not a player."""
