"""Telling whether this process runs a notebook."""

import sys
from typing import Any


def notebook_shell() -> Any:
    """IPython's shell in a notebook's kernel, or else None. It never imports IPython, which is slow."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None
