"""The moves played at a table, and going back and forth among them and among the games that came before."""

from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, cast

import numpy as np

from patience_agents.practice.lessons import Lesson
from patience_agents.practice.refusals import explain_refusal
from patience_gym import Game, parse_deck
from patience_gym.lowlevel import STEP_LIMIT, GameConfig, PatienceEnv, SavedState, find_game, read_move

# On a page, two empty places that have changed over, by the number of moves played before.
Swaps = dict[int, tuple[int, int]]


class LeftGame(NamedTuple):
    """All that the table needs to take a game up again."""

    start: dict[str, Any]
    source: str
    lesson: Lesson | None
    line: tuple[str, ...]
    swaps: Swaps
    played: int  # how many moves of the line
    entered_at: int


class Timeline:
    """`line` has the moves played, and then those that `redo` would play. `history` has the state before each.

    A game that another takes the place of is kept. `undo` returns to it from `entered_at`, the number of moves with
    which the other came onto the table, and `redo` goes forward again from the end of its line.
    """

    line: list[str]
    history: list[SavedState]
    swaps: Swaps
    entered_at: int
    learned_at: int | None  # how many moves it took to make the lesson's point
    _is_visiting: bool  # a jump brought this line in place of another, and no move has left it
    _before_jump: LeftGame | None  # this game, in case a move after a jump cuts its line short

    def __init__(self, config: GameConfig, start: Mapping[str, Any], lesson: Lesson | None) -> None:
        self.config = config
        self.game = config.game
        self.env = PatienceEnv(config.game, "ansi", **config.with_options(avoid_loops=False).given)
        _ = self.game.playing_rules  # the agents' copy of the rules is taken at first use, so before any edit
        self._earlier: list[LeftGame] = []
        self._later: list[LeftGame] = []
        self._lay_out(start, lesson, None)

    def begin(self, start: Mapping[str, Any], lesson: Lesson | None = None, source: str | None = None) -> None:
        """A start that is refused leaves the game as it was."""
        left = self._as_left()
        self._lay_out(start, lesson, source)
        self._keep(left)

    def play(self, move: str) -> None:
        """Raises a `ValueError` that gives the rule which the move breaks."""
        self.refuse_if_over()
        move = read_move(move, self.game.moves)
        if move not in self.legal and self.is_outdated():  # the reasons are read from the class
            raise ValueError(f"{move} is not allowed by the rules that this table was opened with.")
        if move not in self.legal:
            raise ValueError(explain_refusal(self.config, self.env.position, self.legal, move))
        if self.line[len(self.history) :][:1] != [move]:
            self._leave_line(move)
        self.history.append(self.env.save_state())
        self.env.step(self.game.moves.index(move))
        if self.lesson and self.learned_at is None and self.lesson.is_learned(self.env.position):
            self.learned_at = len(self.history)

    def refuse_if_over(self) -> None:
        if self.is_over:
            raise ValueError("The game is over.")

    def go_to(self, count: int) -> None:
        """Back or forward, to when so many moves of the line have been played."""
        if not 0 <= count <= len(self.line):
            raise ValueError("This is the start of the game." if count < 0 else "There is no move to make again.")
        if count < len(self.history):
            self.env.restore_state(self.history[count])
            del self.history[count:]
            self.entered_at = min(self.entered_at, count)
            self.learned_at = self.learned_at if count >= (self.learned_at or 0) else None
        for move in self.line[len(self.history) : count]:
            self.play(move)

    def undo(self) -> None:
        if self._earlier and len(self.history) == self.entered_at:
            self._later.append(self._as_left())
            self._take_up(self._earlier.pop())
        else:
            self.go_to(len(self.history) - 1)

    def redo(self) -> None:
        if self._later and len(self.history) == len(self.line):
            self._earlier.append(self._as_left())
            self._take_up(self._later.pop())
        else:
            self.go_to(len(self.history) + 1)

    def restart(self) -> None:
        if not self.history:
            raise ValueError("This is the start of the game.")
        left = self._as_left()
        self._take_up(left._replace(played=0, entered_at=0))
        self._keep(left)

    def jump(self, line: Sequence[str], swaps: Swaps, count: int) -> None:
        """To when so many moves of a line from this start have been played. It need not be the table's line."""
        left = self._as_left()
        if tuple(line) != left.line:
            self._take_up(left._replace(line=tuple(line), swaps=swaps, played=count))
            self._keep(left)
            self._is_visiting = True
        elif not self._is_visiting:
            self._before_jump = self._before_jump or left._replace(played=len(line))
        self.go_to(count)
        if self._is_visiting:
            self.entered_at = count

    @property
    def can_undo(self) -> bool:
        return bool(self.history or self._earlier)

    @property
    def can_redo(self) -> bool:
        return len(self.history) < len(self.line) or bool(self._later)

    @property
    def legal(self) -> list[str]:
        return [self.game.moves[move] for move in np.flatnonzero(self.env.engine.masks[0])]

    @property
    def played(self) -> list[str]:
        return self.line[: len(self.history)]

    @property
    def is_over(self) -> bool:
        return self.legal == ["end"] or len(self.history) >= STEP_LIMIT

    def is_outdated(self) -> bool:
        """Whether the game's class has been edited. A cell that is only run again changes nothing."""
        try:
            return _label_of(find_game(self.game.id)) != _label_of(self.game)
        except ValueError:  # it has been edited into one that is not a game
            return True

    def _lay_out(self, start: Mapping[str, Any], lesson: Lesson | None, source: str | None) -> None:
        start = {"deck": parse_deck(start["deck"])} if "deck" in start else dict(start)
        self.env.reset(options=start)
        self.start = start
        self.lesson = lesson
        self.source = source or self._describe_start()
        self.line = []
        self.history = []
        self.swaps = {}
        self.entered_at = 0
        self.learned_at = None
        self._is_visiting = False
        self._before_jump = None

    def _describe_start(self) -> str:
        if "deal" in self.start:
            return f"deal {self.start['deal']}"
        if "deck" in self.start:  # games, and other programs, differ in the order in which they deal
            first_card = self.start["deck"][0]
            for number, pile in enumerate(self.env.position.piles[: self.game.rules.RELATIONS.piles], 1):
                if first_card in pile:
                    return f"your deck, whose first card went to pile {number}"
        return f"your {next(iter(self.start), 'game')}"

    def _leave_line(self, move: str) -> None:
        """This move takes the place of all that `redo` would play."""
        played = len(self.history)
        if self._before_jump and played < len(self.line):
            self._keep(self._before_jump)
            self.entered_at = played
        self._before_jump = None
        self._is_visiting = False
        self._later.clear()
        self.line[played:] = [move]
        self.swaps = {at: swap for at, swap in self.swaps.items() if at < played}

    def _as_left(self) -> LeftGame:
        line = tuple(self.line)
        return LeftGame(
            self.start, self.source, self.lesson, line, dict(self.swaps), len(self.history), self.entered_at
        )

    def _keep(self, game: LeftGame) -> None:
        self._earlier.append(game)
        self._later.clear()

    def _take_up(self, game: LeftGame) -> None:
        self._lay_out(game.start, game.lesson, game.source)
        self.line = list(game.line)
        self.swaps = dict(game.swaps)
        self.go_to(game.played)
        self.entered_at = game.entered_at


def _label_of(game: Game) -> str:
    """The name of a game's compiled rules has a digest of all that its class says."""
    return cast(ModuleType, game.rules).__name__
