"""Compiling, caching and processor instructions: the only place for Numba's internals."""
