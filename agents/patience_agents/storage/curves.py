"""Learning curves, as CSV and for TensorBoard."""

import csv
import tempfile
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from patience_agents.storage.files import FORMAT, check_format, csv_text, open_text, write_file

COLUMNS = ("steps", "seconds", "games", "win_rate", "mean_score", "truncated", "steps_per_second")
METRICS = ("approx_kl", "entropy", "explained_variance")  # Only some algorithms have these.
EVENT_FILES = "events.out.tfevents." + "[0-9]" * 15
Curve = tuple[dict[str, float], ...]


def summarise(totals: Sequence[Mapping[str, Any]]) -> Curve:
    """Turn a checkpoint's totals into rates. Stretches in which no game ended are left out."""
    points = []
    steps = 0
    seconds = 0.0
    for total in totals:
        seconds += total["seconds"]
        if games := total["games"]:
            point = {
                "steps": total["steps"],
                "seconds": round(seconds, 2),
                "games": games,
                "win_rate": round(total["wins"] / games, 6),
                "mean_score": round(total["score"] / games, 4),
                "truncated": total["truncated"],
                "steps_per_second": round((total["steps"] - steps) / total["seconds"]),
            }
            for name in METRICS:
                if name in total:
                    mean = total[name] / total[f"{name}_updates"]
                    point[name] = float(f"{mean:.5g}")
            points.append(point)
        steps = total["steps"]
    return tuple(points)


def write_curve(path: Path, curve: Curve) -> None:
    """Write a curve as CSV, with a column for each of the metrics that it has."""
    names = [*COLUMNS, *(name for name in METRICS if any(name in point for point in curve))]
    rows = [[*(point.get(name, "") for name in names), FORMAT] for point in curve]
    write_file(path, csv_text([[*names, "format"], *rows]))


def read_curve(path: Path) -> Curve:
    """Read a curve's CSV. An agent can play without it, so a file that a spreadsheet has changed gives a warning."""
    try:
        with open_text(path) as file:
            rows = [
                {name: float(row[name]) for name in (*COLUMNS, "format", *filter(row.get, METRICS))}
                for row in csv.DictReader(file)
            ]
        formats = {int(row.pop("format")) for row in rows}
    except (OSError, KeyError, TypeError, ValueError, OverflowError, csv.Error) as error:
        warnings.warn(
            f"{path} is not as it was written ({error!r}), so there is no learning curve: "
            "move it away, and train --resume rebuilds it",
            stacklevel=2,
        )
        return ()
    for found in formats:
        check_format(found, path)
    return tuple(rows)


def write_events(folder: Path, curve: Curve, after: int) -> None:
    """Log the points beyond step `after` for TensorBoard.

    They get a file of their own, named for that step. So a run that repeats a segment replaces its points.
    """
    from torch.utils.tensorboard import SummaryWriter

    now = time.time()
    with tempfile.TemporaryDirectory() as scratch:  # The writer chooses its file's name, and is not atomic.
        with SummaryWriter(scratch) as writer:
            for point in curve:
                moment = now - curve[-1]["seconds"] + point["seconds"]
                for name in (*COLUMNS[3:], *METRICS):
                    if point["steps"] > after and name in point:
                        writer.add_scalar(f"train/{name}", point[name], point["steps"], moment)
        (written,) = Path(scratch).iterdir()
        folder.mkdir(exist_ok=True)
        write_file(folder / f"events.out.tfevents.{after:015d}", written.read_bytes())
