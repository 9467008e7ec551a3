"""How soon a move shows in the browser, with the agents idle and while one compiles. It needs Chromium."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from figures import DOCS, parser_for, report, run_sections
from playwright.sync_api import Page, sync_playwright

# From a click on a legal move, or on Undo, to the first frame that is drawn after the table has changed.
TIME_A_MOVE = """async () => {
  const root = document.querySelector(".practice"), [undo] = root.querySelectorAll(".tools button");
  const changed = new Promise(done => new MutationObserver(done).observe(root, { attributeFilter: ["data-version"] }));
  const began = performance.now();
  (undo.disabled ? root.querySelector(".moves button") : undo).click();
  await changed;
  await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - began;
}"""


@contextmanager
def table(*arguments: str, **environment: str) -> Iterator[Page]:
    command = [sys.executable, "-m", "patience_agents", "play", *arguments, "--browser"]
    environment = {**os.environ, "BROWSER": "true", **environment}
    with (
        tempfile.TemporaryDirectory() as saved,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment | {"PATIENCE_SAVED_GAMES": saved}
        ) as server,
        sync_playwright() as play,
    ):
        try:
            url = server.stdout.readline().split()[-1]
            page = play.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
            page.set_default_timeout(300_000)
            page.goto(url)
            yield page
        finally:
            server.terminate()


def summary(times: list[float]) -> str:
    return f"{statistics.median(times):.0f}; {statistics.quantiles(times, n=20)[-1]:.0f}; {max(times):.0f}"


def latency() -> None:
    rows = []
    for game in ("AcesUp-v0", "Klondike-v0"):
        with tempfile.TemporaryDirectory() as cache, table(game, "--deal", "1", NUMBA_CACHE_DIR=cache) as page:
            page.wait_for_selector(".notice")
            compiling = []
            while page.locator(".notice").count():
                compiling.append(page.evaluate(TIME_A_MOVE))
                page.wait_for_timeout(100)
            rows.append((game, summary([page.evaluate(TIME_A_MOVE) for _ in range(100)]), summary(compiling)))
    report("table", ["ms to show a move: median; 95th percentile; most", "agents idle", "while one compiles"], rows)


def picture() -> None:
    """For the manual."""
    with table("Klondike-v0", "--deal", "11", "--agent", "planner", "--agent", "ppo") as page:
        page.set_viewport_size({"width": 1180, "height": 700})
        for played in range(1, 85):
            page.get_by_label("Step planner").click()
            page.wait_for_selector(f".score:has-text('· {played} move')")
        page.get_by_role("button", name="Hint").click()
        page.wait_for_selector(".hint")
        page.wait_for_selector(".felt .agent-1")
        if "--publish" in sys.argv:
            page.screenshot(path=DOCS / "images/table.png", animations="disabled")


if __name__ == "__main__":
    run_sections(parser_for(__doc__), latency, picture)
