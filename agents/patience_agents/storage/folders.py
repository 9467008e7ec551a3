"""Output folders: one writer at a time, resumed only as they began, and replaced only by whole results."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from patience_agents.storage.files import FORMAT, read_json, versions, write_json
from patience_agents.storage.migrations import upgrade_request

LOCK = ".lock"
REPLACEMENT = ".replacement"  # where a job that overwrites works until it has finished
REPLACED = ".replaced"  # within that, where the old files then wait to be deleted


@dataclass(frozen=True)
class Contents:
    """What one kind of job writes. Nothing else in its folder is ever touched."""

    manifest: str
    files: Sequence[str]
    folders: Sequence[str] = ()
    # Those files in the folders that the job wrote, given its own folder and its request.
    nested: Callable[[Path, Mapping[str, Any]], Iterable[Path]] = lambda folder, request: ()

    def written(self, folder: Path) -> list[Path]:
        """The files that the job in this folder wrote, its manifest last."""
        request = read_manifest(folder / self.manifest)["request"]
        paths = [*self.nested(folder, request), *(folder / name for name in (*self.files, self.manifest))]
        return [path for path in paths if path.is_file()]


@dataclass
class Claim:
    """The place where a job is to write, and its manifest."""

    folder: Path
    contents: Contents
    manifest: dict[str, Any]

    def record(self, **entries: Any) -> None:
        self.manifest |= entries
        write_json(self.folder / self.contents.manifest, self.manifest)


@contextmanager
def claim(
    folder: Path,
    contents: Contents,
    request: Mapping[str, Any],
    resume: bool,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    rules: Mapping[str, str] | None = None,
) -> Iterator[Claim]:
    """Hold a folder for one job, which reads `inputs`. Earlier results stay until it records `finished`.

    `rules` has a digest of each game's behaviour, which must be the same on resuming.
    """
    if resume and overwrite:
        raise ValueError("choose one of --resume and --overwrite")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise ValueError(f"another run is writing to {folder}") from None
    try:
        _promote(folder, contents)  # in case a crash cut that short
        request = json.loads(json.dumps(request))
        if resume and (folder / contents.manifest).exists():
            held = _resume(folder, contents, request, rules or {})
        else:
            held = _begin(_make_room(folder, contents, overwrite, inputs), contents, request, rules or {})
        try:
            yield held
        finally:
            if held.folder != folder and list(held.folder.iterdir()) == [held.folder / contents.manifest]:
                shutil.rmtree(held.folder)  # it failed with nothing to resume from
        _promote(folder, contents)
    finally:
        lock.release()


def read_manifest(path: Path) -> dict[str, Any]:
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("request"), dict):
        raise ValueError(f"{path} is damaged: it does not say what was asked for")
    return manifest | {"request": upgrade_request(manifest["request"])}


def latest_request(folder: Path, contents: Contents) -> dict[str, Any]:
    """What the job that last began in this folder was asked for, if there is one."""
    return next((read_manifest(path)["request"] for path in _manifests(folder, contents)), {})


def _manifests(folder: Path, contents: Contents) -> list[Path]:
    return [path for place in (folder / REPLACEMENT, folder) if (path := place / contents.manifest).exists()]


def _resume(folder: Path, contents: Contents, request: Any, rules: Mapping[str, str]) -> Claim:
    begun = [Claim(path.parent, contents, read_manifest(path)) for path in _manifests(folder, contents)]
    for held in begun:
        if held.manifest["request"] == request:
            stored = held.manifest.get("rules", {})
            if changed := [game for game in rules if stored.get(game, rules[game]) != rules[game]]:
                raise ValueError(
                    f"cannot resume {folder}: {changed[0]} no longer plays as it did, so its rules have changed. "
                    "Put them back, or start again with --overwrite"
                )
            return held
    differences = "; ".join(describe_differences(begun[0].manifest["request"], request))
    raise ValueError(f"cannot resume {folder} with different settings: {differences}")


def _begin(place: Path, contents: Contents, request: Any, rules: Mapping[str, str]) -> Claim:
    held, command = Claim(place, contents, {}), [Path(sys.argv[0]).name, *sys.argv[1:]]
    held.manifest |= {"rules": rules} if rules else {}
    held.record(format=FORMAT, request=request, finished=False, command=command, versions=versions())
    return held


def _make_room(folder: Path, contents: Contents, overwrite: bool, inputs: Iterable[Path]) -> Path:
    """The place where a new job may work."""
    present = [name for name in (contents.manifest, *contents.files, *contents.folders) if (folder / name).exists()]
    if not present:
        return folder
    foreign = f"{folder} holds {present[0]}, but not from an earlier run of this kind"
    if contents.manifest not in present:
        raise ValueError(f"{foreign}: choose another --out")
    try:
        replaced = {path.resolve() for path in contents.written(folder)}
    except ValueError as error:
        raise ValueError(f"{foreign} ({error}): choose another --out") from None
    if not overwrite:
        raise ValueError(
            f"{folder} already holds {present[0]}: add --resume to continue, --overwrite to replace it, "
            "or choose another --out"
        )
    place = folder / REPLACEMENT
    for path in inputs:
        if path.resolve() in replaced or path.resolve().is_relative_to(place.resolve()):
            raise ValueError(f"--overwrite would delete {path}, which this run reads: move it, or choose another --out")
    if (place / contents.manifest).exists():
        _remove(contents.written(place), place)
    place.mkdir(exist_ok=True)
    return place


def _promote(folder: Path, contents: Contents) -> None:
    """Put a finished replacement in place. Each manifest goes last, so this can be repeated after a crash."""
    place = folder / REPLACEMENT
    if not (place / contents.manifest).exists() or not read_manifest(place / contents.manifest).get("finished"):
        return
    if (folder / contents.manifest).exists():
        _set_aside(contents.written(folder), folder, place / REPLACED)
    files = [path for path in place.rglob("*") if path.is_file() and not path.is_relative_to(place / REPLACED)]
    for path in sorted(files, key=lambda path: path == place / contents.manifest):
        target = folder / path.relative_to(place)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    shutil.rmtree(place)


def _set_aside(files: Sequence[Path], folder: Path, aside: Path) -> None:
    """All or none, since Windows will not let go of a file that another program has open."""
    aside.mkdir(exist_ok=True)
    for index, path in enumerate(files):
        try:
            path.replace(aside / str(index))
        except OSError as error:
            for moved in reversed(range(index)):
                (aside / str(moved)).replace(files[moved])
            raise ValueError(
                f"{path} cannot be replaced ({error.strerror}); if another program has it open, close that. The old "
                f"results are whole, and --resume puts the new ones, from {aside.parent}, in their place"
            ) from None
    _prune(files, folder)


def _remove(files: Sequence[Path], top: Path) -> None:
    for path in files:
        path.unlink()
    _prune(files, top)


def _prune(files: Sequence[Path], top: Path) -> None:
    """Delete the folders below `top` that the loss of these files has left empty."""
    for path in files:
        with suppress(OSError):
            for parent in path.relative_to(top).parents[:-1]:
                (top / parent).rmdir()


def describe_differences(before: Any, now: Any, name: str = "") -> Iterator[str]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from describe_differences(before.get(key), now.get(key), key)
    elif before != now:
        yield f"{name} was {json.dumps(before)} and is now {json.dumps(now)}"
