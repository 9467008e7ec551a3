"""Tactics for the Up and Up games, with and without a stock."""
