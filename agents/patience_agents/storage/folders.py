"""The output folders of training runs, studies and solving.

A folder has one writer at a time. A job resumes only with the request that it began with. A job that overwrites works
in a subfolder, and its files take the place of the old ones only when it has finished.
"""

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
REPLACED = ".replaced"  # the folder inside that one where the old files wait to be deleted


@dataclass(frozen=True)
class Contents:
    """What one kind of job writes. Nothing else in its folder is ever touched."""

    manifest: str
    files: Sequence[str]
    folders: Sequence[str] = ()
    # Lists the files that the job wrote inside `folders`, given the job's folder and its request.
    nested: Callable[[Path, Mapping[str, Any]], Iterable[Path]] = lambda folder, request: ()

    def written(self, folder: Path) -> list[Path]:
        """Return the files that the job in this folder wrote, with its manifest last."""
        request = read_manifest(folder / self.manifest)["request"]
        paths = [*self.nested(folder, request), *(folder / name for name in (*self.files, self.manifest))]
        return [path for path in paths if path.is_file()]


@dataclass
class HeldFolder:
    """The folder that a job is to write in, and the job's manifest."""

    folder: Path
    contents: Contents
    manifest: dict[str, Any]

    def record(self, **entries: Any) -> None:
        """Add entries to the manifest, and write it."""
        self.manifest |= entries
        write_json(self.folder / self.contents.manifest, self.manifest)


@contextmanager
def hold_folder(
    folder: Path,
    contents: Contents,
    request: Mapping[str, Any],
    resume: bool,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    rules: Mapping[str, str] | None = None,
) -> Iterator[HeldFolder]:
    """Hold a folder for one job. Earlier results stay until the job records that it has `finished`.

    Args:
        folder: The output folder that the user named.
        contents: What this kind of job writes.
        request: What the job was asked for, which must be the same on resuming.
        resume: Whether to continue a job that the folder holds.
        overwrite: Whether to replace it.
        inputs: Files that the job reads, which overwriting must not delete.
        rules: A digest of each game's behaviour, which must be the same on resuming.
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
        raise ValueError(f"another command is writing to {folder}") from None
    try:
        _promote(folder, contents)  # A crash may have cut this short.
        request = json.loads(json.dumps(request))
        if resume and (folder / contents.manifest).exists():
            held = _resume(folder, contents, request)
            refuse_changed_rules(folder, held.manifest, rules or {}, "start again with --overwrite")
        else:
            room = _make_room(folder, contents, overwrite, inputs)
            held = HeldFolder(room, contents, {"rules": rules} if rules else {})
            command = [Path(sys.argv[0]).name, *sys.argv[1:]]
            held.record(format=FORMAT, request=request, finished=False, command=command, versions=versions())
        try:
            yield held
        finally:
            if held.folder != folder and list(held.folder.iterdir()) == [held.folder / contents.manifest]:
                shutil.rmtree(held.folder)  # The replacement failed with nothing to resume from.
        _promote(folder, contents)
    finally:
        lock.release()


def read_manifest(path: Path) -> dict[str, Any]:
    """Read a manifest, with its request in today's form."""
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("request"), dict):
        raise ValueError(f"{path} is damaged: it does not say what was asked for")
    return manifest | {"request": upgrade_request(manifest["request"])}


def latest_request(folder: Path, contents: Contents) -> dict[str, Any]:
    """Return the request of the job that last began in this folder, or an empty one."""
    return next((read_manifest(path)["request"] for path in _manifests(folder, contents)), {})


def has_same_rules(manifest: Mapping[str, Any], game: str, digest: str) -> bool:
    """Return whether a game had this digest when the job began. The oldest folders state none, and are trusted."""
    return manifest.get("rules", {}).get(game, digest) == digest


def refuse_changed_rules(folder: Path, manifest: Mapping[str, Any], rules: Mapping[str, str], remedy: str) -> None:
    """Refuse to go on with a job if any game's digest in `rules` differs from the stored one."""
    for game, digest in rules.items():
        if not has_same_rules(manifest, game, digest):
            raise ValueError(
                f"cannot resume {folder}: {game} no longer plays as it did, so its rules have changed. "
                f"Put them back, or {remedy}"
            )


def _manifests(folder: Path, contents: Contents) -> list[Path]:
    """Return the manifests of the jobs in this folder, the latest first."""
    paths = [folder / REPLACEMENT / contents.manifest, folder / contents.manifest]
    return [path for path in paths if path.exists()]


def _resume(folder: Path, contents: Contents, request: Any) -> HeldFolder:
    for path in _manifests(folder, contents):
        manifest = read_manifest(path)
        if manifest["request"] == request:
            return HeldFolder(path.parent, contents, manifest)
    differences = describe_differences(latest_request(folder, contents), request)
    raise ValueError(f"cannot resume {folder} with different arguments: {differences}")


def _make_room(folder: Path, contents: Contents, overwrite: bool, inputs: Iterable[Path]) -> Path:
    """Return the folder where a new job may work, which is a subfolder if it overwrites another."""
    present = [name for name in (contents.manifest, *contents.files, *contents.folders) if (folder / name).exists()]
    if not present:
        return folder
    foreign = f"{folder} holds {present[0]}, but not from an earlier command of this kind"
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
    replacement = folder / REPLACEMENT
    for path in inputs:
        if path.resolve() in replaced or path.resolve().is_relative_to(replacement.resolve()):
            raise ValueError(
                f"--overwrite would delete {path}, which this command reads: move it, or choose another --out"
            )
    if (replacement / contents.manifest).exists():
        abandoned = contents.written(replacement)
        for path in abandoned:
            path.unlink()
        _prune(abandoned, replacement)
    replacement.mkdir(exist_ok=True)
    return replacement


def _promote(folder: Path, contents: Contents) -> None:
    """Put a finished replacement in place. Each manifest goes last, so this can be repeated after a crash."""
    replacement = folder / REPLACEMENT
    manifest = replacement / contents.manifest
    if not manifest.exists() or not read_manifest(manifest).get("finished"):
        return
    aside = replacement / REPLACED
    if (folder / contents.manifest).exists():
        _set_aside(contents.written(folder), folder, aside)
    files = [path for path in replacement.rglob("*") if path.is_file() and not path.is_relative_to(aside)]
    for path in sorted(files, key=lambda path: path == manifest):
        target = folder / path.relative_to(replacement)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    shutil.rmtree(replacement)


def _set_aside(files: Sequence[Path], folder: Path, aside: Path) -> None:
    """Move all of the files aside, or none. Windows cannot move a file that another program has open."""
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


def _prune(files: Sequence[Path], top: Path) -> None:
    """Delete the folders below `top` that the loss of these files has left empty."""
    for path in files:
        with suppress(OSError):
            for parent in path.relative_to(top).parents[:-1]:
                (top / parent).rmdir()


def describe_differences(before: Any, now: Any, name: str = "") -> str:
    """Say in words how two requests differ. The text is empty if they are the same."""
    if isinstance(before, dict) and isinstance(now, dict):
        parts = [describe_differences(before.get(key), now.get(key), key) for key in before | now]
        return "; ".join(filter(None, parts))
    return "" if before == now else f"{name} was {json.dumps(before)} and is now {json.dumps(now)}"
