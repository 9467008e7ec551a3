"""Four prepared Aces Up positions, each with one point to make."""

from collections.abc import Callable
from dataclasses import dataclass

from patience_gym import Position

LESSON_GAME = "AcesUp-v0"


@dataclass(frozen=True)
class Lesson:
    title: str
    task: str
    position: Position
    is_learned: Callable[[Position], bool]
    moral: str


LESSONS = {
    1: Lesson(
        "Same-suit discards",
        "A top card may be discarded when another top card is higher in the same suit.\n"
        "One card here can go. Discard it by typing its pile, then >x, as in 1>x.",
        Position(["AC KC", "AD 9H", "AH 3S", "AS 4H"]),
        lambda position: "4H" not in position.cards,
        "The 9H beats the 4H. The 3S is lower still, but no higher spade was showing.",
    ),
    2: Lesson(
        "Aces are high",
        "Two diamonds are showing. Discard the lower one.",
        Position(["AC 7C", "AD", "AS 5S", "AH KD"]),
        lambda position: "KD" not in position.cards,
        "An ace beats even a king, which is why the four aces are what is left in a win.",
    ),
    3: Lesson(
        "Using a gap",
        "Nothing can be discarded, but pile 4 is empty, and any top card may move there, as in 1>4.\n"
        "Uncover a card that lets you discard the 5C.",
        Position(["AD AH 8D", "AS 5C", "AC QC 6S", ""]),
        lambda position: "5C" not in position.cards,
        "A gap is for uncovering cards: moving the 6S showed the QC, which beats the 5C.",
    ),
    4: Lesson(
        "Dealing four",
        "Nothing can be discarded, and there is nothing to uncover. Type deal, and watch the empty pile.",
        Position(["AC", "", "AH", "AS"], stock="7H AD 2C 9D"),
        lambda position: not position.stock,
        "A deal puts a card on every pile, empty ones too, and covers what was there.",
    ),
}
