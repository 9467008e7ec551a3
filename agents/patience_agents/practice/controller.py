"""The practice table for a page, in the browser or a notebook: messages come in, and the state to draw goes out."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError, validate_call

from patience_agents.players.opinions import Opinion
from patience_agents.practice import gestures
from patience_agents.practice.coach import REVIEW, SOLVER, Coach
from patience_agents.practice.finishing import finishing_line
from patience_agents.practice.guides import in_words, rule_blocks
from patience_agents.practice.lessons import GOAL, LESSON_GAME, LESSONS
from patience_agents.practice.saving import SavedGame, last_game_left
from patience_agents.practice.table import PracticeTable, by_hand
from patience_agents.practice.timeline import Playthrough
from patience_agents.practice.worker import Job, Worker
from patience_agents.reports.board import Board, as_text, with_symbols
from patience_agents.solving.pysol import pysol_deck
from patience_gym import GAMES
from patience_gym.lowlevel import GameConfig, Place, refuse_unknown
from patience_gym.rules import DRAW, RESIGN

STALE = "The table has changed since, so that was not done."
OUTDATED = (
    "This game's class has been edited. This table, its hints and its reviews keep the rules that it was opened with: "
    "open another to play by the new ones."
)

Short = Annotated[str, Field(max_length=60)]


class Message(BaseModel, strict=True, extra="allow"):
    """What a page asks. Its other fields are the arguments of the method that its type names."""

    type: str
    version: int  # of the position that the page was showing


class Seat(NamedTuple):
    """All that belongs to one of the games that a page can choose."""

    table: PracticeTable
    coach: Coach
    spare: PracticeTable  # for trying moves out
    rules: list[str]


class Controller:
    """Connects a table to any number of pages.

    Args:
        table: The table to play at.
        agents: The user's agents, by name. The first two begin chosen.
        delay: The seconds between the moves of an agent that plays on.
        saves_in: The folder in which each game is kept, if it is to outlive this process.

    Attributes:
        state: All that a page draws. It holds no unseen card.
        version: Counts the positions that have been on the table.
        revision: Counts every change to `state`.
        changed: The lock on the table, which is notified of each revision.
    """

    def __init__(
        self, table: PracticeTable, agents: Mapping[str, Any], delay: float, saves_in: Path | None = None
    ) -> None:
        self.version = 0
        self.revision = 0
        self.changed = threading.Condition()
        self._worker = Worker(self.changed, self._publish, self._fail)
        self._delay = delay
        self._saves_in = saves_in
        self._titles = {name: game.title for name, game in GAMES.items()} | {table.game.id: table.game.title}
        self._seat = self._new_seat(table, agents)
        self._seats = {table.game.id: self._seat}
        self._saved_games: dict[str, SavedGame] = {}
        self._rooms: dict[Any, float] = {}
        self._shows_seen = False
        left = last_game_left(saves_in, self._titles) if saves_in else None
        self._game_left = None if left == table.game.id else left
        with self.changed:
            self._open_saved_game()
            self._show_position()
            self.act(self.coach.choose, list(agents)[:2])

    @property
    def table(self) -> PracticeTable:
        return self._seat.table

    @property
    def coach(self) -> Coach:
        return self._seat.coach

    @property
    def is_working(self) -> bool:
        """Whether `state` may still change with no further message. Read it with the lock held."""
        return self._worker.is_busy or self.coach.player is not None

    @property
    def _saved(self) -> SavedGame | None:
        return self._saved_games.get(self.table.game.id)

    @property
    def _offer(self) -> Playthrough | None:
        return self._saved.offer if self._saved else None

    @property
    def _handlers(self) -> dict[str, Callable[..., None]]:
        """All that a page may ask. Pydantic holds a message's fields to the signature of its function."""
        return {
            "move": self.play,
            "drop": self._drop,
            "finish": self._finish,
            "seen": self._show_seen,
            "deal": self._deal,
            "game": self._choose_game,
            "resume": self._resume,
            "lesson": self._begin_lesson,
            "new": lambda: self.begin({}),
            "next": lambda: self._change(self.table.begin_next),
            "undo": lambda: self._change(self.table.undo),
            "redo": lambda: self._change(self.table.redo),
            "restart": lambda: self._change(self.table.restart),
            "open": self.coach.prepare_hints,
            "hint": self._hint,
            "choose": self.coach.choose,
            "let": self.coach.let_play,
            "stop": self.coach.stop,
            "review": lambda: self.review(played_by=None),
            "jump": self._jump,
            "hindsight": self.coach.ask_solver,
            "close": self.coach.close_review,
        }

    def receive(self, content: Any) -> str | None:
        """Do what a page asks, in JSON or parsed. If that is malformed or stale, change nothing and return why."""
        with self.changed:
            try:
                read = Message.model_validate_json if isinstance(content, bytes) else Message.model_validate
                message = read(content)
                if message.type not in self._handlers:
                    return "That message is malformed: there is no such type."
                if message.version != self.version and message.type not in ("open", "stop"):
                    return STALE
                handler = validate_call(self._handlers[message.type], config=ConfigDict(strict=True))  # type: ignore[call-overload]
                self.act(partial(handler, **message.model_extra or {}))
            except ValidationError as error:
                return f"That message is malformed: {error.errors()[0]['msg']:.200}."
            except ValueError as refusal:
                self.act(self._say, in_words(str(refusal), self.table.config))
        return None

    def act(self, action: Callable[..., None], *arguments: Any) -> None:
        """Call a method with the lock held, and show what has changed. Its errors are raised."""
        with self.changed:
            action(*arguments)
            self._is_outdated = self.table.is_outdated()
            self._publish()

    def close(self) -> None:
        """Stop any agent that is playing, and leave the saved games to the next table."""
        with self.changed:
            self.act(self.coach.stop)
            for saved in self._saved_games.values():
                saved.close()

    def begin(self, start: Mapping[str, Any], source: str | None = None) -> None:
        """Start another game, as `PracticeTable.begin` does."""
        self._change(partial(self.table.begin, start, source))
        self._message = {"text": "Undo brings back the game that you left."}

    def play(self, move: Short) -> None:
        """Make a person's move, which takes over from any agent."""
        self._play(move)
        self.coach.stop()

    def review(self, played_by: str | None) -> None:
        """Start a review of the table's whole line, which the agent with that name played."""
        self.coach.start_review(self.table.recording(), played_by)
        self._reviewed = self.table.current

    def _drop(self, card: Short, place: int | Short | None) -> None:
        """Make the move that takes a card, such as "3:5", to a place or, with no place, the card's obvious move."""
        self.table.refuse_if_over()
        board = self._board
        legal = list(map(board.action, self.table.legal))
        held = board.find(card)
        move = gestures.obvious(board, legal, held) if place is None else gestures.dropped(board, legal, held, place)
        self._play(move, place)
        self.coach.stop()

    def _hint(self) -> None:
        self.coach.hint()
        self._message = {"text": ""}  # The hint takes the place of any refusal.

    def _finish(self) -> None:
        """Make the next move of a game that is as good as won. A page asks for each in turn, so that all are seen."""
        if not self._finishing:
            raise ValueError("This game cannot finish itself yet.")
        self.play(self._finishing[0])

    def _show_seen(self, shown: bool) -> None:
        self._shows_seen = shown
        self._lay_out()

    def _resume(self) -> None:
        if not self._offer:
            raise ValueError("There is no saved game to go on with.")
        self._change(partial(self.table.switch_to, self._offer))

    def _choose_game(self, name: Short, resumes: bool = False) -> None:
        """Go to another game, and with `resumes` to its saved deal. It may have to compile, in the background."""
        refuse_unknown([name], self._titles, "game")

        def new_seat() -> Seat:
            return self._new_seat(PracticeTable(by_hand(GameConfig.of(name)), {}), {})

        def take(seat: Seat) -> None:
            self._take_seat(seat)
            if resumes and self._offer:
                self._resume()

        if name in self._seats:
            take(self._seats[name])
        else:
            self.coach.stop()
            notice = f"Getting {self._titles[name]} ready. The first time, it has to compile."
            self._worker.submit("Changing the game", Job(new_seat, take, notice))

    def _new_seat(self, table: PracticeTable, agents: Mapping[str, Any]) -> Seat:
        """Only one thread compiles at a time, so whatever a move may need is made ready before an agent begins."""
        spare = PracticeTable(table.config, {"deal": 0})
        spare.begin({"deck": table.game.pack.names})
        spare.env.step(spare.env.action_masks().argmax())
        spare.env.engine.perfect_score(0)
        coach = Coach(table, agents, self._worker, self._play_for, self._delay)
        return Seat(table, coach, spare, rule_blocks(table.config))

    def _open_saved_game(self) -> None:
        if self._saves_in and not self._saved:
            self._saved_games[self.table.game.id] = SavedGame(self._saves_in, self.table)

    def _take_seat(self, seat: Seat) -> None:
        """The game that is left stays as it is, for when it is chosen again."""
        self.coach.stop()
        self.coach.close_review()
        self._worker.cancel_all()
        self._seat = self._seats[seat.table.game.id] = seat
        self._rooms = {}
        self._is_outdated = self.table.is_outdated()
        self._open_saved_game()
        self._show_position()
        self.coach.prepare_hints()

    def _deal(self, number: Short, pysol: bool) -> None:
        """Start the deal with this number, as it was typed."""
        digits = "".join(number.split()).removeprefix("#").replace(",", "").replace("_", "")
        if pysol:
            self.begin({"deck": pysol_deck(number, self.table.game)}, f"PySolFC's deal {number.strip()}")
        elif digits.isdecimal():
            self.begin({"deal": int(digits)})
        else:
            raise ValueError(f"a deal is a whole number, such as 7, not {number!r}")

    def _begin_lesson(self, number: int) -> None:
        self.begin({"lesson": number})

    def _jump(self, number: NonNegativeInt) -> None:
        """Go to a moment of the game under review, even if play has gone another way since."""
        if not self.coach.reviewed or number > len(self._reviewed.line):
            raise ValueError("That is not a moment of a game under review.")
        self._change(partial(self.table.jump, self._reviewed, number))

    def _play_for(self, agent: str, opinion: Opinion) -> None:
        """Make an agent's move, unless the position has changed or a person has taken over since it chose."""
        coach = self.coach
        with self.changed:
            if coach.player != agent or coach.opinions.get(agent) is not opinion:
                return
            if not coach.plays_on:
                coach.stop()
            try:
                self._play(opinion.choice or "end")
            except ValueError as refusal:
                self._fail(f"The agent {agent} chose an illegal move. {in_words(str(refusal), self.table.config)}")
            self._publish()

    def _play(self, name: str, dropped_on: Place | None = None) -> None:
        before = self._board
        self.table.play(name)
        move = before.action(self.table.played[-1])
        after = Board(self.table.config, self.table.env.position, before)
        for places in before.routes(move).values():
            changed = [place for place in places if after.scene.cards[place] != before.scene.cards[place]]
            if changed and dropped_on is not None and dropped_on in places:
                self.table.swap_places(dropped_on, changed[0])
        self._show_position(after)

        text = f"Last move: {before.label(move)}."
        if after.turned_up:
            text += with_symbols(f" Turned up: {' '.join(after.turned_up)}.")
        self._message = {"text": text}

    def _change(self, step: Callable[[], None]) -> None:
        """Take a step that may lead to another game. A review stays open only with the start that it is of."""
        start = self.table.current.start
        step()
        if self.table.current.start != start:
            self.coach.close_review()
            self._rooms = {}
        self.coach.stop()
        self._show_position()

    def _show_position(self, board: Board | None = None) -> None:
        table = self.table
        self._board = board or Board(table.config, table.env.position)
        scene = self._board.scene
        for number, swap in sorted(table.current.swaps.items()):
            if number <= table.current.played:
                scene.groups = {swap.get(place, place): group for place, group in scene.groups.items()}
        self._lay_out()
        self._finishing = finishing_line(table, self._seat.spare)
        self._message = {"text": ""}
        self.version += 1
        self.coach.position_changed()
        if self._saved and self._place_in_review() is None:  # To look back at a game is not to play it.
            self._saved.update()

    def _lay_out(self) -> None:
        board = self._board
        legal = [] if self.table.is_over else list(map(board.action, self.table.legal))
        self._drawn = board.as_json(legal, self._rooms, self._shows_seen)
        self._drawn["clicks"] = as_text(gestures.one_click_moves(board, legal))

    def _say(self, problem: str) -> None:
        self._message = {"text": problem[:1].upper() + problem[1:], "kind": "problem"}

    def _fail(self, problem: str) -> None:
        """Report that an agent has failed, and stop any that is playing."""
        self.coach.stop()
        self._say(problem)

    def _publish(self) -> None:
        table = self.table
        coach = self.coach
        opinions = {name: opinion._asdict() for name, opinion in coach.opinions.items()}
        kinds = table.game.definition.moves
        offer = self._offer
        self.revision += 1
        self.state = {
            "revision": self.revision,
            "version": self.version,
            "game": table.game.id,
            "games": self._titles,
            "title": table.game.title,
            "source": table.current.source,
            "rules": self._seat.rules,
            "board": self._drawn,
            "score": table.score,
            "played": table.current.played,
            "can_undo": table.can_undo,
            "can_redo": table.can_redo,
            "can_review": bool(table.current.line),
            "can_finish": bool(self._finishing),
            "has_resign": RESIGN in kinds,
            "has_turn": DRAW in kinds and table.game.definition.stock_face_up,
            "shows_seen": self._shows_seen if self._board.deals_by_hand else None,
            "offer": {"source": offer.source, "played": offer.played} if offer else None,
            "game_left": self._game_left if self.version == 1 else None,
            "unsaved": self._saved and self._saved.problem,
            "outdated": OUTDATED if self._is_outdated else None,
            "ending": self._ending(),
            "message": self._message,
            "notices": coach.worker.notices,
            "hint": coach.advice and {"move": coach.advice.move, "reason": with_symbols(coach.advice.reason)},
            "lessons": [lesson.title for lesson in LESSONS.values()] if table.game.id == LESSON_GAME else [],
            "lesson": self._lesson(),
            "agents": list(coach.advisers),
            "chosen": coach.chosen,
            "opinions": list(map(opinions.get, coach.chosen)),
            "player": coach.player if coach.plays_on else None,
            "review": self._review(),
        }
        self.changed.notify_all()

    def _ending(self) -> dict[str, Any] | None:
        table = self.table
        if not table.is_over:
            return None
        is_lost = not table.is_won and table.game.headline == "win_rate"  # Some games are played for their score.
        return {"won": table.is_won, "text": f"Lost. {table.ending}" if is_lost else table.ending}

    def _lesson(self) -> dict[str, Any] | None:
        number = self.table.current.lesson
        if not number:
            return None
        lesson = LESSONS[number]
        return {
            "number": number,
            "goal": GOAL,
            "task": with_symbols(f"{lesson.task} {lesson.by_pointing}"),
            "moral": self.table.moral and with_symbols(self.table.moral),
        }

    def _place_in_review(self) -> int | None:
        """Return how many moves of the game under review have been played, unless play has left it."""
        played = tuple(self.table.played)
        return len(played) if self.coach.reviewed and played == self._reviewed.line[: len(played)] else None

    def _review(self) -> dict[str, Any] | None:
        if not self.coach.reviewed:
            return None
        review = {
            "moves": len(self._reviewed.line),
            "at": self._place_in_review(),
            "figures": self.coach.review,
            "failure": self.coach.failures.get(REVIEW),
            "solver_failure": self.coach.failures.get(SOLVER),
        }

        if hindsight := self.coach.hindsight:
            labels = []
            if hindsight.position and hindsight.move:  # The later moves of its winning line would name unseen cards.
                board = Board(self.table.config, hindsight.position)
                labels = [board.label(board.action(move)) for move in (hindsight.move, hindsight.winning_moves[0])]
            return review | {"hindsight": {"verdict": hindsight.verdict, "index": hindsight.index, "labels": labels}}
        return review
