"""What agents do at a table on a page: hints, opinions, moves and reviews. All of it is done in the background."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from patience_agents.players.following import Follower
from patience_agents.players.opinions import Opinion
from patience_agents.players.rollout import RolloutAgent
from patience_agents.practice.advisers import Adviser, list_advisers
from patience_agents.practice.hints import Advice, default_adviser
from patience_agents.practice.table import PracticeTable
from patience_agents.practice.worker import Job, Worker
from patience_agents.reports.review import Review, opinions_along
from patience_agents.solving.hindsight import LosingMove, find_losing_move
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import refuse_unknown

POSITIONS_AT_ONCE = 16  # Other jobs have their turn between these batches of a review.

# The names of the worker's jobs.
HINT = "The hint"
REVIEW = "The review"
SOLVER = "The solver"
OPINION = "The agent {}"


class Coach:
    """Asks agents about the game on a table. Its methods are called with the table's lock held.

    Args:
        table: The table to follow.
        agents: The user's agents, by name. Ours are on offer too.
        worker: Where the agents' work is done.
        play: Makes a named agent's move. It takes the lock, and shows what has changed.
        delay: The seconds between the moves of an agent that plays on.
    """

    def __init__(
        self, table: PracticeTable, agents: Mapping[str, Any], worker: Worker, play: Callable[..., None], delay: float
    ) -> None:
        self.table = table
        self.worker = worker
        self.delay = delay
        self.advisers = list_advisers(agents, table.config)
        self._play = play
        self._usual = Adviser(partial(default_adviser, table.config), table.config)
        self._has_hinted = False

        self.advice: Advice | None = None
        self.chosen: list[str] = []
        self.opinions: dict[str, Opinion] = {}  # of the position on the table
        self.player: str | None = None  # the agent that has the next move
        self.plays_on = False

        self.reviewed: RecordedGame | None = None
        self.review: dict[str, Any] | None = None
        self.hindsight: LosingMove | None = None
        self.failures: dict[str, str] = {}  # why the review or the solver has no result, by the name of its job
        self._played_by: str | None = None

    def position_changed(self) -> None:
        self.advice = None
        self.opinions = {}
        self.worker.cancel(HINT)
        if self.table.is_over:
            self.stop()
        self._ask_chosen()

    def prepare_hints(self) -> None:
        """Find a hint and throw it away, so that its agent has compiled by the time that one is wanted."""
        if not self._has_hinted and not self.table.is_over:
            self.worker.submit("Preparing hints", self._hint_job(lambda advice: None))

    def hint(self) -> None:
        self.table.refuse_if_over()
        self.advice = self.table.lesson_hint()
        if not self.advice:
            self.worker.submit(HINT, self._hint_job(partial(setattr, self, "advice")))

    def choose(self, agents: Annotated[list[str], Field(max_length=2)]) -> None:
        """Show the opinions of these agents, and have them review the game if one is under review."""
        refuse_unknown(agents, self.advisers, "agent")
        self.worker.cancel(*map(OPINION.format, self.chosen))
        self.chosen = list(dict.fromkeys(agents))
        self.opinions = {name: opinion for name, opinion in self.opinions.items() if name in agents}
        if self.player not in agents:
            self.stop()
        self._ask_chosen()
        if self.reviewed:
            self.start_review(self.reviewed, self._played_by)

    def let_play(self, agent: str, plays_on: bool) -> None:
        """Have a chosen agent make one move or, with `plays_on`, every move until it is stopped."""
        refuse_unknown([agent], self.chosen, "chosen agent")
        self.table.refuse_if_over()
        self.player = agent
        self.plays_on = plays_on
        if agent in self.opinions:
            self._play(agent, self.opinions[agent])
        else:
            self._ask_chosen()

    def stop(self) -> None:
        self.player = None
        self.plays_on = False

    def start_review(self, game: RecordedGame, played_by: str | None) -> None:
        if not game.moves:
            raise ValueError("There is nothing to review until a move has been made.")
        if game is not self.reviewed:
            self.close_review()
        self.reviewed = game
        self.review = None
        self._played_by = played_by
        self._continue_review(self._review_steps(game, self.chosen), "Reviewing the game…")

    def close_review(self) -> None:
        self.worker.cancel(REVIEW, SOLVER)
        self.reviewed = None
        self.review = None
        self.hindsight = None
        self.failures.clear()

    def ask_solver(self) -> None:
        if not self.reviewed:
            raise ValueError("The solver's hindsight is part of a review.")
        work = partial(find_losing_move, self.reviewed)
        notice = "The solver is going through the game…"
        self._submit_to_review(SOLVER, Job(work, partial(setattr, self, "hindsight"), notice))

    def _submit_to_review(self, name: str, job: Job) -> None:
        """Add a job whose failure is shown where its result would be."""
        self.failures.pop(name, None)
        self.worker.submit(name, job._replace(fail=partial(self.failures.__setitem__, name)))

    def _hint_job(self, finish: Callable[[Advice], None]) -> Job:
        table = self.table
        advise = partial(table.hinter.advise, table.current.start, table.played, table.adviser)

        def work() -> Advice:
            advice = advise()
            self._has_hinted = True
            return advice

        notice = "Finding a hint…" if self._has_hinted else "The hint's agent is loading or compiling. You can play on."
        return Job(work, finish, notice)

    def _ask_chosen(self) -> None:
        for name in self.chosen:
            if name not in self.opinions:
                adviser = self.advisers[name]
                work = partial(adviser.think, self.table.current.start, self.table.played)
                notice = "" if adviser.is_ready else f"{name} is loading or compiling. You can play on."
                self.worker.submit(OPINION.format(name), Job(work, partial(self._note_opinion, name), notice))

    def _note_opinion(self, name: str, opinion: Opinion) -> None:
        self.opinions[name] = opinion
        if name == self.player:
            timer = threading.Timer(self.delay if self.plays_on else 0, self._play, (name, opinion))
            timer.daemon = True
            timer.start()

    def _continue_review(self, steps: Iterator[Any], found: Any) -> None:
        """Each step is a job of its own. It finds a notice of how far the review has come or, at last, the review."""
        if isinstance(found, str):
            self._submit_to_review(REVIEW, Job(partial(next, steps), partial(self._continue_review, steps), found))
        else:
            self.review = found

    def _review_steps(self, game: RecordedGame, names: list[str]) -> Iterator[Any]:
        opinions = {}
        for name in names:
            opinions[name] = yield from self._go_through(game, name, self.advisers[name])
        if Review(game, opinions).judge is None:  # No chosen agent gives each move a value, so ours is the judge.
            name = "rollout" if isinstance(self._usual.agent, RolloutAgent) else "planner"
            if name in opinions:
                name = f"our {name}"
            opinions[name] = yield from self._go_through(game, name, self._usual)
        yield Review(game, opinions, compares=len(names) == 2).as_json()

    def _go_through(self, game: RecordedGame, name: str, adviser: Adviser) -> Generator[str, None, list[Opinion]]:
        yield f"Reviewing the game with {name}…"
        follower = Follower(adviser.agent, self.table.config)
        is_its_own = name == self._played_by and adviser is not self._usual
        opinions = []
        for opinion in opinions_along(game, follower, is_its_own, POSITIONS_AT_ONCE):
            opinions.append(opinion)
            if len(opinions) % POSITIONS_AT_ONCE == 0:
                yield f"Reviewing the game with {name}: position {len(opinions)} of {len(game.moments)}…"
        return opinions
