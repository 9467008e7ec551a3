"""The forms in which people and other solvers write a board, each turned into the same labelled lines."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from patience_gym import parse_cards
from patience_gym.lowlevel import PACK, RANKS, SUITS

LABELS = {
    **dict.fromkeys(("talon", "stock"), "stock"),
    **dict.fromkeys(("foundations", "foundation", "founds", "hole"), "foundation"),
    **dict.fromkeys(("freecells", "free cells", "fc", "cells"), "cell"),
    **{"waste": "waste", "reserve": "reserve"},
}
PILE = "pile"  # the label of a line that is certainly a pile
BARE = ""  # that of one which may be a pile, a row across the piles, or just blank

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


def board_lines(text: str, has_face_down: bool) -> list[Line]:
    """A board's lines, without its titles and comments. `has_face_down` is whether the game deals any card so."""
    written = [line.strip().strip("\ufeff\x1a\u200b") for line in text.removesuffix("\n").split("\n")]
    lines: list[Line] = []
    has_begun = False
    piles_above = 0
    for number, whole in enumerate(written, 1):
        line = _COMMENT.sub("", whole).strip()
        if line.startswith("{") and not has_begun:
            # Blank lines keep the numbers in the decoder's messages right.
            rest = ["" if _COMMENT.match(later) else later for later in written[number - 1 :]]
            return _json_lines("\n" * (number - 1) + "\n".join(rest), has_face_down)
        is_comment = whole and not line
        if is_comment or (not piles_above and _is_title(line)):
            continue
        read = _read_line(line, f"line {number}", piles_above)
        lines += read
        has_begun = has_begun or bool(line)
        if line and read[0].label in (PILE, BARE):
            piles_above += 1
    return lines


def looks_like_a_board(text: str) -> bool:
    labels = (found[1].strip().casefold() for found in map(_LABELLED.match, text.splitlines()) if found)
    return any(label in ("", *LABELS) for label in labels) or bool(re.search(r"<\w{2,3}>", text))


def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A hook for JSON's decoder, which would keep only the last."""
    content = dict(pairs)
    if len(content) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r:.40} comes twice in one object")
    return content


def _is_title(line: str) -> bool:
    """Words with no card, such as "Game 24" or "Tableau:", but not a setting such as "Passes: 2"."""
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
    if LABELS[label] == "stock" and (both := _WASTE_AND_STOCK.fullmatch(text)):  # Klondike-Solver's, top cards first
        return [Line(where, "waste", " ".join(reversed(both[1].split()))), Line(where, "stock", both[2])]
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
    return [*(Line(where, PILE, " ".join(pile)) for pile in piles), Line(where, "stock", " ".join(cards))]


def _json_lines(text: str, has_face_down: bool) -> list[Line]:
    """Solvitaire's JSON, which lonelybot also prints."""
    try:
        content = json.loads(text, object_pairs_hook=without_repeated_keys)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"which is not valid JSON: {error}") from None
    if "tableau piles" not in content:
        raise ValueError("which is JSON with no 'tableau piles', so not a board as Solvitaire writes one")
    lines = []
    for key, value in content.items():
        where = f"{key!r:.40}"
        try:
            if key == "tableau piles" and isinstance(value, list):
                for number, pile in enumerate(value, 1):
                    lines.append(Line(f"pile {number}", PILE, _json_pile(pile, has_face_down)))
            elif key in LABELS:
                lines.append(Line(where, LABELS[key], _json_place(key, value)))
            else:
                raise ValueError("a board has a list of 'tableau piles', and stock, waste, cells, foundations or hole")
        except ValueError as error:
            raise ValueError(f"{where}: {error}") from None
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
        tops = {card[1]: card for card in ascending}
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
