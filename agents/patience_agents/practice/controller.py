"""The practice table for a page, in the browser or a notebook: messages come in, and the state to draw goes out."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from patience_agents.practice import gestures
from patience_agents.practice.coach import Coach
from patience_agents.practice.guides import rule_blocks
from patience_agents.practice.lessons import LESSON_GAME, LESSONS
from patience_agents.practice.messages import Choose, Command, Deal, Drop, Let, Message, Named, Numbered, read_message
from patience_agents.practice.table import PracticeTable, random_deal
from patience_agents.practice.timeline import Swaps
from patience_agents.reports.board import Board, Place, with_symbols
from patience_agents.solving.pysol import pysol_deck
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import Action

STALE = "The table has changed since, so that was not done."
OUTDATED = (
    "This game's class has been edited. This table, its hints and its reviews keep the rules that it was opened with: "
    "open another to play by the new ones."
)


class Controller:
    """`state` holds no unseen card. `version` counts positions, and `revision` every change to the state."""

    def __init__(self, table: PracticeTable, agents: Mapping[str, Any], delay: float) -> None:
        self.table, self.changed = table, threading.Condition()
        self.listeners: list[Callable[[dict[str, Any]], None]] = []
        self.coach = Coach(table, agents, self.changed, self.publish, self._play, self._say, delay)
        self.version = self.revision = 0
        self._actions = dict(zip(table.game.moves, table.game.actions, strict=True))
        self._rules = rule_blocks(table.config)
        self._reviewed_swaps: Swaps = {}
        self._is_outdated = table.is_outdated()
        self._compile_ahead()
        with self.changed:
            self._position_changed()
            self.coach.choose(list(agents)[:2])
            self.publish()

    def receive(self, content: Any) -> str | None:
        """Do what a page asks. If the message is malformed or stale, change nothing and return why."""
        try:
            message = read_message(content)
        except ValueError as error:
            return str(error)
        with self.changed:
            if message.version != self.version and message.type not in ("open", "stop"):
                return STALE
            self._is_outdated = self.table.is_outdated()
            try:
                self._do(message)
            except ValueError as refusal:
                self._say(with_symbols(f"{str(refusal)[:1].upper()}{str(refusal)[1:]}"))
            self.publish()
        return None

    def act(self, action: Callable[..., None], *arguments: Any) -> None:
        """Call one of this class's methods from Python, with its errors raised."""
        with self.changed:
            self._is_outdated = self.table.is_outdated()
            action(*arguments)
            self.publish()

    def begin(self, start: Mapping[str, Any], source: str | None = None) -> None:
        self.table.begin(start, source=source)
        self._began()

    def play(self, move: str, place: Place | None = None) -> None:
        """A person's move, which takes over from any agent."""
        self._play(move, place)
        self.coach.stop()

    def review(self, game: RecordedGame | None = None, played_by: str | None = None) -> None:
        self.coach.start_review(game or self.table.recording(), played_by)
        self._reviewed_swaps = dict(self.table.swaps)

    def publish(self) -> None:
        table, coach, self.revision = self.table, self.coach, self.revision + 1
        played, opinions = len(table.history), {name: own._asdict() for name, own in coach.opinions.items()}
        self.state = {
            "revision": self.revision,
            "version": self.version,
            "title": table.game.title,
            "source": f"lesson {table.lesson_number}" if table.lesson else table.source,
            "rules": self._rules,
            "board": self._drawn,
            "score": table.score,
            "played": played,
            "can_undo": table.can_undo,
            "can_redo": table.can_redo,
            "can_review": bool(table.line),
            "outdated": OUTDATED if self._is_outdated else None,
            "ending": self._ending(),
            "message": self._message,
            "notices": coach.worker.notices,
            "hint": coach.advice and {"move": coach.advice.move, "reason": with_symbols(coach.advice.reason)},
            "lessons": [lesson.title for lesson in LESSONS.values()] if table.game.id == LESSON_GAME else [],
            "lesson": self._lesson(),
            "agents": list(coach.advisers),
            "chosen": coach.chosen,
            "opinions": [opinions.get(name) for name in coach.chosen],
            "player": coach.player if coach.plays_on else None,
            "review": self._review(),
        }
        self.changed.notify_all()
        for listener in self.listeners:
            listener(self.state)

    def _do(self, message: Message) -> None:
        table = self.table
        coach = self.coach
        match message:
            case Named():
                self.play(message.move)
            case Drop():
                table.refuse_if_over()
                if message.place is None:
                    self.play(gestures.obvious(self._board, self._legal, message.card).name)
                else:
                    self.play(
                        gestures.dropped(self._board, self._legal, message.card, message.place).name, message.place
                    )
            case Deal(pysol=True):
                self.begin({"deck": pysol_deck(message.number)}, f"PySolFC's game {message.number.strip()}")
            case Deal():
                self.begin({"deal": _read_deal(message.number)})
            case Numbered(type="lesson"):
                table.begin_lesson(message.number)
                self._began()
            case Numbered():
                self._jump(message.number)
            case Choose():
                coach.choose(message.agents)
            case Let():
                coach.let_play(message.agent, message.type == "run")
            case Command(type="undo" | "redo" | "restart"):
                self._step({"undo": table.undo, "redo": table.redo, "restart": table.restart}[message.type])
            case Command(type="new"):
                self.begin(random_deal())
            case Command(type="next"):
                table.begin_next()
                self._began()
            case Command():
                actions: dict[str, Callable[[], None]] = {
                    "open": coach.prepare_hints,
                    "hint": coach.hint,
                    "stop": coach.stop,
                    "review": self.review,
                    "close": coach.close_review,
                    "hindsight": coach.ask_solver,
                }
                actions[message.type]()

    def _play(self, move: str, place: Place | None = None) -> None:
        """A move goes to the first empty place of a kind. If a card was dropped on another, the page swaps the two."""
        before = self._board
        played = len(self.table.history)
        self.table.play(move)
        move = self.table.played[-1]
        if place is not None:
            self.table.swaps = {at: swap for at, swap in self.table.swaps.items() if at < played}
        card, places = [*before.routes(self._actions[move]), ("", [])][0]
        reached = Board(self.table.config, self.table.env.position).places.get(card)
        if isinstance(place, int) and isinstance(reached, int) and place != reached and {place, reached} <= {*places}:
            self.table.swaps[played] = place, reached
        self._position_changed(before)
        shown = [card for card in self._board.places if card not in before.places]
        label = before.label(self._actions[move])
        self._message = {"text": f"Last move: {label}." + with_symbols(f" Turned up: {' '.join(shown)}.") * bool(shown)}

    def _jump(self, count: int) -> None:
        """To a moment of the game under review, even if play has gone another way since."""
        if not (game := self.coach.reviewed) or count > len(game.moves):
            raise ValueError("That is not a moment of a game under review.")
        self._step(lambda: self.table.jump(game.moves, self._reviewed_swaps, count))

    def _step(self, step: Callable[[], None]) -> None:
        """Back or forward, perhaps to another game. A review stays open only with the start that it is of."""
        start = self.table.start
        step()
        if self.table.start != start:
            self.coach.close_review()
        self.coach.stop()
        self._position_changed()

    def _began(self) -> None:
        self.coach.stop()
        self.coach.close_review()
        self._position_changed()
        self._message = {"text": "Undo brings back the game that you left."}

    def _position_changed(self, before: Board | None = None) -> None:
        table = self.table
        self.version, self._board = self.version + 1, Board(table.config, table.env.position)
        self._legal: list[Action] = [] if table.is_over else [self._actions[name] for name in table.legal]
        self._drawn, self._message = self._board.as_json(self._legal, before), {"text": ""}
        places = self._drawn["places"]
        for swap in (swap for at, swap in sorted(table.swaps.items()) if at < len(table.history)):
            one, other = (index for index, place in enumerate(places) if place["id"] in swap)
            places[one], places[other] = places[other], places[one]
        self.coach.position_changed()

    def _say(self, problem: str) -> None:
        self._message = {"text": problem, "kind": "problem"}

    def _ending(self) -> dict[str, Any] | None:
        if not self.table.is_over:
            return None
        is_lost = not self.table.is_won and self.table.game.headline == "win_rate"  # some games are played for score
        return {"won": self.table.is_won, "text": "Lost. " * is_lost + self.table.ending}

    def _lesson(self) -> dict[str, Any] | None:
        if not (lesson := self.table.lesson):
            return None
        return {
            "number": self.table.lesson_number,
            "title": lesson.title,
            "task": with_symbols(f"{lesson.task} {lesson.by_pointing}"),
            "moral": None if self.table.learned_at is None else with_symbols(lesson.moral),
        }

    def _review(self) -> dict[str, Any] | None:
        if not (game := self.coach.reviewed):
            return None
        played, hindsight = self.table.played, self.coach.hindsight
        verdict: Any = hindsight and {"verdict": hindsight.verdict, "index": hindsight.index}
        if verdict and hindsight and hindsight.position:
            board = Board(self.table.config, hindsight.position)  # later moves of its line would name unseen cards
            verdict["labels"] = [
                board.label(self._actions[move or ""]) for move in (hindsight.move, hindsight.winning_moves[0])
            ]
        return {
            "moves": len(game.moves),
            "at": len(played) if played == list(game.moves[: len(played)]) else None,
            "figures": self.coach.review,
            "hindsight": verdict,
        }

    def _compile_ahead(self) -> None:
        """One thread compiles at a time, so whatever a move may need must be ready before an agent begins."""
        spare = PracticeTable(self.table.config, {"deal": 0})
        spare.begin({"deck": pysol_deck(1)})
        spare.env.restore_state(spare.env.save_state())
        spare.env.step(spare.game.moves.index(spare.legal[0]))
        spare.env.engine.perfect_scores()


def _read_deal(typed: str) -> int:
    digits = "".join(typed.split()).removeprefix("#").replace(",", "").replace("_", "")
    if not digits.isdecimal():
        raise ValueError(f"a deal is a whole number, such as 7, not {typed!r}")
    return int(digits)
