"""The practice table in a notebook, as an anywidget."""

from typing import Any

import anywidget
import traitlets

from patience_agents.practice.controller import Controller
from patience_agents.reports.assets import BOARD_SCRIPT, PAGE_STYLE, read_static
from patience_agents.reports.board import Board
from patience_agents.storage.recording import RecordedGame
from patience_gym import Position
from patience_gym.lowlevel import Reference, to_png

SAVED = "Run this cell to play"


class TableWidget(anywidget.AnyWidget):
    """What `open_table` returns.

    Only `state` and `is_working` go to the browser. Python never reads them back, so a page can change the game by
    messages alone.

    Colab drops what a background thread sends. So the traits change only in a cell or in answer to the page, which
    keeps asking while `is_working` says that the agents have more to show.
    """

    _esm = BOARD_SCRIPT + read_static(__package__, "input.js", "panels.js", "table.js", "widget.js")
    _css = PAGE_STYLE + read_static(__package__, "widget.css")
    state = traitlets.Dict(read_only=True).tag(sync=True)
    is_working = traitlets.Bool(read_only=True).tag(sync=True)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._update_traits()
        self.on_msg(self._receive)

    @property
    def position(self) -> Position:
        """The position on the table, with its unseen cards. Setting it starts a game there."""
        with self._controller.changed:
            return self._controller.table.env.position

    @position.setter
    def position(self, position: Position) -> None:
        self._controller.act(self._controller.begin, {"position": position})
        self._update_traits()

    @property
    def game(self) -> RecordedGame:
        """The moves so far, from the start."""
        table = self._controller.table
        with self._controller.changed:
            # It names its game by the id, for as long as that means the table's rules.
            game = table.game if table.is_outdated() else Reference.to(table.game)
            return RecordedGame(game, table.current.start, table.played, table.config.rule_options)

    def play(self, move: str) -> None:
        """Make the `move` with this name. If it is not legal, raise a `ValueError` with the rule that it breaks."""
        self._controller.act(self._controller.play, move)
        self._update_traits()

    def close(self) -> None:
        """Stop any agent that is playing, and close the widget."""
        if controller := getattr(self, "_controller", None):  # This is also called if `__init__` failed.
            controller.close()
        super().close()

    def __repr__(self) -> str:
        return f"<A table of {self._controller.table.game.title}. {SAVED}.>"

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        """Return a picture, for a notebook that is not trusted and for a viewer that runs no widgets."""
        table = self._controller.table
        with self._controller.changed:
            scene = Board(table.config, table.env.position).scene
            scene.facts["score"] = table.score
        return to_png(scene, banner=SAVED)

    def _receive(self, widget: Any, content: Any, buffers: Any) -> None:
        """Answer the page. An envelope with no message asks only for the latest state."""
        envelope = content if isinstance(content, dict) else {}
        error = self._controller.receive(envelope["message"]) if "message" in envelope else None
        self._update_traits()
        self.send({"id": envelope.get("id"), "error": error})

    def _update_traits(self) -> None:
        controller = self._controller
        with controller.changed, self.hold_sync():
            self.set_trait("state", controller.state)
            self.set_trait("is_working", controller.is_working)
