"""Keeping the browser's game in a file, so that it outlives the server.

A table holds a lock on its file for as long as it is open. So a second table on the same game gets another file.
"""

import itertools
import os
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_state_path

from patience_agents.practice.table import PracticeTable, by_hand
from patience_agents.practice.timeline import Playthrough
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import GameConfig


def saved_games_folder() -> Path:
    """Return the folder that `PATIENCE_SAVED_GAMES` names, or else the system's place for a program's state."""
    return Path(os.environ.get("PATIENCE_SAVED_GAMES") or user_state_path("patience-gym", appauthor=False))


def last_game_left(folder: Path, offered: Container[str]) -> str | None:
    """Return the id of the game that was left last, if it is on offer with the options that it had."""
    with suppress(OSError):
        for path in _latest_first(folder):
            with suppress(Timeout), _lock_on(path):  # A game that is on another table has not been left.
                name = unquote(_label_in(path)).partition(",")[0]
                is_on_offer = name in offered and _label_in(path) == _label_of(by_hand(GameConfig.of(name)))
                return name if is_on_offer else None
    return None


class SavedGame:
    """The file of one table. It is the one that was left last with the same game and options, or else a new one.

    Attributes:
        offer: The unfinished game that the file held, until the player takes it up or plays another.
        problem: Why the file could not be read or written.
    """

    def __init__(self, folder: Path, table: PracticeTable) -> None:
        self.offer: Playthrough | None = None
        self.problem: str | None = None
        self._table = table
        self._label = _label_of(table.config)
        self._lock: BaseFileLock | None = None
        self._written: tuple[object, Sequence[str]] | None = None
        try:
            self._take_a_file(folder)
            self._read_or_set_aside()
        except OSError as error:
            self.close()  # The next move would overwrite a file that could not be read.
            self.problem = f"This game is not being saved: {error}."

    def update(self) -> None:
        """Write the table's game if it has changed, or delete it once it is over.

        A game with no move yet does not replace the one on offer.
        """
        table = self._table
        game = table.current.start, table.played
        if not self._lock or table.current.lesson or game == self._written or not (table.played or self._written):
            return
        self.offer = None
        self.problem = None
        try:
            if table.is_over or not table.played:
                self.path.unlink(missing_ok=True)
            else:
                RecordedGame(table.game, *game, table.config.rule_options).save(self.path)
            self._written = game
        except OSError as error:
            self.problem = f"This game is not being saved: {error}."

    def close(self) -> None:
        """Stop saving, and leave the file to the next table."""
        if self._lock:
            self._lock.release()
        self._lock = None

    def _take_a_file(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        left = [path for path in _latest_first(folder) if _label_in(path) == self._label]
        if self._table.current.line:  # A table that opens with a review shows no offer, so it must replace none.
            left = []
        for path in itertools.chain(left, _unused_paths(folder, self._label, ".json")):
            with suppress(Timeout):
                self._lock = _lock_on(path).acquire().lock
                self.path = path
                return

    def _read_or_set_aside(self) -> None:
        if not self.path.exists():
            return
        try:
            self.offer = self._read()
        except ValueError as error:
            kept = next(_unused_paths(self.path.parent, self._label, ".unread"))
            self.path.replace(kept)  # The next move would overwrite it.
            self.problem = f"The saved game cannot be taken up: {str(error).rstrip('.')}. It is kept as {kept}."

    def _read(self) -> Playthrough | None:
        game = RecordedGame.load(self.path)
        if _label_of(game.config) != self._label:
            raise ValueError(f"{self.path} holds another game")
        if any(moment.illegal for moment in game.moments):
            raise ValueError("the game's rules do not allow all of its moves")
        if not game.moves or game.moments[-1].over:
            return None
        return self._table.new_game(game.start)._replace(line=tuple(game.moves), played=len(game.moves))


def _label_of(config: GameConfig) -> str:
    """Return what the names of a game's files begin with. It has no space."""
    options = [f"{name}={str(value).lower()}" for name, value in config.rule_options.items()]
    return quote(",".join([config.game.id, *options]), safe=",=")


def _label_in(path: Path) -> str:
    return path.stem.partition(" ")[0]


def _unused_paths(folder: Path, label: str, suffix: str) -> Iterator[Path]:
    """Yield those of "label.json", "label (2).json" and so on that do not exist."""
    for number in itertools.count(1):
        stem = label if number == 1 else f"{label} ({number})"
        path = folder / (stem + suffix)
        if not path.exists():
            yield path


def _latest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.json"), key=os.path.getmtime, reverse=True)


def _lock_on(path: Path) -> BaseFileLock:
    """Return a lock that raises `Timeout` at once if another table holds it."""
    return FileLock(path.with_suffix(".lock"), timeout=0, thread_local=False)
