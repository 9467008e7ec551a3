"""The practice table: playing in the terminal, with explanations and lessons."""
