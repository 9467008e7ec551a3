"""Games side by side, stepped with a slider or saved as a GIF."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path

from patience_agents.reports.templating import render_template
from patience_agents.store.files import PathLike, write_file
from patience_agents.store.recording import Moment, RecordedGame
from patience_gym.engine.render import scene_after
from patience_gym.game import find_game
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.svg import SUIT_DEFINITIONS


@dataclass(frozen=True)
class Replay:
    """Recorded games by name. In a notebook it shows itself, with no widget extension or running kernel."""

    games: Mapping[str, RecordedGame]

    @property
    def parting(self) -> int | None:
        """How many moves all the games share, if they then differ."""
        turns = zip(*(game.moves for game in self.games.values()), strict=False)
        return next((index for index, moves in enumerate(turns) if len(set(moves)) > 1), None)

    def fragment(self) -> str:
        """HTML for the stepper, for a page that includes `replay-assets.html` once."""
        players = []
        for name, game in self.games.items():
            pieces: dict[str, int] = {}  # most of a picture recurs from move to move, so each piece is stored once
            frames = [
                [
                    pieces.setdefault(piece, len(pieces))
                    for piece in scene.svg().replace(SUIT_DEFINITIONS, "").split("><")
                ]
                for scene in _scenes(game)
            ]
            notes = [_note(game, index) for index in range(len(frames))]
            if self.parting is not None:
                notes[self.parting + 1] += ", where they part"
            players.append({"name": name, "pieces": list(pieces), "frames": frames, "notes": notes})
        last = max(len(player["frames"]) for player in players) - 1
        parting = None if self.parting is None else self.parting + 1
        choices = {name: game.moves[parting - 1] for name, game in self.games.items()} if parting else {}
        return render_template("replay.html", players=players, last=last, parting=parting, choices=choices)

    def _repr_html_(self) -> str:
        """In a frame of its own, since notebooks do not agree on when to run an output's scripts."""
        page = render_template("replay-assets.html", suits=SUIT_DEFINITIONS) + self.fragment()
        style = "width:100%;height:580px;border:0"
        return f'<div><iframe title="replay" style="{style}" srcdoc="{escape(page)}"></iframe></div>'

    def save_gif(self, path: PathLike, seconds_per_move: float = 0.6) -> Path:
        from PIL import Image, ImageDraw, ImageFont

        scenes = {name: _scenes(game) for name, game in self.games.items()}
        font, frames = ImageFont.load_default(16), []
        for index in range(max(map(len, scenes.values()))):
            pictures = [Image.fromarray(shown[min(index, len(shown) - 1)].pixels()) for shown in scenes.values()]
            frame = Image.new(
                "RGB", (sum(picture.width + 8 for picture in pictures) - 8, pictures[0].height + 28), "white"
            )
            x = 0
            for (name, game), picture in zip(self.games.items(), pictures, strict=True):
                frame.paste(picture, (x, 28))
                ImageDraw.Draw(frame).text((x + 4, 5), f"{name}: {_note(game, index)}", "black", font)
                x += picture.width + 8
            frames.append(frame.quantize(128, Image.Quantize.FASTOCTREE))
        content, durations = io.BytesIO(), [round(1000 * seconds_per_move)] * (len(frames) - 1) + [3000]
        frames[0].save(
            content, "GIF", save_all=True, append_images=frames[1:], duration=durations if frames[1:] else 3000, loop=0
        )
        write_file(Path(path), content.getvalue())
        return Path(path)


def _scenes(game: RecordedGame) -> list[Scene]:
    played, scenes = find_game(game.env), []
    actions = dict(zip(played.moves, played.actions, strict=True))
    for before, moment in zip([game.moments[0], *game.moments], game.moments, strict=False):
        move = None if moment.illegal or moment.move is None else actions[moment.move]
        dealt_to = [
            pile for pile, cards in enumerate(moment.position.piles) if {*cards[-1:]} & {*before.position.stock}
        ]
        scenes.append(scene_after(played, moment.position, move, moment.score, dealt_to, game.env_options))
    return scenes


def _note(game: RecordedGame, index: int) -> str:
    index = min(index, len(game.moves))
    moment: Moment = game.moments[index]
    if index == len(game.moves):
        return f"{'won' if moment.won else 'lost' if moment.over else 'stopped'} after {index} moves"
    return f"move {index}: {moment.move} is illegal" if moment.illegal else f"move {index} of {len(game.moves)}"
