"""A game at the practice table: what each typed line does, apart from any terminal."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from patience_agents.practice.guides import rules
from patience_agents.practice.hints import hint
from patience_agents.practice.lessons import Lesson
from patience_agents.practice.refusals import explain_refusal, read_card_move
from patience_gym.config import GameConfig
from patience_gym.env import PatienceEnv, SavedState
from patience_gym.game import STEP_LIMIT

HELP = """Type a move, such as {examples}, or:
  moves    list the legal moves      undo     take back a move
  hint     ask an agent              restart  start this game again
  rules    show the rules            quit     leave"""


class PracticeTable:
    def __init__(
        self, env_id: str | GameConfig, start: Mapping[str, Any], env_options: Any = None, lesson: Lesson | None = None
    ) -> None:
        self.config, self.lesson = GameConfig.of(env_id, env_options), lesson
        self.game, self.env = self.config.game, PatienceEnv(self.config.game, "ansi", **self.config.given)
        self.observation, _ = self.env.reset(options=dict(start))
        self.history: list[SavedState] = []
        self.adviser: Any = None

    @property
    def legal(self) -> list[str]:
        return [self.game.moves[move] for move in np.flatnonzero(self.env.action_masks())]

    @property
    def is_over(self) -> bool:
        return self.legal == ["end"] or len(self.history) >= STEP_LIMIT

    @property
    def help(self) -> str:
        examples = {move.kind: move.name for move in reversed(self.game.actions[:-1])}
        return HELP.format(examples=" or ".join(list(examples.values())[::-1][:5]))

    def view(self) -> str:
        """The table, and anything that there is to announce."""
        lines = ["", self.env.render()]
        if self.lesson and self.lesson.is_learned(self.env.position):
            lines.append(f"Lesson complete. {self.lesson.moral}")
        elif self.lesson and self.is_over:
            lines.append("That missed the point of the lesson.")
        if self.is_over:
            lines.append(self._ending())
        return "\n".join(lines)

    def respond(self, line: str) -> str:
        """Carry out a typed line, and return what to say."""
        command = "".join(line.lower().split()).replace("->", ">").lstrip("\ufeff")
        if command in ("help", "?", ""):
            return self.help
        if command == "rules":
            return rules(self.config)
        if command in ("undo", "restart"):
            if not self.history:
                return "This is the start of the game."
            kept = len(self.history) - 1 if command == "undo" else 0
            self.observation, _ = self.env.restore_state(self.history[kept])
            del self.history[kept:]
            return self.view()
        if self.is_over:
            return "The game is over. Type undo, restart or quit."
        if command == "moves":
            return "Legal moves: " + " ".join(self.legal)
        if command == "hint":
            return hint(self.config, self.env, self.adviser)
        command = named.name.lower() if (named := read_card_move(command)) else command
        command = {move.lower(): move for move in self.game.moves}.get(command, command)
        if command not in self.legal:
            return explain_refusal(self.config, self.env.position, self.legal, command)
        self.history.append(self.env.save_state())
        self.observation, *_ = self.env.step(self.game.moves.index(command))
        return self.view()

    def _ending(self) -> str:
        table = self.env.engine.tables.view(np.recarray)[0]
        if self.legal != ["end"]:
            return f"Cut off after {STEP_LIMIT:,} moves, with a score of {table.score}."
        if table.score == self.env.engine.perfect_score(0):
            return f"Won, with a score of {table.score}!"
        if self.env.position.resigned:
            return f"Resigned, with a score of {table.score}."
        return f"Blocked: no move makes progress. The score is {table.score}."
