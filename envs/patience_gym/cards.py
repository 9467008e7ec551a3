"""Card names, and reading cards as people type them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

RANKS = "A23456789TJQK"
SUITS = "CDHS"
PACK = 52

# A card's code is its index here: four times its rank, aces first, plus its suit.
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)
CODES = {name: code for code, name in enumerate(NAMES)}

Cards = str | Iterable[str]

_INVISIBLE = "\ufeff\ufe0e\ufe0f\u200b"  # byte-order mark, emoji selectors, zero-width space
_PUNCTUATION = ",;[]()'\"\u2018\u2019\u201c\u201d"
_PLAIN = str.maketrans("♣♦♥♠♧♢♡♤" + _PUNCTUATION, SUITS * 2 + " " * len(_PUNCTUATION), _INVISIBLE)
_WORD = re.compile(r"\S+")


def parse_cards(cards: Cards) -> tuple[str, ...]:
    """Return the standard names of `cards`, which are given as text or as a list of names.

    A card may be in any case, with `10` or `T`, and with a letter or a symbol for its suit. Spaces, commas, semicolons
    and line ends separate cards, and a pasted Python or JSON list works. Bad input raises `ValueError`.

    >>> parse_cards("10♥, as; Kd")
    ('TH', 'AS', 'KD')
    """
    if isinstance(cards, bytes | dict | set) or not isinstance(cards, Iterable):
        raise ValueError(f"cards must be text or a list of names such as 'QD', not {type(cards).__name__}")
    names = []
    for text in [cards] if isinstance(cards, str) else cards:
        if not isinstance(text, str):
            raise ValueError(f"unknown card {text!r:.40}: cards are names such as 'QD'")
        names += [_standard_name(word[0]) for word in _WORD.finditer(text.translate(_PLAIN))]
    return tuple(names)


def parse_deck(deck: Cards, pack: Sequence[str] = NAMES) -> tuple[str, ...]:
    """Return the standard names of a whole deck, or raise `ValueError` if a card is missing or repeated.

    Args:
        deck: The cards in the order in which they are dealt, written as for `parse_cards`.
        pack: The cards that it must have, in any order. By default, one ordinary pack.
    """
    names = parse_cards(deck)
    refuse_extra_cards(names, pack)
    if len(names) < len(pack):
        missing = (Counter(pack) - Counter(names)).elements()
        raise ValueError(f"a deck has {len(pack)} cards, but this has {len(names)}: missing {' '.join(missing)}")
    return names


def refuse_extra_cards(names: Iterable[str], pack: Sequence[str]) -> None:
    """Raise ValueError if a card is there more often than the pack has it."""
    copies = Counter(pack)
    extra = Counter(names) - copies
    if foreign := [name for name in extra if name not in copies]:
        raise ValueError(f"this game's pack has no {' '.join(foreign)}")
    if extra:
        allowed = f" (the pack has {copies[pack[0]]} of each)" if len(copies) < len(pack) else ""
        raise ValueError(f"repeated card: {' '.join(extra)}{allowed}")


def _standard_name(word: str) -> str:
    name = word.upper().replace("10", "T")
    if name not in CODES:
        shown = word if len(word) <= 20 else word[:20] + "..."
        raise ValueError(f"unknown card {shown!r}: write a rank ({RANKS} or 10), then a suit ({SUITS})")
    return name
