"""Workers, progress bars and the global random generators."""
