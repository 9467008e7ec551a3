"""Games side by side, stepped with a slider or saved as a GIF."""

import io
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

from patience_agents.reports.assets import BOARD_SCRIPT, PAGE_STYLE, read_static
from patience_agents.reports.board import Board
from patience_agents.reports.review import ILLEGAL, legal_moves, review_game
from patience_agents.reports.templating import render_template
from patience_agents.storage.files import PathLike, write_file
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import note_move, to_pixels, to_png

# The lengths of a GIF, in pixels.
HEADING = 28
BETWEEN = 8

LAST_PAUSE = 3000  # in milliseconds


@dataclass(frozen=True)
class Replay:
    """Recorded games side by side. In a notebook it shows itself, with no widget extension or running kernel.

    Args:
        games: The games, by name.
        agents: The agents that played them, under the same names. The replay shows what they think of each position.
    """

    games: Mapping[str, RecordedGame]
    agents: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def parting(self) -> int | None:
        """How many moves all the games share, if they then differ."""
        turns = zip(*(game.moves for game in self.games.values()), strict=False)
        return next((index for index, moves in enumerate(turns) if len(set(moves)) > 1), None)

    def fragment(self) -> str:
        """Return the replay as HTML, for a page that includes `replay_assets()` once."""
        players = list(map(self._player, self.games))
        last = max(len(game.moves) for game in self.games.values())
        return render_template("replay.html", players=players, last=last, parting=self.parting)

    def _repr_html_(self) -> str:
        """Return the replay in a frame, and pictures of how the games ended for a notebook that removes frames."""
        endings = []
        for name, game in self.games.items():
            last = game.moments[-1]
            scene = Board(game.config, last.position).scene
            scene.facts["score"] = last.score
            png, size = to_png(scene)
            note = _note(game, len(game.moves))
            endings.append({"name": name, "note": note, "png": b64encode(png).decode(), "width": size["width"]})
        return render_template("notebook_replay.html", page=replay_assets() + self.fragment(), endings=endings)

    def save_gif(self, path: PathLike, seconds_per_move: float = 0.6) -> Path:
        """Write the games to `path` as an animation, with `seconds_per_move` between frames, and return the path."""
        from PIL import Image, ImageDraw, ImageFont

        font = ImageFont.load_default(16)
        boards = {name: _boards(game) for name, game in self.games.items()}
        frames = []
        for index in range(max(map(len, boards.values()))):
            pictures = [Image.fromarray(to_pixels(own[min(index, len(own) - 1)].scene)) for own in boards.values()]
            width = sum(picture.width + BETWEEN for picture in pictures) - BETWEEN
            height = max(picture.height for picture in pictures) + HEADING
            frame = Image.new("RGB", (width, height), "white")
            x = 0
            for (name, game), picture in zip(self.games.items(), pictures, strict=True):
                frame.paste(picture, (x, HEADING))
                ImageDraw.Draw(frame).text((x + 4, 5), f"{name}: {_note(game, index)}", "black", font)
                x += picture.width + BETWEEN
            frame = frame.quantize(128, Image.Quantize.FASTOCTREE)
            frame.info["duration"] = round(1000 * seconds_per_move)
            frames.append(frame)
        frames[-1].info["duration"] = LAST_PAUSE

        content = io.BytesIO()
        frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], loop=0)
        write_file(Path(path), content.getvalue())
        return Path(path)

    def _player(self, name: str) -> dict[str, Any]:
        """Return one game for the page, with the opinions of its own agent and of the first other one."""
        game = self.games[name]
        rooms: dict[Any, float] = {}
        pieces: dict[tuple[Any, ...], int] = {}  # Most cards stay where they are, so each frame lists only indices.
        frames = []
        for index, (board, mask) in enumerate(zip(_boards(game), legal_moves(game), strict=True)):
            drawn = board.as_json(compress(board.game.actions, mask), rooms)
            for layout in drawn["layouts"].values():
                for part in ("slots", "cards", "known", "captions"):
                    layout[part] = [pieces.setdefault(piece, len(pieces)) for piece in layout[part]]
            note = _note(game, index)
            if index == self.parting:
                note += ", where they part"
            frames.append(
                {"board": drawn, "score": game.moments[index].score, "note": note, "next": _label(game, index, board)}
            )

        player = {"name": name, "pieces": list(pieces), "frames": frames}
        own_first = sorted(self.agents, key=lambda other: other != name)
        asked = {other: agent for other, agent in self.agents.items() if other in own_first[:2]}
        if not asked:
            return player
        try:
            review = review_game(game, asked, played_by=name)
        except Exception as error:  # A user's agent may fail on a position of another agent's game.
            return player | {"problem": f"The agents could not be asked about this game: {error}"}
        for frame, *opinions in zip(frames, *review.opinions.values(), strict=True):
            frame["opinions"] = [opinion._asdict() for opinion in opinions]
        return player | {"agents": list(asked), "review": review.as_json()}


def replay_assets() -> str:
    """Return the HTML for the style and the scripts that every replay on a page shares."""
    return f"<style>{PAGE_STYLE}</style>\n<script>{BOARD_SCRIPT}{read_static(__package__, 'replay.js')}</script>"


def _boards(game: RecordedGame) -> list[Board]:
    """Return the board at each of a game's moments."""
    config = game.config
    boards = []
    board = None
    for moment in game.moments:
        board = Board(config, moment.position, board)
        board.scene.facts["score"] = moment.score
        if moment.move and not moment.illegal:
            note_move(board.scene, board.action(moment.move))
        boards.append(board)
    return boards


def _label(game: RecordedGame, index: int, board: Board) -> str | None:
    """Return in words the move that was made on this board, after so many others."""
    if index == len(game.moves):
        return None
    return ILLEGAL if game.moments[index + 1].illegal else board.label(board.action(game.moves[index]))


def _note(game: RecordedGame, index: int) -> str:
    """Return where a game stands after so many moves. A position is named by the move that comes next."""
    length = len(game.moves)
    if index < length:
        fault = ", which is illegal" if game.moments[index + 1].illegal else ""
        return f"before move {index + 1} of {length}{fault}"
    moment = game.moments[length]
    if not moment.over:
        return f"stopped after {length} moves"
    return f"{'won' if moment.won else 'lost'} after {length} moves"
