"""Games side by side, stepped with a slider or saved as a GIF."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from itertools import compress
from pathlib import Path
from typing import Any

from patience_agents.reports.assets import board_script, read_static, table_style
from patience_agents.reports.board import Board
from patience_agents.reports.review import legal_moves, review_game
from patience_agents.reports.templating import render_template
from patience_agents.storage.files import PathLike, write_file
from patience_agents.storage.recording import Moment, RecordedGame
from patience_gym.lowlevel import GameConfig, Scene, find_game, scene_after


@dataclass(frozen=True)
class Replay:
    """Recorded games by name. In a notebook it shows itself, with no widget extension or running kernel.

    With the `agents` that played them, under the same names, it shows what those think of each position.
    """

    games: Mapping[str, RecordedGame]
    agents: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def parting(self) -> int | None:
        """How many moves all the games share, if they then differ."""
        turns = zip(*(game.moves for game in self.games.values()), strict=False)
        return next((index for index, moves in enumerate(turns) if len(set(moves)) > 1), None)

    def fragment(self) -> str:
        """HTML for the stepper, for a page that has `replay_assets()` once."""
        players = list(map(self._player, self.games))
        last = max(len(player["frames"]) for player in players) - 1
        parting = None if self.parting is None else self.parting + 1
        choices = {name: game.moves[parting - 1] for name, game in self.games.items()} if parting else {}
        return render_template("replay.html", players=players, last=last, parting=parting, choices=choices)

    def _repr_html_(self) -> str:
        """In a frame of its own, since notebooks do not agree on when to run an output's scripts."""
        page = replay_assets() + self.fragment()
        style = "width:100%;height:580px;border:0"  # until the page says what it needs
        return f'<div><iframe title="replay" style="{style}" srcdoc="{escape(page)}"></iframe></div>'

    def _player(self, name: str) -> dict[str, Any]:
        """Its game, reviewed by its own agent and the first of the others, in the order of the games."""
        pair = sorted(self.agents, key=lambda other: other != name)[:2]
        game, asked = self.games[name], [other for other in self.agents if other in pair]
        config, parting, frames = GameConfig.of(game.env, game.env_options), self.parting, []
        places: dict[str, int] = {}  # most places stay as they are from move to move, so each is stored once
        boards = [Board(config, moment.position) for moment in game.moments]
        for index, (before, board, mask) in enumerate(zip([None, *boards], boards, legal_moves(game), strict=False)):
            drawn = board.as_json(compress(config.game.actions, mask), before)
            drawn["places"] = [places.setdefault(json.dumps(place), len(places)) for place in drawn["places"]]
            note = _note(game, index) + ", where they part" * (index - 1 == parting)
            frames.append({"board": drawn, "score": game.moments[index].score, "note": note})
        player = {"name": name, "places": list(map(json.loads, places)), "frames": frames, "agents": []}
        if not asked:
            return player
        try:
            review = review_game(game, {other: self.agents[other] for other in asked}, played_by=name)
        except Exception as error:  # a user's agent may fail on a position of another's game
            return player | {"problem": f"The agents could not be asked about this game: {error}"}
        for frame, *opinions in zip(frames, *review.opinions.values(), strict=True):
            frame["opinions"] = [opinion._asdict() for opinion in opinions]
        return player | {"agents": asked, "review": review.as_json()}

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


def replay_assets() -> str:
    script = board_script() + read_static(__package__, "replay.js")
    return render_template("replay-assets.html", script=script, style=table_style())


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
