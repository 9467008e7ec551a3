"""A game at the practice table, which the terminal, the browser and the widget all drive."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from patience_agents.practice.guides import rules
from patience_agents.practice.hints import Hinter
from patience_agents.practice.lessons import LESSON_GAME, LESSONS, Lesson
from patience_agents.practice.timeline import Timeline
from patience_agents.storage.recording import RecordedGame
from patience_gym import Game, Position
from patience_gym.lowlevel import STEP_LIMIT, Cards, GameConfig, Reference

HELP = """Type a move, such as {examples}, or:
  moves    list the legal moves      undo, redo   take back a move, or make it again
  hint     ask an agent              restart      start this game again
  rules    show the rules            next         the next lesson, or a new deal
  quit     leave"""


def random_deal() -> dict[str, int]:
    return {"deal": secrets.randbelow(1_000_000)}


def find_lesson(game: Game, number: int) -> Lesson:
    if game.id != LESSON_GAME or number not in LESSONS:
        raise ValueError(f"the lessons are 1 to {len(LESSONS)}, and are for {LESSON_GAME}")
    return LESSONS[number]


class PracticeTable(Timeline):
    """It adds the lessons, the ending and the record, and the terminal's text and commands."""

    def __init__(
        self, env_id: str | GameConfig, start: Mapping[str, Any], env_options: Any = None, lesson: Lesson | None = None
    ) -> None:
        super().__init__(GameConfig.of(env_id, env_options), start, lesson)
        self.adviser: Any = None
        self.hinter = Hinter(self.config)

    @classmethod
    def at(
        cls,
        config: GameConfig,
        deal: int | None = None,
        deck: Cards | None = None,
        position: Position | None = None,
        lesson: int | None = None,
    ) -> "PracticeTable":
        """One of these starts, or else a random deal."""
        starts = {"deal": deal, "deck": deck, "position": position, "lesson": lesson}
        if len(start := {name: given for name, given in starts.items() if given is not None}) > 1:
            raise ValueError("choose one of deal, deck, position and lesson")
        if lesson is None:
            return cls(config, start or random_deal())
        chosen = find_lesson(config.game, lesson)
        return cls(config, {"position": chosen.position}, lesson=chosen)

    def begin_lesson(self, number: int) -> None:
        lesson = find_lesson(self.game, number)
        self.begin({"position": lesson.position}, lesson)

    def begin_next(self) -> None:
        """The lessons come in order, and lead to a full game."""
        if (number := self.lesson_number) and number + 1 in LESSONS:
            self.begin_lesson(number + 1)
        else:
            self.begin(random_deal())

    @property
    def score(self) -> int:
        return int(self.env.engine.records["score"][0])

    @property
    def is_won(self) -> bool:
        return self.legal == ["end"] and self.score == self.env.engine.perfect_score(0)

    @property
    def ending(self) -> str:
        if self.legal != ["end"]:
            return f"Cut off after {STEP_LIMIT:,} moves, with a score of {self.score}."
        if self.is_won:
            return f"Won, with a score of {self.score}!"
        if self.env.position.resigned:
            return f"Resigned, with a score of {self.score}."
        return f"Blocked: no move makes progress. The score is {self.score}."

    @property
    def lesson_number(self) -> int | None:
        return next((number for number, lesson in LESSONS.items() if lesson is self.lesson), None)

    def recording(self, moves: int | None = None) -> RecordedGame:
        """Of so many moves of the line, or all. It has the table's rules, whatever becomes of their class."""
        return RecordedGame(self.game, self.start, self.line[:moves], self.config.rule_options)

    def game_so_far(self) -> RecordedGame:
        """It names its game by id, for as long as that id means the table's rules."""
        game = self.recording(len(self.history))
        return game if self.is_outdated() else replace(game, env=Reference.to(self.game))

    @property
    def heading(self) -> str:
        if self.lesson:
            return (
                f"Lesson {self.lesson_number}: {self.lesson.title}\n{self.lesson.task} {self.lesson.by_typing}".strip()
            )
        guide = " Piles grow downwards, so each one's top card is printed last." * (not self.game.rules.HAS_COVERS)
        return f"{self.game.title}, {self.source}.{guide}"

    @property
    def help(self) -> str:
        examples = {move.kind: move.name for move in reversed(self.game.actions[:-1])}
        return HELP.format(examples=" or ".join(list(examples.values())[::-1][:5]))

    def view(self) -> str:
        """The table as text, and anything that the last move brought about."""
        lines = ["", self.env.render()]
        if self.lesson and self.learned_at == len(self.history):
            sequel = "a full game" if self.lesson_number == len(LESSONS) else "the next lesson"
            lines += [f"Lesson complete. {self.lesson.moral}", f"Play on, or type next for {sequel}."]
        elif self.lesson and self.learned_at is None and self.is_over:
            lines.append("That missed the point of the lesson.")
        if self.is_over:
            lines.append(self.ending)
        return "\n".join(lines)

    def respond(self, line: str) -> str:
        """Carry out a typed line, and return what to say."""
        command = line.lstrip("\ufeff").strip().lower()
        if command in ("help", "?", ""):
            return self.help
        if command == "rules":
            return rules(self.config)
        if command == "next":
            self.begin_next()
            return f"\n{self.heading}\n{self.view()}"
        steps = {"undo": self.undo, "redo": self.redo, "restart": self.restart}
        if self.is_over and command not in steps:
            return "The game is over. Type undo, restart, next or quit."
        if command == "moves":
            return "Legal moves: " + " ".join(self.legal)
        if command == "hint":
            return self.hinter.hint(self.start, self.played, self.adviser)
        start = self.start
        try:
            if command in steps:
                steps[command]()
            else:
                self.play(line)
        except ValueError as refusal:
            return str(refusal)
        return self.view() if self.start == start else f"\n{self.heading}\n{self.view()}"
