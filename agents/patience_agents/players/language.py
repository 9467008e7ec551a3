"""`LanguageAgent`: a language model as an agent, and its conversation about each game."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from patience_gym.lowlevel import RETRIES, Dialogue, GameConfig, check_count, instructions

Message = dict[str, str]  # a "role", which is "user" or "assistant", and its "content"


@dataclass(frozen=True, eq=False)
class LanguageAgent:
    """Plays by a function that answers prompts. They are the prompts of `TextGame`, and replies are read as it does.

    Args:
        respond: A function from a list of conversations to a list of replies, with one of each for each game. A
            conversation is a list of messages such as `{"role": "user", "content": prompt}`, ending with a prompt.
        retries: How many more tries follow a refused reply. If they all fail, the game is cut off and lost.
        history: How many earlier prompts, with their replies, a conversation has. With None, it has them all.
        batch_size: The most conversations that `respond` is given at once.
    """

    respond: Callable[[list[list[Message]]], Sequence[str]]
    _: KW_ONLY
    retries: int = RETRIES
    history: int | None = None
    batch_size: int = 64

    def __post_init__(self) -> None:
        if not callable(self.respond):
            raise ValueError(f"respond is a function of a list of conversations, not {type(self.respond).__name__}")
        check_count("retries", self.retries, 0)
        check_count("history", self.history or 0, 0)
        check_count("batch_size", self.batch_size)

    @property
    def settings(self) -> dict[str, Any]:
        """What its results depend on, for their rows."""
        return {"retries": int(self.retries), "history": self.history and int(self.history)}

    def replies(self, conversations: list[list[Message]]) -> Sequence[str]:
        """Call `respond`, and check that it gave a reply for each conversation."""
        replies = self.respond(conversations)
        if not isinstance(replies, list | tuple) or len(replies) != len(conversations):
            raise ValueError(
                f"respond must return a list with a reply for each of {len(conversations)} conversations, "
                f"not {replies!r:.60}"
            )
        return replies


class Conversation(Dialogue):
    """The dialogue of one game, with all that has been said in it."""

    def __init__(self, agent: LanguageAgent, config: GameConfig) -> None:
        super().__init__(config.game, config.rule_options, agent.retries)
        self.instructions = instructions(config.game, config.rule_options, agent.retries)
        self.history = agent.history
        self.texts: list[str] = []  # prompts and replies by turns

    def messages(self, compact: np.ndarray, mask: np.ndarray) -> list[Message]:
        """Return the conversation with this turn's prompt. However it is shortened, it begins with the rules."""
        self._unanswered = self.prompt(compact, mask)
        first = 0 if self.history is None else max(len(self.texts) - 2 * self.history, 0)
        texts = [*self.texts[first:], self._unanswered]
        texts[0] = self.instructions + texts[0]
        return [{"role": "assistant" if turn % 2 else "user", "content": text} for turn, text in enumerate(texts)]

    def hear(self, reply: Any) -> int:
        self.texts += [self._unanswered, reply]
        return super().hear(reply)
