"""The practice table, at which people play in a terminal, a browser or a notebook."""
