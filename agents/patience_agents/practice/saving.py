"""Keeping the browser's game in a file, so that it outlives the server."""

import os
from collections.abc import Container, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from platformdirs import user_state_path

from patience_agents.practice.table import PracticeTable, by_hand
from patience_agents.practice.timeline import Playthrough
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import GameConfig


def saved_games_folder() -> Path:
    """Return the folder that `PATIENCE_SAVED_GAMES` names, or else the system's place for a program's state."""
    return Path(os.environ.get("PATIENCE_SAVED_GAMES") or user_state_path("patience-gym", appauthor=False))


def last_game_left(folder: Path, offered: Container[str]) -> str | None:
    """Return the id of the game that was saved last, if it is on offer with the options that it had."""
    last = max(folder.glob("*.json"), key=os.path.getmtime, default=None)
    name = unquote(last.stem).partition(",")[0] if last else ""
    is_on_offer = last and name in offered and last.name == _file_name(by_hand(GameConfig.of(name)))
    return name if is_on_offer else None


class SavedGame:
    """The file of one table. Each game has its own, and so has each choice of its options.

    Attributes:
        offer: The unfinished game that the file held, until the player takes it up or plays another.
        problem: Why the file could not be read or written.
    """

    def __init__(self, folder: Path, table: PracticeTable) -> None:
        self.path = folder / _file_name(table.config)
        self.offer: Playthrough | None = None
        self.problem: str | None = None
        self._table = table
        self._written: tuple[object, Sequence[str]] | None = None
        try:
            self._read_or_set_aside()
        except OSError as error:
            self.problem = f"The saved game cannot be read: {error}."

    def update(self) -> None:
        """Write the table's game if it has changed, or delete it once it is over.

        A game with no move yet does not replace the one on offer.
        """
        table = self._table
        game = table.current.start, table.played
        if table.current.lesson or game == self._written or not (table.played or self._written):
            return
        self.offer = None
        self.problem = None
        try:
            if table.is_over or not table.played:
                self.path.unlink(missing_ok=True)
            else:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                RecordedGame(table.game, *game, table.config.rule_options).save(self.path)
            self._written = game
        except OSError as error:
            self.problem = f"This game is not being saved: {error}."

    def _read_or_set_aside(self) -> None:
        if not self.path.exists():
            return
        try:
            self.offer = self._read()
        except ValueError as error:
            kept = self.path.replace(self.path.with_suffix(".unread"))  # The next move would overwrite it.
            self.problem = f"The saved game cannot be taken up: {str(error).rstrip('.')}. It is kept as {kept}."

    def _read(self) -> Playthrough | None:
        table = self._table
        game = RecordedGame.load(self.path)
        if _file_name(game.config) != self.path.name:
            raise ValueError(f"{self.path} holds another game")
        if any(moment.illegal for moment in game.moments):
            raise ValueError("the game's rules do not allow all of its moves")
        if not game.moves or game.moments[-1].over:
            return None
        return table.new_game(game.start)._replace(line=tuple(game.moves), played=len(game.moves))


def _file_name(config: GameConfig) -> str:
    options = [f"{name}={str(value).lower()}" for name, value in config.rule_options.items()]
    return quote(",".join([config.game.id, *options]), safe=",=") + ".json"
