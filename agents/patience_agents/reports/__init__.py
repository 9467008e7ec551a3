"""Charts, reviews and replays, and what every page that draws cards shares."""
