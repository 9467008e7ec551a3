"""The practice table, which the terminal, the browser and the widget all drive."""

import secrets
from collections.abc import Mapping
from typing import Any

from patience_agents.practice.guides import rules
from patience_agents.practice.hints import Advice, Hinter
from patience_agents.practice.lessons import GOAL, LESSON_GAME, LESSONS
from patience_agents.practice.timeline import Playthrough, Timeline
from patience_agents.reports.board import Board
from patience_agents.storage.recording import RecordedGame
from patience_gym.lowlevel import GameConfig, begin_all

HELP = """Type a move, such as {examples}, or:
  moves    list the legal moves      undo, redo   take back a move, or make it again
  hint     ask an agent              restart      start this game again
  rules    show the rules            next         the next lesson, or a new deal
  quit     leave"""


def by_hand(config: GameConfig) -> GameConfig:
    """Return the game as people deal it, which is with no `shortcuts`, unless those were asked for."""
    has_choice = "shortcuts" in config.rule_options and "shortcuts" not in config.given
    return config.with_options(shortcuts=False) if has_choice else config


class PracticeTable(Timeline):
    """A timeline with starts, lessons, hints and typed commands.

    Args:
        env_id: The game.
        start: A `deal`, a `deck`, a `position` or the number of a `lesson`, by that name. With none, a random deal.
        env_options: The options of the game's rules.

    Attributes:
        adviser: The agent that gives the hints, or None for ours.
    """

    def __init__(self, env_id: str | GameConfig, start: Mapping[str, Any], env_options: Any = None) -> None:
        self.config = GameConfig.of(env_id, env_options)
        super().__init__(self.config, self.new_game(start))
        self.adviser: Any = None
        self.hinter = Hinter(self.config)

    def begin(self, start: Mapping[str, Any], source: str | None = None) -> None:
        """Start another game. `source` says where it came from, if the start does not."""
        game = self.new_game(start)
        self.switch_to(game._replace(source=source or game.source))

    def begin_next(self) -> None:
        """Start the next lesson or, if there is none, a random deal."""
        lesson = self.current.lesson
        self.begin({"lesson": lesson + 1} if lesson and lesson + 1 in LESSONS else {})

    @property
    def is_won(self) -> bool:
        return self.legal == ["end"] and self.score == self.env.engine.perfect_score(0)

    @property
    def ending(self) -> str:
        """How a game that is over has ended."""
        if self.legal != ["end"]:
            return f"Cut off after {self.game.step_limit:,} moves, with a score of {self.score}."
        if self.is_won:
            return f"Won, with a score of {self.score}!"
        if self.env.position.resigned:
            return f"Resigned, with a score of {self.score}."
        return f"Blocked: no move makes progress. The score is {self.score}."

    def recording(self) -> RecordedGame:
        """Return the whole line. It keeps the table's rules, whatever becomes of their class."""
        return RecordedGame(self.game, self.current.start, list(self.current.line), self.config.rule_options)

    def lesson_hint(self) -> Advice | None:
        """Return the next of the moves that the lesson teaches, as long as play has kept to them."""
        line = LESSONS[self.current.lesson].line if self.current.lesson else []
        count = self.current.played
        if count >= len(line) or self.played != line[:count]:
            return None
        board = Board(self.config, self.env.position)
        return Advice(line[count], board.effects(board.action(line[count])))

    def heading(self) -> str:
        """Return what the terminal prints at the start of a game."""
        if number := self.current.lesson:
            lesson = LESSONS[number]
            return f"Lesson {number}: {lesson.title}\n{GOAL}\n{lesson.task} {lesson.by_typing}".strip()
        guide = "" if self.game.definition.layout else " Piles grow downwards, so each one's top card is printed last."
        return f"{self.game.title}, {self.current.source}.{guide}"

    def view(self) -> str:
        """Return the cards as text, and anything that the last move brought about."""
        lines = ["", self.env.render()]
        number = self.current.lesson
        if number and self.learned_at == self.current.played:
            sequel = "the next lesson" if number + 1 in LESSONS else "a full game"
            lines += [f"Lesson complete. {self.moral}", f"Play on, or type next for {sequel}."]
        elif number and self.learned_at is None and self.is_over:
            lines.append("That missed the point of the lesson.")
        if self.is_over:
            lines.append(self.ending)
        return "\n".join(lines)

    def respond(self, line: str) -> str:
        """Carry out a typed line, and return what to say."""
        command = line.lstrip("\ufeff").strip().lower()
        steps = {"undo": self.undo, "redo": self.redo, "restart": self.restart, "next": self.begin_next}
        if command in ("help", "?", ""):
            return self._help()
        if command == "rules":
            return rules(self.config)
        if self.is_over and command not in steps:
            return "The game is over. Type undo, restart, next or quit."
        if command == "moves":
            return "Legal moves: " + " ".join(self.legal)
        if command == "hint":
            return self._hint()

        start = self.current.start
        try:
            if command in steps:
                steps[command]()
            else:
                self.play(line)
        except ValueError as refusal:
            return str(refusal)
        return self.view() if self.current.start == start else f"\n{self.heading()}\n{self.view()}"

    def _hint(self) -> str:
        move, reason = self.lesson_hint() or self.hinter.advise(self.current.start, self.played, self.adviser)
        if move is None:
            return reason
        board = Board(self.config, self.env.position)
        label = board.label(board.action(move))
        in_words = "" if label == move else f" That is “{label}”."
        return f"Hint: {move}.{in_words} {reason}".rstrip()

    def _help(self) -> str:
        examples: dict[Any, str] = {}
        for move in self.game.actions[:-1]:  # The last is `end`.
            examples.setdefault(move.kind, move.name)
        return HELP.format(examples=" or ".join(list(examples.values())[:5]))

    def new_game(self, start: Mapping[str, Any]) -> Playthrough:
        """Return a game at this start, with no moves, and leave the table as it is."""
        game = self.config.game
        if len(start) > 1:
            raise ValueError("choose one of deal, deck, position and lesson")
        if "lesson" in start:
            number = start["lesson"]
            if game.id != LESSON_GAME or number not in LESSONS:
                raise ValueError(f"the lessons are 1 to {len(LESSONS)}, and are for {LESSON_GAME}")
            return Playthrough({"position": LESSONS[number].position}, f"lesson {number}", number)
        if "position" in start:
            return Playthrough(start, "your position")
        if "deck" not in start:
            deal = start.get("deal", secrets.randbelow(1_000_000))
            return Playthrough({"deal": deal}, f"deal {deal}")

        # Games, and other programs, differ in the order in which they deal, so say where the first card went.
        deck = game.parse_deck(start["deck"])
        (position,) = begin_all(game, self.config.rule_options, [deck]).positions
        source = "your deck"
        for number, pile in enumerate(position.piles[: game.definition.piles], 1):
            if deck[0] in pile and not game.pack.has_copies:
                source += f", whose first card went to pile {number}"
        return Playthrough({"deck": deck}, source)
