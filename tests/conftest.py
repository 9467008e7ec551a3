import os
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import settings

from patience_gym.games import MAIN, SHIPPED, Spider, Spider1Suit

os.environ.setdefault("OMP_NUM_THREADS", "1")  # tests run side by side, and waiting threads spin
python_path = [os.environ.get("PYTHONPATH"), str(Path(__file__).parent / "startup")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, python_path))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=[game.id for game in SHIPPED if game not in (Spider1Suit, Spider)])
def env_id(request):
    """A shipped game. Spider with two suits stands for all three."""
    return request.param


@pytest.fixture(params=[game.id for game in MAIN])
def main_id(request):
    """A game with tactics and weights of its own."""
    return request.param


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """`pytest -k cuda` runs all the tests that need a GPU."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture
def reference():
    if "PATIENCE_REFERENCE" not in os.environ:
        pytest.skip("PATIENCE_REFERENCE does not name the folder of outside reference data")
    return Path(os.environ["PATIENCE_REFERENCE"])


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("there is no Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(autouse=True)
def tables_finish_their_work():
    """Numba catches all of a process's warnings while it compiles, so a table's thread could hide a later test's."""
    yield
    for thread in threading.enumerate():
        if thread.name == "patience-gym table":
            thread.join(timeout=60)
