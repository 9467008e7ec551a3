"""Output folders: one writer at a time, nothing overwritten unasked, and resumed only as they began."""

import json
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from patience_agents.files import FORMAT, read_json, versions, write_json


@contextmanager
def claim(
    folder: Path, contents: Sequence[str], request: Mapping[str, Any], resume: bool, overwrite: bool
) -> Iterator[dict[str, Any]]:
    """Hold a folder for one job, and yield its manifest.

    `contents` names all that the job writes there, the manifest first. Nothing else is ever touched.
    """
    if resume and overwrite:
        raise ValueError("choose one of --resume and --overwrite")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another run is writing to {folder}") from None
    try:
        yield _manifest(folder, contents, json.loads(json.dumps(request)), resume, overwrite)
    finally:
        lock.release()


def read_manifest(path: Path) -> dict[str, Any]:
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("request"), dict):
        raise ValueError(f"{path} is damaged: it does not say what was asked for")
    return manifest


def _manifest(folder: Path, contents: Sequence[str], request: Any, resume: bool, overwrite: bool) -> dict[str, Any]:
    path, present = folder / contents[0], [name for name in contents if (folder / name).exists()]
    if resume and path.exists():
        manifest = read_manifest(path)
        differences = list(describe_differences(manifest["request"], request))
        if differences:
            raise ValueError(f"cannot resume {folder} with different settings: {'; '.join(differences)}")
        return manifest
    if present and not path.exists():
        raise ValueError(f"{folder} holds {present[0]}, but not from an earlier run of this kind: choose another --out")
    if present and not overwrite:
        raise ValueError(
            f"{folder} already holds {present[0]}: add --resume to continue, --overwrite to replace it, "
            "or choose another --out"
        )
    for name in reversed(present):
        if (folder / name).is_dir():
            shutil.rmtree(folder / name)
        else:
            (folder / name).unlink()
    command = [Path(sys.argv[0]).name, *sys.argv[1:]]
    manifest = {"format": FORMAT, "request": request, "finished": False, "command": command, "versions": versions()}
    write_json(path, manifest)
    return manifest


def describe_differences(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from describe_differences(before.get(key), now.get(key), key)
    elif before != now:
        yield f"{name} was {json.dumps(before)} and is now {json.dumps(now)}"
