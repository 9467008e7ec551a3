"""Four prepared Aces Up positions, each with one point to make. Each can be won."""

from collections.abc import Callable
from typing import NamedTuple

from patience_gym import Position

LESSON_GAME = "AcesUp-v0"
GOAL = "The goal of Aces Up is to discard every card but the four aces."


class Lesson(NamedTuple):
    """A position with a task. The moral is shown once `is_learned` holds of the position on the table."""

    title: str
    task: str
    position: Position
    line: list[str]  # the moves that it teaches, which are its hints
    is_learned: Callable[[Position], bool]
    moral: str
    by_typing: str = ""  # how to make such a move in the terminal
    by_pointing: str = ""  # how to make it on a page


LESSONS = {
    1: Lesson(
        "Same-suit discards",
        "A top card may be discarded when another top card is higher in the same suit.\n"
        "One card here can go. Discard it.",
        Position(["AC", "AD 9H", "AH 3S", "AS 4H"]),
        ["4>x"],
        lambda position: "4H" not in position.cards,
        "The 9H beats the 4H. The 3S is lower still, but no higher spade was showing.",
        "Type its pile, then >x, as in 1>x.",
        "Click it, or drag it to the discards.",
    ),
    2: Lesson(
        "Aces are high",
        "Two diamonds are showing. Discard the lower one.",
        Position(["AC", "AD", "AS 5H", "AH KD"]),
        ["4>x"],
        lambda position: "KD" not in position.cards,
        "An ace beats even a king, which is why the four aces are what is left in a win.",
    ),
    3: Lesson(
        "Using a gap",
        "Nothing can be discarded, but pile 4 is empty, and any top card may move there.\n"
        "Uncover a card that lets you discard the 5C.",
        Position(["AD AH 8H", "AS 5C", "AC QC 6S", ""]),
        ["3>4", "2>x"],
        lambda position: "5C" not in position.cards,
        "A gap is for uncovering cards: the QC lay under the 6S, and it beats the 5C.",
        "A move to pile 4 is typed as in 1>4.",
        "Click a card, or drag it to the empty pile.",
    ),
    4: Lesson(
        "Dealing four",
        "Nothing can be discarded, and there is nothing to uncover. Deal, and watch the empty pile.",
        Position(["AC", "", "AH", "AS"], stock="7H AD 2H 9D"),
        ["deal"],
        lambda position: not position.stock,
        "A deal puts a card on every pile, empty ones too, and covers what was there.",
        "Type deal.",
        "Click the stock.",
    ),
}
