"""The moves played at a table, and going back and forth among them and among the games that came before."""

from collections.abc import Mapping
from itertools import compress
from types import ModuleType
from typing import Any, NamedTuple, cast

from patience_agents.practice.lessons import LESSONS
from patience_gym import Game
from patience_gym.lowlevel import GameConfig, PatienceEnv, Place, Referee, ReplyReader, at_position, find_game, scene_of


class Playthrough(NamedTuple):
    """One game at the table. It is all that the table needs to take the game up again."""

    start: Mapping[str, Any]  # the options of `reset`
    source: str  # where the start came from, in words
    lesson: int | None = None
    line: tuple[str, ...] = ()  # the moves that have been played, and then those that `redo` would play
    played: int = 0  # how many of those have been played
    entered_at: int = 0  # how many had been played when it took another game's place

    # A move takes the first empty place of a kind. If its card was dropped on another, a page shows each of the two in
    # the other's position from then on. Such swaps are kept by the number of the move.
    swaps: Mapping[int, Mapping[Place, Place]] = {}


class Timeline:
    """The game on the table, and those that it took the place of.

    `undo` goes back to the earlier game from the point at which the current one entered. `redo` goes forward to the
    later game from the end of the current one's line.

    Attributes:
        current: The game on the table.
        env: The environment, at that game's position.
        learned_at: How many moves it took to make the lesson's point, once it has been made.
    """

    current: Playthrough
    score: int
    learned_at: int | None
    _is_visiting: bool  # whether a jump brought this line in place of another, and no move has left it
    _before_jump: Playthrough | None  # this game, in case a move after a jump cuts its line short

    def __init__(self, config: GameConfig, first: Playthrough) -> None:
        self.config = config
        self.game = config.game
        self.env = PatienceEnv(
            config.game, "ansi", **config.with_options(avoid_loops=False, observation="compact").given
        )
        _ = self.game.playing_rules  # The agents' copy of the rules is made at first use, so make it before any edit.
        self._earlier: list[Playthrough] = []
        self._later: list[Playthrough] = []
        self.take_up(first)

    @property
    def played(self) -> list[str]:
        return list(self.current.line[: self.current.played])

    @property
    def legal(self) -> list[str]:
        return list(compress(self.game.moves, self.env.action_masks()))

    @property
    def is_over(self) -> bool:
        return self.legal == ["end"] or self.current.played >= self.game.step_limit

    @property
    def moral(self) -> str | None:
        """The lesson's point in words, once it has been made."""
        return LESSONS[self.current.lesson].moral if self.current.lesson and self.learned_at else None

    @property
    def can_undo(self) -> bool:
        return bool(self.current.played or self._earlier)

    @property
    def can_redo(self) -> bool:
        return self.current.played < len(self.current.line) or bool(self._later)

    def is_outdated(self) -> bool:
        """Return whether the game's class has been edited. A cell that is only run again changes nothing."""
        try:
            return _label_of(find_game(self.game.id)) != _label_of(self.game)
        except ValueError:  # It has been edited into a class that is not a game.
            return True

    def refuse_if_over(self) -> None:
        if self.is_over:
            raise ValueError("The game is over.")

    def play(self, move: str) -> None:
        """Make a move, given in any spelling. If it is not legal, raise a `ValueError` with the rule that it breaks."""
        self.refuse_if_over()
        legal = self.legal
        scene = scene_of(self.game, self.config.rule_options, self.env.position)
        move, *others = ReplyReader(scene, self.game, legal).read_alone(move)
        if others:
            raise ValueError(f"That could mean {' or '.join([move, *others])}. Type one of those.")
        if move not in legal:
            raise ValueError(self._explain_refusal(move))
        played = self.current.played
        if self.current.line[played : played + 1] != (move,):
            self._leave_line(move)
        self.current = self.current._replace(played=played + 1)
        self._step(move, played + 1)

    def swap_places(self, one: Place, other: Place) -> None:
        """Have a page show each of two places in the other's position, from the last move on."""
        swaps = {**self.current.swaps, self.current.played: {one: other, other: one}}
        self.current = self.current._replace(swaps=swaps)

    def go_to(self, count: int) -> None:
        """Go back or forward to when so many moves of the line have been played."""
        if count < 0:
            raise ValueError("This is the start of the game.")
        if count > len(self.current.line):
            raise ValueError("There is no move to make again.")
        self._set_up(self.current._replace(played=count, entered_at=min(self.current.entered_at, count)))

    def undo(self) -> None:
        if self._earlier and self.current.played == self.current.entered_at:
            self._later.append(self.current)
            self.take_up(self._earlier.pop())
        else:
            self.go_to(self.current.played - 1)

    def redo(self) -> None:
        if self._later and self.current.played == len(self.current.line):
            self._earlier.append(self.current)
            self.take_up(self._later.pop())
        else:
            self.go_to(self.current.played + 1)

    def restart(self) -> None:
        if not self.current.played:
            raise ValueError("This is the start of the game.")
        self.switch_to(self.current._replace(played=0, entered_at=0))

    def jump(self, game: Playthrough, count: int) -> None:
        """Go to when so many moves of a game have been played. It has the table's start, but perhaps another line.

        However many jumps follow each other, one undo brings back a line that they left.
        """
        if game.line != self.current.line:
            self.switch_to(game)
            self._is_visiting = True
        if self._is_visiting:
            self.current = self.current._replace(entered_at=count)
        elif self._before_jump is None:
            self._before_jump = self.current._replace(played=len(game.line))
        self.go_to(count)

    def switch_to(self, game: Playthrough) -> None:
        """Put another game on the table, and keep this one for `undo`. A start that is refused changes nothing."""
        left = self.current
        self.take_up(game)
        self._earlier.append(left)
        self._later.clear()

    def take_up(self, game: Playthrough) -> None:
        """Put a game on the table, without keeping the one that was there."""
        self._set_up(game)
        self._is_visiting = False
        self._before_jump = None

    def _set_up(self, game: Playthrough) -> None:
        """Play a game again from its start, which takes too little time to be worth saving states."""
        self.score = self.env.reset(options=dict(game.start))[1]["score"]
        self.current = game
        self.learned_at = None
        for number, move in enumerate(self.played, 1):
            self._step(move, number)

    def _step(self, move: str, number: int) -> None:
        self.score = self.env.step(self.game.moves.index(move))[-1]["score"]
        lesson = self.current.lesson
        if lesson and not self.learned_at and LESSONS[lesson].is_learned(self.env.position):
            self.learned_at = number

    def _leave_line(self, move: str) -> None:
        """Put this move in the place of all that `redo` would play."""
        game = self.current
        if self._before_jump and game.played < len(game.line):
            self._earlier.append(self._before_jump)
            game = game._replace(entered_at=game.played)
        swaps = {number: swap for number, swap in game.swaps.items() if number <= game.played}
        self.current = game._replace(line=(*self.played, move), swaps=swaps)
        self._before_jump = None
        self._is_visiting = False
        self._later.clear()

    def _explain_refusal(self, move: str) -> str:
        if self.is_outdated():  # The reasons are read from the class, which no longer has the table's rules.
            return "That move is not allowed by the rules that this table was opened with."
        if move == "end":
            return "The game is not over yet. Type quit to leave."
        position = self.env.position
        relations = self.game.rules.RELATIONS
        with at_position(self.game.definition, relations, self.config.rule_options, position) as (rules, table):
            reason = Referee(rules, table, relations, position).explain(move)
        return reason or f"That is not a move. Type one such as {self.legal[0]}, or help."


def _label_of(game: Game) -> str:
    """Return the name of a game's compiled rules, which has a digest of all that its class says."""
    return cast(ModuleType, game.rules).__name__
