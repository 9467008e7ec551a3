"""One record for each algorithm that learns, and loading agents by name or from a folder."""
