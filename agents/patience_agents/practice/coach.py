"""The agents' side of a table on a page: hints, their opinions, their play, and reviews. All of it is done aside."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from patience_agents.players.following import Follower, Start
from patience_agents.players.opinions import Opinion
from patience_agents.players.rollout import RolloutAgent
from patience_agents.practice.advisers import Adviser, list_advisers
from patience_agents.practice.hints import Advice, default_adviser
from patience_agents.practice.table import PracticeTable
from patience_agents.practice.worker import Worker
from patience_agents.reports.review import Review, as_played
from patience_agents.solving.hindsight import LosingMove, find_losing_move
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import refuse_unknown

POSITIONS_AT_ONCE = 16  # of a review, between which other jobs have their turn


class Coach:
    """Its methods are called with the lock held. A job takes the lock only to hand in what it found."""

    def __init__(
        self,
        table: PracticeTable,
        agents: Mapping[str, Any],
        changed: threading.Condition,
        publish: Callable[[], None],
        play: Callable[[str], None],
        say: Callable[[str], None],
        delay: float,
    ) -> None:
        self.table, self._changed, self._publish, self._play, self._say = table, changed, publish, play, say
        self.advisers, self.delay = list_advisers(agents, table.config), delay
        self.worker = Worker(changed, publish, self._fail)
        self.usual = Adviser(partial(default_adviser, table.config), table.config)
        self.has_hinted = False
        self.chosen: list[str] = []
        self.opinions: dict[str, Opinion] = {}
        self.advice: Advice | None = None
        self.player: str | None = None  # the agent that has the next move
        self.plays_on = False
        self.reviewed: RecordedGame | None = None
        self.played_by: str | None = None
        self.review: dict[str, Any] | None = None
        self.hindsight: LosingMove | None = None
        self._moment = object()  # stands for the position on the table

    def position_changed(self) -> None:
        self._moment, self.opinions, self.advice = object(), {}, None
        self.worker.cancel("the hint")
        if self.table.is_over:
            self.stop()
        self._ask_chosen()

    def prepare_hints(self) -> None:
        if not self.has_hinted and not self.table.is_over:
            self.worker.submit("preparing hints", self._hint_notice(), self._hint(*self._game_so_far(), None))

    def hint(self) -> None:
        self.table.refuse_if_over()
        self.worker.submit("the hint", self._hint_notice(), self._hint(*self._game_so_far(), self._moment))

    def choose(self, names: Sequence[str]) -> None:
        refuse_unknown(names, self.advisers, "agent")
        self.worker.cancel(*map(_key_of, self.chosen))
        self.chosen = list(dict.fromkeys(names))
        self.opinions = {name: opinion for name, opinion in self.opinions.items() if name in names}
        if self.player not in names:
            self.stop()
        self._ask_chosen()
        if self.reviewed:
            self.start_review(self.reviewed, self.played_by)

    def let_play(self, name: str, plays_on: bool) -> None:
        refuse_unknown([name], self.chosen, "chosen agent")
        self.table.refuse_if_over()
        self.player, self.plays_on = name, plays_on
        if name in self.opinions:
            self._move(self._moment, name)
        else:
            self._ask_chosen()

    def stop(self) -> None:
        self.player, self.plays_on = None, False

    def start_review(self, game: RecordedGame, played_by: str | None = None) -> None:
        if not game.moves:
            raise ValueError("There is nothing to review until a move has been made.")
        if game is not self.reviewed:
            self.close_review()
        self.reviewed, self.played_by, self.review = game, played_by, None
        self.worker.submit("the review", "Reviewing the game…", self._review(game, list(self.chosen)))

    def close_review(self) -> None:
        self.worker.cancel("the review", "the solver")
        self.reviewed = self.review = self.hindsight = None

    def ask_solver(self) -> None:
        if not self.reviewed:
            raise ValueError("The solver's hindsight is part of a review.")
        self.worker.submit("the solver", "The solver is going through the game…", self._solve(self.reviewed))

    def _game_so_far(self) -> tuple[Start, tuple[str, ...]]:
        """A copy for a job, since the table may move on meanwhile."""
        return dict(self.table.start), tuple(self.table.played)

    def _hint_notice(self) -> str:
        return "Finding a hint…" if self.has_hinted else "The hint's agent is loading or compiling. You can play on."

    def _ask_chosen(self) -> None:
        for name in self.chosen:
            if name not in self.opinions:
                notice = "" if self.advisers[name].is_ready else f"{name} is loading or compiling. You can play on."
                self.worker.submit(_key_of(name), notice, self._think(name, *self._game_so_far(), self._moment))

    def _fail(self, failure: str) -> None:
        self.stop()
        self._say(failure)

    def _move(self, moment: object, name: str) -> None:
        with self._changed:
            if (moment, name) != (self._moment, self.player):
                return
            choice = self.opinions[name].choice or "end"
            if not self.plays_on:
                self.stop()
            try:
                self._play(choice)
            except ValueError as refusal:
                self._fail(f"{name} chose the illegal move {choice}. {refusal}")
            self._publish()

    def _hint(self, start: Start, moves: tuple[str, ...], moment: object) -> Iterator[str]:
        advice = self.table.hinter.advise(start, moves, self.table.adviser)
        with self._changed:
            self.has_hinted = True
            self.advice = advice if moment is self._moment else self.advice
        yield from ()

    def _think(self, name: str, start: Start, moves: tuple[str, ...], moment: object) -> Iterator[str]:
        opinion = self.advisers[name].think(start, moves)
        with self._changed:
            if moment is self._moment and name in self.chosen:
                self.opinions[name] = opinion
                if name == self.player:
                    timer = threading.Timer(self.delay * self.plays_on, self._move, (moment, name))
                    timer.daemon = True
                    timer.start()
        yield from ()

    def _review(self, game: RecordedGame, names: list[str]) -> Iterator[str]:
        """If no chosen agent gives each move a value, our usual one is the judge."""
        opinions = {}
        for name in names:
            opinions[name] = yield from self._go_through(name, self.advisers[name], game)
        if Review(game, opinions).judge is None:
            name = "rollout" if isinstance(self.usual.agent, RolloutAgent) else "planner"
            name = f"our {name}" if name in opinions else name
            opinions[name] = yield from self._go_through(name, self.usual, game)
        review = Review(game, opinions, compares=len(names) == 2).as_json()
        with self._changed:
            if game is self.reviewed and names == self.chosen:
                self.review = review

    def _go_through(self, name: str, adviser: Adviser, game: RecordedGame) -> Generator[str, None, list[Opinion]]:
        opinions: list[Opinion] = []
        yield f"Reviewing the game with {name}…"
        follower = Follower(adviser.agent, self.table.config)
        for more in follower.go_through(game.start, game.moves, POSITIONS_AT_ONCE):
            opinions += more
            yield f"Reviewing the game with {name}: position {len(opinions)} of {len(game.moves) + 1}…"
        is_its_game = name == self.played_by and adviser is not self.usual
        return as_played(game, opinions) if is_its_game else opinions

    def _solve(self, game: RecordedGame) -> Iterator[str]:
        hindsight = find_losing_move(game)
        with self._changed:
            self.hindsight = hindsight if game is self.reviewed else self.hindsight
        yield from ()


def _key_of(name: str) -> str:
    return f"the agent {name}"
