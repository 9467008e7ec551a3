"""Tactics for Aces Up."""
