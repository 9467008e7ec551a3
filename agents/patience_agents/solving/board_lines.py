"""The forms in which people and other solvers write a board, each turned into the same labelled lines."""

import re
from collections import Counter
from typing import Any, NamedTuple

from patience_agents.solving.reading import STRICT_JSON, errors_at
from patience_gym import parse_cards
from patience_gym.lowlevel import PACK, RANKS, SUITS

# The labels that a line may have, and the group of places that each one means.
LABELS = {
    "talon": "stock",
    "stock": "stock",
    "waste": "waste",
    "reserve": "reserve",
    "freecells": "cell",
    "free cells": "cell",
    "fc": "cell",
    "cells": "cell",
    "foundations": "foundation",
    "foundation": "foundation",
    "founds": "foundation",
    "hole": "foundation",
}
PILE = "pile"  # the label of a line that is certainly a pile
BARE = ""  # the label of a line that may be a pile, a row across the piles, or just blank

_LABELLED = re.compile(r"([\w ]*?)\s*:(.*)")
_PILE_LABEL = re.compile(r"(?:pile|column|col|tableau)?\s*(\d*)")
_COMMENT = re.compile(r"(#|//|^\s*```|^\s*~~~).*")
_CARD = re.compile(rf"\b(?:1[0-3]|[1-9TJQKA])(?:[{SUITS}]\b|[♣♦♥♠♧♢♡♤])|\b[{SUITS}]-\w\b", re.IGNORECASE)
_LONG_WORD = re.compile(r"[^\W\d_]{4}")
_NUMBERED_RANK = re.compile(rf"\b(1[0-3]?)(?=[{SUITS}]\b)", re.IGNORECASE)
_WASTE_AND_STOCK = re.compile(r"(.*)==>(.*)<==")
_DIGITS = re.compile(rf"(?:(?:0[1-9]|1[0-3])[1-4]){{{PACK}}}")
_KLONDIKE_PILES = 7


class Line(NamedTuple):
    where: str  # for messages
    label: str  # PILE, BARE or a value of LABELS
    text: str

    @property
    def is_group(self) -> bool:
        """Whether it holds the stock, or places other than piles."""
        return self.label not in (PILE, BARE)

    @property
    def is_blank(self) -> bool:
        return not (self.label or self.text)


def board_lines(text: str, has_face_down: bool) -> list[Line]:
    """A board's lines, without its titles and comments. `has_face_down` is whether the game deals any card so."""
    written = [line.strip().strip("\ufeff\x1a\u200b") for line in text.removesuffix("\n").split("\n")]
    lines: list[Line] = []
    piles_above = 0
    for number, whole in enumerate(written, 1):
        line = _COMMENT.sub("", whole).strip()
        if line.startswith("{") and all(earlier.is_blank for earlier in lines):
            # Blank lines keep the numbers in the decoder's messages right.
            rest = ["" if _COMMENT.match(later) else later for later in written[number - 1 :]]
            return _json_lines("\n" * (number - 1) + "\n".join(rest), has_face_down)
        is_comment = whole and not line
        if is_comment or (not piles_above and _is_title(line)):
            continue
        read = _read_line(line, f"line {number}", piles_above)
        lines += read
        if line and not read[0].is_group:
            piles_above += 1
    return lines


def looks_like_a_board(text: str) -> bool:
    """Whether it has a face-down card, or a line with one of a board's labels."""
    labels = [found[1].strip().casefold() for found in map(_LABELLED.match, text.splitlines()) if found]
    return any(label in LABELS or not label for label in labels) or bool(re.search(r"<\w{2,3}>", text))


def _is_title(line: str) -> bool:
    """A title has words but no card, as "Game 24" and "Tableau:" do. A setting such as "Passes: 2" is no title."""
    label, _, value = line.casefold().partition(":")
    pile = _PILE_LABEL.fullmatch(label.strip())
    is_place = label.strip() in LABELS or bool(pile and pile[1])
    return bool(_LONG_WORD.search(label)) and not (is_place or value or _CARD.search(label))


def _read_line(line: str, where: str, piles_above: int) -> list[Line]:
    if _DIGITS.fullmatch(line):
        return _klondike_solver_lines(line, where)
    labelled = _LABELLED.match(line)
    if not labelled:
        return [Line(where, BARE, _with_named_ranks(line))]
    label = labelled[1].casefold()
    text = _with_named_ranks(labelled[2].strip())
    if pile := _PILE_LABEL.fullmatch(label):
        if pile[1] and int(pile[1]) != piles_above + 1:
            raise ValueError(f"{where}: this is numbered {pile[1]:.20}, but pile {piles_above + 1} comes next")
        return [Line(where, PILE, text)]
    if label not in LABELS:
        raise ValueError(
            f"{where}: unknown label {labelled[1]!r:.40}: the labels are Talon, Waste, Foundations, Freecells, "
            "Reserve and the piles' numbers"
        )
    if LABELS[label] == "stock" and (both := _WASTE_AND_STOCK.fullmatch(text)):
        waste = " ".join(reversed(both[1].split()))  # Klondike-Solver lists it from the top.
        return [Line(where, "waste", waste), Line(where, "stock", both[2])]
    return [Line(where, LABELS[label], text)]


def _with_named_ranks(text: str) -> str:
    """1S is the ace of spades, and 13S the king."""
    return _NUMBERED_RANK.sub(lambda rank: RANKS[int(rank[1]) - 1], text)


def _klondike_solver_lines(digits: str, where: str) -> list[Line]:
    """A deal of Klondike-Solver and MinimalKlondike: 052 is 5D, and the cards go in rows from left to right."""
    cards = (RANKS[int(rank) - 1] + SUITS[int(suit) - 1] for rank, suit in re.findall(r"(..)(.)", digits))
    piles: list[list[str]] = [[] for _ in range(_KLONDIKE_PILES)]
    for row in range(_KLONDIKE_PILES):
        piles[row].append(next(cards))
        for pile in piles[row + 1 :]:
            pile.append(f"<{next(cards)}>")
    lines = [Line(where, PILE, " ".join(pile)) for pile in piles]
    return [*lines, Line(where, "stock", " ".join(cards))]


def _json_lines(text: str, has_face_down: bool) -> list[Line]:
    """Solvitaire's JSON, which lonelybot also prints."""
    try:
        content = STRICT_JSON.decode(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"which is not valid JSON: {error}") from None
    if "tableau piles" not in content:
        raise ValueError("which is JSON with no 'tableau piles', so not a board as Solvitaire writes one")
    lines = []
    for key, value in content.items():
        where = f"{key!r:.40}"
        with errors_at(where):
            if key == "tableau piles" and isinstance(value, list):
                for number, pile in enumerate(value, 1):
                    lines.append(Line(f"pile {number}", PILE, _json_pile(pile, has_face_down)))
            elif key in LABELS:
                lines.append(Line(where, LABELS[key], _json_place(key, value)))
            else:
                raise ValueError("a board has a list of 'tableau piles', and stock, waste, cells, foundations or hole")
    return lines


def _json_pile(pile: Any, has_face_down: bool) -> str:
    """A suit in lower case means face down, but only in a game that has such cards."""
    names = _json_names(pile)
    return " ".join(f"<{name}>" if has_face_down and name[-1].islower() else name for name in names)


def _json_place(key: str, value: Any) -> str:
    cards = parse_cards(_json_names(value))
    if key == "stock":  # it is dealt from its end
        return " ".join(reversed(cards))
    if key in ("foundations", "foundation"):  # every card is listed
        ascending = sorted(cards, key=lambda card: RANKS.index(card[0]))
        copies: Counter[str] = Counter()
        tops = {}  # by suit and copy
        for card in ascending:
            copies[card] += 1
            tops[card[1], copies[card]] = card
        return " ".join(tops.values())
    return " ".join(cards)


def _json_names(value: Any) -> list[str]:
    """The names in lists of any depth. An empty place may be an empty string."""
    if isinstance(value, list):
        return [name for item in value for name in _json_names(item)]
    if value == "##":
        raise ValueError("'##' hides a card, but a board must name them all: write face-down ones in lower case")
    if not isinstance(value, str):
        raise ValueError(f"unknown card {value!r:.40}: cards are names such as 'QD'")
    return _with_named_ranks(value).split()
