"""Benchmarks and sweeps: many agents trained and played, by any number of workers, into one folder."""
