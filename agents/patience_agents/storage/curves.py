"""Learning curves, as CSV and for TensorBoard."""

import csv
import io
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from patience_agents.storage.files import FORMAT, check_format, csv_text, open_text, write_file

COLUMNS = ("steps", "seconds", "games", "win_rate", "mean_score", "truncated", "steps_per_second")
METRICS = ("approx_kl", "entropy", "explained_variance")  # of the algorithms that have them
EVENT_FILES = "events.out.tfevents." + "[0-9]" * 15
Curve = tuple[dict[str, float], ...]


def summarise(totals: Sequence[Mapping[str, Any]]) -> Curve:
    """Turn a checkpoint's totals into rates. Stretches in which no game ended are left out."""
    points, steps, seconds = [], 0, 0.0
    for total in totals:
        seconds, games = seconds + total["seconds"], total["games"]
        if games:
            speed = (total["steps"] - steps) / total["seconds"]
            rates = round(total["wins"] / games, 6), round(total["score"] / games, 4)
            values = total["steps"], round(seconds, 2), games, *rates, total["truncated"], round(speed)
            metrics = {
                name: float(f"{total[name] / total[f'{name}_updates']:.5g}") for name in METRICS if name in total
            }
            points.append(dict(zip(COLUMNS, values, strict=True)) | metrics)
        steps = total["steps"]
    return tuple(points)


def write_curve(path: Path, curve: Curve) -> None:
    names = *COLUMNS, *(name for name in METRICS if any(name in point for point in curve)), "format"
    write_file(
        path, csv_text([names, *([{**point, "format": FORMAT}.get(name, "") for name in names] for point in curve)])
    )


def read_curve(path: Path) -> Curve:
    """An agent plays without its curve, so one that a spreadsheet has changed costs only a warning."""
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
    """Log the points beyond step `after` in a file of their own, which a resumed run writes again."""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.compat.proto.summary_pb2 import Summary
    from tensorboard.summary.writer.record_writer import RecordWriter

    content = io.BytesIO()
    records, now = RecordWriter(content), time.time()
    records.write(Event(wall_time=now, file_version="brain.Event:2").SerializeToString())
    for point in curve:
        if point["steps"] > after:
            summary = Summary(
                value=[
                    Summary.Value(tag=f"train/{name}", simple_value=point[name])
                    for name in (*COLUMNS[3:], *METRICS)
                    if name in point
                ]
            )
            moment = now - curve[-1]["seconds"] + point["seconds"]
            records.write(Event(wall_time=moment, step=int(point["steps"]), summary=summary).SerializeToString())
    folder.mkdir(exist_ok=True)
    write_file(folder / f"events.out.tfevents.{after:015d}", content.getvalue())
