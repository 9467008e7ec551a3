"""What a second worker gains, by the wall clock, with start-up included and compiling left out."""

import subprocess
import sys
import tempfile
import time

from figures import parser_for, report

JOBS = {
    "four training runs": "benchmark UpAndUpStock-v0 --agents ppo --seeds 4 --steps 100000 --deals 5000",
    "solving 5,000 deals": "solve UpAndUpStock-v0 --deals 0:5000",
}


def seconds(job: str, workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "patience_agents", *job.split()]
        began = time.perf_counter()
        subprocess.run([*command, "--workers", str(workers), "--out", folder], check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    for job in JOBS.values():
        seconds(job, 2)  # compiles
    times = {name: (seconds(job, 1), seconds(job, 2)) for name, job in JOBS.items()}
    report(
        "workers",
        ["job", "one worker, s", "two workers, s", "gain"],
        [(name, f"{one:.0f}", f"{two:.0f}", f"{one / two:.2f}×") for name, (one, two) in times.items()],
    )
