"""A game as prompts and replies. `TextGame` and the agents' `LanguageAgent` both hold this dialogue."""

from collections.abc import Mapping
from copy import copy
from itertools import compress
from typing import Any

import numpy as np

from patience_gym.engine.reading import Reader
from patience_gym.engine.render import scene_of
from patience_gym.game import Game
from patience_gym.prose import ReplyReader
from patience_gym.rendering.scene import Scene
from patience_gym.rendering.text import to_text
from patience_gym.rules.objections import at_position
from patience_gym.rules.reasons import Referee

RETRIES = 3
MOST_QUOTED = 6  # of the moves in an ambiguous reply


def instructions(game: Game, rule_options: Mapping[str, Any], retries: int) -> str:
    """Return the text that comes before the first prompt: the rules, and how to read the cards and to reply."""
    options = [f"- `{option.name}` is {rule_options[option.name]}: {option.meaning}" for option in game.rules.OPTIONS]
    paragraphs = [
        "You are playing a game of patience (solitaire). These are its rules.",
        game.rule_sheet(rule_options),
        "\n".join(["These options are in force:", *options]) if options else "",
        "A card is a rank (A23456789TJQK, where T is ten) and a suit (CDHS). `##` is a face-down card. "
        "A pile or the waste is listed from its bottom card to its top card, and the stock from its next card onward.",
        "Each turn lists the legal moves, less any that go round in circles. Choose one. You may reason first, but end "
        "your reply with a line of the form `Move: <move>`. A reply with no clear and legal move gets the reason. "
        f"The game is lost if that happens {retries + 1} times in a row.",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n\n"


class Dialogue:
    """The turns of one game. It is shown only observations, so no prompt can give away an unseen card."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any], retries: int) -> None:
        self.game = game
        self.rule_options = rule_options
        self.retries = retries
        self.refusals = 0  # in a row
        self.news = ""  # what came of the last reply

    @property
    def is_forfeit(self) -> bool:
        return self.refusals > self.retries

    def look(self, compact: np.ndarray) -> None:
        """Take this compact observation as the position that the next reply is about."""
        states = Reader(self.game, self.rule_options).read(compact)
        (self._position,) = states.positions
        self._legal = list(compress(self.game.moves, states._masks[0]))
        self._is_won = states.won[0]
        self._scene = scene_of(self.game, self.rule_options, self._position)
        self._scene.facts["score"] = int(states.scores[0])

    def prompt(self, compact: np.ndarray, mask: np.ndarray) -> str:
        """Return the text of a turn, given its compact observation and the moves that are offered."""
        self.look(compact)
        if self.is_forfeit:
            request = "That was your last try, so the game is lost."
        elif self._legal == ["end"]:
            request = "The game is won." if self._is_won else "The game is over."
        else:
            request = f"Legal moves: {', '.join(compress(self.game.moves, mask))}"
            if self.refusals:
                request += f"\nTries left: {self.retries + 1 - self.refusals}"
        return "\n\n".join(filter(None, [self.news, _cards_as_text(self._scene), request]))

    def hear(self, reply: Any) -> int:
        """Return the action that a reply means.

        For a reply that is refused, it is `end`. That is illegal until the game is over, and then any reply means it.
        """
        if not isinstance(reply, str):
            raise ValueError(f"a reply is text, not {reply!r:.60}")
        meant = ReplyReader(self._scene, self.game, self._legal).read(reply)
        if self._legal == ["end"] or (len(meant) == 1 and meant[0] in self._legal):
            self.refusals = 0
            return self.game.rules.END if self._legal == ["end"] else self.game.moves.index(meant[0])
        self.refusals += 1
        self.news = self._why_not(meant)
        return self.game.rules.END

    def note(self, action: int) -> None:
        """Have the next prompt say which move was played, unless the reply was refused."""
        if action != self.game.rules.END:
            self.news = f"You played {self.game.moves[action]}."

    def _why_not(self, meant: list[str]) -> str:
        advice = "End your reply with one move, on a line of the form `Move: <move>`."
        if not meant:
            return f"Your reply chooses no move. {advice}"
        if len(meant) > 1:
            listed = " or ".join(meant[:MOST_QUOTED]) + (" or others" if meant[MOST_QUOTED:] else "")
            return f"Your reply is ambiguous: it could mean {listed}. {advice}"
        (move,) = meant
        relations = self.game.rules.RELATIONS
        with at_position(self.game.definition, relations, self.rule_options, self._position) as (rules, table):
            reason = Referee(rules, table, relations, self._position).explain(move)
        return f"{move} is not legal. {reason or 'Choose one of the moves that are listed.'}"


def _cards_as_text(scene: Scene) -> str:
    """A line for each pile, since a model reads columns badly. Piles that cover each other keep their layout."""
    if scene.spots:
        return to_text(scene)
    lines = []
    for pile in scene.places_in("pile"):
        cards = " ".join(card or "##" for card in scene.cards[pile])
        lines.append(f"pile {pile + 1}: {cards or 'empty'}")
    without_piles = copy(scene)
    without_piles.groups = {place: group for place, group in scene.groups.items() if group != "pile"}
    return "\n".join([*lines, to_text(without_piles)])
