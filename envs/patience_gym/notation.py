"""Reading a move as people and other programs write it. All that takes a move's name reads it here."""

import re
import unicodedata
from functools import lru_cache

from patience_gym.cards import CODES, parse_cards

_INVISIBLE = re.compile("[\ufeff\ufe0e\ufe0f\u200b]")  # byte-order mark, emoji selectors, zero-width space
_WRAPPING = " \"'`*.!()[]\u2018\u2019\u201c\u201d"  # quotes, Markdown and the end of a sentence

_PLACES = {
    "f": "f",
    "foundation": "f",
    "x": "x",
    "discard": "x",
    "discards": "x",
    "r": "r",
    "reserve": "r",
    "s": "s",
    "stock": "s",
    "w": "w",
    "waste": "w",
    "gap": "gap",
    "cell": "cell",
    "free cell": "cell",
    "freecell": "cell",
}
_CARD = r"(?:10|[2-9atjqk]) ?[cdhs♣♦♥♠♧♢♡♤]"
_PILE = r"(?:pile ?)?[0-9]{1,3}(?![0-9])"
_PLACE = rf"(?<![a-z])(?:{'|'.join(_PLACES)})(?![a-z])"
_ONTO = r"[-=\u2013\u2014]*>|[-\u2013\u2014→⇒➡]|to|onto|on"
_WITH = r"[+&]|with|and"
_MOVE = re.compile(
    rf"(?P<source>{_CARD}|{_PILE}|{_PLACE}) ?"
    rf"(?:(?P<onto>{_ONTO})|(?P<with>{_WITH})|,)? ?"
    rf"(?P<target>{_CARD}|{_PILE}|{_PLACE})"
    r"(?: ?: ?(?P<count>[0-9]{1,3}))?"
)


def read_move(text: str, moves: tuple[str, ...]) -> str:
    """Return the name, among a game's `moves`, that this text means.

    If the game has no such move, the result is not among them. It is then the text in the standard spelling, or as
    it came if it does not look like a move, so that the caller can say what is wrong.

    >>> read_move(" 10♥ -> js", ("TH>JS", "deal"))
    'TH>JS'
    >>> read_move("7h+6s", ("6S+7H", "deal"))
    '6S+7H'
    """
    if not isinstance(text, str):
        raise ValueError(f"a move is given by its name, such as {moves[0]!r}, not {text!r:.60}")
    spellings = _spellings(moves)
    if text in spellings:
        return spellings[text]
    plain = _plain(text)
    if plain in spellings:
        return spellings[plain]
    readings = _readings(plain)
    for name in readings:
        if name in moves:
            return name
    return readings[0] if readings else text


@lru_cache(maxsize=64)
def _spellings(moves: tuple[str, ...]) -> dict[str, str]:
    """Each name by its plain form and by itself. A game's own kinds of move may have any name."""
    return {_plain(name): name for name in moves} | {name: name for name in moves}


def _plain(text: str) -> str:
    """In lower case, with single spaces, and without what was wrapped round it."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(visible.lower().split()).strip(_WRAPPING)


def _readings(plain: str) -> list[str]:
    """The standard names that a text could stand for, the likeliest first."""
    parts = _MOVE.fullmatch(plain)
    if not parts:
        return []
    source = _standard(parts["source"])
    target = _standard(parts["target"])
    count = int(parts["count"] or 1)
    onto = f"{source}>{target}" if count == 1 else f"{source}>{target}:{count}"
    if count != 1 or source not in CODES or target not in CODES:
        return [] if parts["with"] else [onto]
    pair = "+".join(sorted([source, target], key=CODES.__getitem__))
    if parts["with"]:
        return [pair]
    return [onto] if parts["onto"] else [onto, pair]


def _standard(part: str) -> str:
    """A card, a pile's number or another place, as the notation writes it."""
    if part in _PLACES:
        return _PLACES[part]
    if re.fullmatch(_PILE, part):
        return str(int(part.removeprefix("pile")))
    return parse_cards(part.replace(" ", ""))[0]
