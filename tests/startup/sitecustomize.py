"""Every process that the tests start runs this first. It saves a quarter of the time to import torch and to exit."""

import atexit
import gc

gc.set_threshold(100_000)  # Imports make millions of objects, and hardly any garbage.
atexit.register(gc.freeze)  # The last collection would walk them all again.
