"""Results as charts, replays and the HTML report."""
