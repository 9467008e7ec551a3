"""Showing results: tables, charts, replays and the HTML report."""
