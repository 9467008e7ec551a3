"""Learning curves, as CSV and for TensorBoard."""

import csv
import io
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from patience_agents.files import FORMAT, check_format, csv_text, write_file

COLUMNS = ("steps", "seconds", "games", "win_rate", "mean_score", "truncated", "steps_per_second")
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
            points.append(dict(zip(COLUMNS, values, strict=True)))
        steps = total["steps"]
    return tuple(points)


def write_curve(path: Path, curve: Curve) -> None:
    write_file(path, csv_text([(*COLUMNS, "format"), *((*point.values(), FORMAT) for point in curve)]))


def read_curve(path: Path) -> Curve:
    try:
        rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        formats = {int(row["format"]) for row in rows}
    except (KeyError, TypeError, ValueError, csv.Error) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None
    for found in formats:
        check_format(found, path)
    try:
        return tuple({name: float(row[name]) for name in COLUMNS} for row in rows)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged: {error!r}") from None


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
                value=[Summary.Value(tag=f"train/{name}", simple_value=point[name]) for name in COLUMNS[3:]]
            )
            moment = now - curve[-1]["seconds"] + point["seconds"]
            records.write(Event(wall_time=moment, step=int(point["steps"]), summary=summary).SerializeToString())
    folder.mkdir(exist_ok=True)
    write_file(folder / f"events.out.tfevents.{after:015d}", content.getvalue())
