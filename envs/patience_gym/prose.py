"""Finding the move in a reply that is written in sentences. `notation.read_move` reads each move that is found.

Whether a move is legal never decides between two that a reply mentions. Otherwise a player who chose an illegal move
would be credited with one that it had only weighed.
"""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from patience_gym.cards import CODES, RANKS
from patience_gym.notation import read_move
from patience_gym.rendering.scene import STOCK, Scene

_RANK_WORDS = "ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king"
_RANKS = dict(zip(_RANK_WORDS, RANKS.lower(), strict=True)) | {"10": "t"}
_SUITS = str.maketrans("♣♦♥♠♧♢♡♤", "cdhscdhs")
_RANK = rf"\b({'|'.join(_RANKS)}|[2-9atjqk])"

# Each pattern and its replacement, in order. They take out markup, and leave one word for each thing.
_PLAINER = [
    (r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*", ""),  # a model's reasoning, finished or not
    (r"\\boxed|<(?:answer|move)>", "\nmove: "),
    (r"\\(?:to|rightarrow)\b|[-=\u2013\u2014]*>|[→⇒➡⟶]", ">"),
    (r"(?m)^ *\* ", "- "),
    (r"(?m)^[ >#]+|```\w*|</\w+>|\\(?:text|math)\w*|[*`\"$\\{}\[\]\ufe0e\ufe0f\u201c\u201d]|\b_+|_+\b", ""),
    (r"\u2019", "'"),
    (r"\b(?:the|an?(?= empty| free| gap| cell| foundation)|its|back|over(?= to| onto)|up(?= to))\b ", ""),
    (r"\b(?:draw|turn) (?:\w+ ){0,3}from (?:stock|deck)\b", "deal"),
    (r"\b(?:tableau )?(?:pile|column|col|tableau) ?#?(?=[0-9])", "pile "),
    (r"\b(?:top )?card (?:of|from|in|on) (?=pile|waste|stock|reserve)", ""),
    (r"\bempty (?:tableau )?(?:pile|column|space|spot|slot)\b(?! [0-9])", "gap"),
    (r"\bempty (?=pile|cell|free)|\bfree ?(?=cell)|\b(?:club|diamond|heart|spade)s? (?=foundation)", ""),
    (r"\b(foundation|discard|waste|stock)s?(?: pile\b(?! [0-9]))?", r"\1"),
    (r"\bgive up\b", "resign"),
]

_CARD = r"[2-9atjqk][cdhs]"
_PLACE = r"(?:pile )?[0-9]{1,3}|foundation|discard|reserve|stock|waste|gap|cell|[fxrs]"
_WHERE = rf" ?\([^()>]*\)|,? (?:from|in|on|at|of|off) (?:top of )?(?:{_PLACE})\b"  # as in "7h from pile 2 to 8s"
_LINK = r"[>+]|(?<=[cdhs])-(?=\w)|(?<= )(?:on top of|on to|onto|into|to|on|with|and)(?= )"
_MENTION = (
    rf"(?<![\w'])(?:(?P<verb>discard|remove|play|move|take) (?:from )?)?"
    rf"(?P<source>{_CARD}|{_PLACE})\b(?:{_WHERE})?"
    rf"(?: ?(?:can go |goes )?(?P<link>{_LINK}) ?"
    rf"(?P<target>(?:{_CARD}|{_PLACE})\b(?::[0-9]+)?))?"
)

_LABEL = (
    r"(?m)(?:^|[.,!] ) *(?:(?:my|final|best|next|chosen|selected) )*(?:move|answer|action|choice|decision) ?(?::|=)"
)
_SECOND_THOUGHT = r"(?m)(?:^|[.!?] )(?:but |no,? )?(?:actually|wait|on second thought|scratch that|correction)\b"
_CLAUSE_END = r"[.,;:!?\n(]|\b(?:but|so(?! (?:that )?(?:i|we) can)|therefore|because)\b"

# What the words before a move, in its clause, say about it.
_CHOSEN = (
    r"\b(?:let's|(?:i|we)(?:'ll| will| shall| should|'d| would|(?:'m| am)(?: going to)?)?) (?:just |now |simply )?"
    r"(?:$|(?:play|choos|pick|select|prefer|recommend|try|go|start|mov|mak|put|plac|tak|remov|discard|pair)(?:e|ing)?\b)"
    r"|\b(?:best|better|strongest|my|final)(?: \w+){0,2} (?:is|would be)\b"
)
_SET_ASIDE = (
    r"n't\b|\b(?:not|cannot|never|avoid\w*|instead of|rather than|than|if|unless|without|then|later|after\w*)\b"
    r"|\b(?:so (?:that )?(?:i|we) can|lets (?:me|us)|allow\w*|enabl\w*|set\w* up|followed by|last|previous\w*)\b"
    r"|\bno (?:need|point|reason)\b"
)
# And what the words after it say.
_CHOSEN_AFTER = r" (?:is|seems|looks) (?:clearly )?(?:best|better|strongest|my (?:move|choice))\b"
_SET_ASIDE_AFTER = (
    r" (?:next|later|afterwards?|after that)\b"
    r"| (?:is|was|would be)(?:n't| not| illegal| impossible| worse| weaker| bad| pointless| useless)\b"
)

_ONE_CARD = STOCK, "reserve"  # the places, beside the piles, that a move can name by their first letter
MENTIONED, OPENS_A_LINE, CHOSEN = range(3)  # how firmly a reply names a move


class _Mention(NamedTuple):
    names: list[str]  # what it could mean
    start: int
    end: int


@dataclass
class ReplyReader:
    """Reads the replies to one position. `moves` are all those of the game, and `legal` those that are legal now."""

    scene: Scene
    moves: tuple[str, ...]
    legal: Sequence[str]

    def read(self, reply: str) -> list[str]:
        """Return the moves that a reply may mean, which is one move if it is clear. They need not be legal."""
        if (move := read_move(reply, self.moves)) in self.moves:
            return [move]
        text = _plain(reply)
        *_, afterthought = re.split(_SECOND_THOUGHT, text)
        if re.search(_LABEL, afterthought) or CHOSEN in self._firmness(afterthought).values():
            text = afterthought

        *reasoning, text = re.split(_LABEL, text)
        first_line = text.strip().partition("\n")[0]
        if reasoning and (move := read_move(first_line, self.moves)) in self.moves:
            return [move]
        firmness = (reasoning and self._firmness(first_line)) or self._firmness(text)
        return [move for move in firmness if firmness[move] == max(firmness.values())]

    def _firmness(self, text: str) -> dict[str, int]:
        """How firmly the text names each move. One that it rejects, or plans for later, is left out."""
        found: dict[str, int] = {}
        level: int | None = None
        end = 0
        for mention in self._mentions(text):
            before = text[end : mention.start]
            is_one_of_a_list = end and re.fullmatch(r" ?(?:,|/|,? ?(?:or|and))(?: maybe| perhaps)? ?", before)
            if not is_one_of_a_list:
                level = _firmness_of(mention, text, before)
            if level is not None:
                found |= {name: max(level, found.get(name, level)) for name in mention.names}
            end = mention.end
        return found

    def _mentions(self, text: str) -> Iterator[_Mention]:
        # A move such as `deal`, or one of a game's own kinds, is a plain word. In "the next deal" it is a noun.
        words = [re.escape(_plain(move)) for move in self.moves if not re.search("[>+]", move) and move != "end"]
        nouns = "".join(f"(?<!{word} )" for word in (r"\ba", "this", "that", "next", "great", "good", "each"))
        pattern = rf"{nouns}\b(?P<word>{'|'.join(words) or '(?!)'})\b(?! with)|{_MENTION}"
        for match in re.finditer(pattern, text):
            names = [read_move(match["word"], self.moves)] if match["word"] else self._meanings(match)
            if names:
                yield _Mention(names, match.start("word" if match["word"] else "source"), match.end())

    def _meanings(self, match: re.Match[str]) -> list[str]:
        """The names of what a phrase such as "7h to pile 3" or "discard 7h" could mean. It may be no move at all."""
        verb, source, link, target = match.group("verb", "source", "link", "target")
        is_a_card = source.upper() in CODES
        if link in ("+", "with", "and"):
            pair = read_move(f"{source}+{target}", self.moves)
            return [pair] if pair in self.moves or (link == "+" and is_a_card) else []
        if not target and verb == "discard":
            target = "x"
        elif not target:
            names_a_target = re.match(rf" ?(?:(?:to|on|onto|into|{_CARD})\b|>)", match.string[match.end() :])
            return self._moves_of(source) if verb and is_a_card and not names_a_target else []
        elif link != ">" and not verb and source.isdigit() and match.start():
            return []  # as in "from 3 to 4 cards"

        literal = read_move(f"{source}>{target}", self.moves)
        if literal in self.moves:
            return [literal]
        if is_a_card and source.upper() in self.scene.cards.get(self._pile(target), ()):
            return self._moves_of(source) if verb else []  # This only says where the card lies.
        onto = self._targets(target)
        names = [read_move(f"{one}>{other}", self.moves) for one in self._sources(source) for other in onto]
        return [name for name in names if name in self.legal][:1] or names[:1] or [literal]

    def _moves_of(self, card: str) -> list[str]:
        """The legal moves of a card whose destination is not given."""
        (source,) = self._sources(card)
        return [move for move in self.legal if source in move.partition(">")[0].split("+")]

    def _sources(self, source: str) -> list[str]:
        """What the game's notation could call a card or a place that a move starts from."""
        scene = self.scene
        if scene.is_numbered:
            labels = {scene.top(pile): str(pile + 1) for pile in scene.places_in("pile")}
            labels |= {scene.top(place): group[0] for place, group in scene.groups.items() if group in _ONE_CARD}
            return [labels.get(source.upper(), source.upper())]
        places = scene.places_in(source) if source == "waste" else [self._pile(source)]
        cards = [card for place in places for card in reversed(scene.cards.get(place, ())) if card]
        return cards[: 1 if source == "waste" else None] or [source.upper()]

    def _targets(self, target: str) -> list[str]:
        """Likewise for where a move goes."""
        scene = self.scene
        if target.upper() in map(scene.top, scene.places_in("foundation")):
            return ["f"]
        if target == "waste" and not scene.places_in("waste"):
            return ["f", "x"]
        if scene.is_numbered:
            gaps = [str(pile + 1) for pile in scene.places_in("pile") if not scene.cards[pile]]
            return gaps if target == "gap" else self._sources(target)
        pile = self._pile(target)
        return [scene.top(pile) or "gap"] if pile in scene.places_in("pile") else [target]

    def _pile(self, place: str) -> int:
        """The index of the pile that a phrase such as "pile 3" names, or -1."""
        number = place.removeprefix("pile ")
        return int(number) - 1 if number.isdigit() and int(number) - 1 in self.scene.places_in("pile") else -1


def _firmness_of(mention: _Mention, text: str, before: str) -> int | None:
    """How firmly a move is named, or None if it is set aside. `before` is the text since the last mention."""
    line = text[: mention.start].rpartition("\n")[2]
    sentence = line.rpartition(". ")[2]
    after = text[mention.end :]
    clause = re.split(_CLAUSE_END, re.sub(r":\s*$", " ", before))[-1]
    is_only_weighed = re.search(r"\b(?:could|might|would)\b|'d\b", clause) and re.match(r",? but\b", after)
    is_a_sequel = re.search(r"\b(?:then|next|after that|afterwards?|later),[^.,]*$|\bif (?:i|we)\b[^;:]*$", sentence)
    if is_only_weighed or is_a_sequel or re.search(_SET_ASIDE, clause) or re.match(_SET_ASIDE_AFTER, after):
        return None
    if re.search(_CHOSEN, clause) or re.match(_CHOSEN_AFTER, after):
        return CHOSEN
    stands_alone = re.match(r" *(?:$|[-\u2013\u2014\n.,!(]|because|since)", after)
    return OPENS_A_LINE if stands_alone and not line.strip() else MENTIONED


def _plain(reply: str) -> str:
    """The reply in lower case, with no markup, and with each card as two letters."""
    text = unicodedata.normalize("NFKC", html.unescape(reply))
    text = re.sub(r"\b[Aa]s(?= (?!to |on |onto )\w)", "like", text)  # It is not the ace of spades.
    text = re.sub(r"[^\S\n]+", " ", text.lower())
    for pattern, replacement in _PLAINER:
        text = re.sub(pattern, replacement, text)

    def card(match: re.Match[str]) -> str:
        return _RANKS.get(match[1], match[1]) + match[2][0].translate(_SUITS)

    text = re.sub(rf"{_RANK} of (clubs|diamonds|hearts|spades)\b", card, text)
    text = re.sub(rf"{_RANK} ?([♣♦♥♠♧♢♡♤])", card, text)
    return re.sub(r"\b(10)([cdhs])\b", card, text)
