"""Finding the move in a reply that is written in sentences. `notation.read_move` reads each move that is found.

Whether a move is legal never decides between two that a reply mentions. Otherwise a player who chose an illegal move
would be credited with one that it had only weighed.
"""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from patience_gym.cards import CODES, RANKS
from patience_gym.game import Game
from patience_gym.notation import read_move
from patience_gym.rendering.scene import STOCK, Location, Scene
from patience_gym.rules.kinds import RUN_KINDS, RUN_TO_GAP, RUN_TO_PILE
from patience_gym.rules.reasons import count_moved

_RANK_WORDS = "ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "jack", "queen", "king"
_RANKS = dict(zip(_RANK_WORDS, RANKS.lower(), strict=True)) | {"10": "t"}
_NUMBERS = {word: str(number) for number, word in enumerate(("one", *_RANK_WORDS[1:10], "eleven", "twelve"), 1)}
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
    (r"\btop card (?:of|from|in|on) (?=pile [0-9]+ ?(?:>|to |on|into ))", "1 card from "),
    (r"(?<!one )(?<!1 )\b(?:top )?card (?:of|from|in|on) (?=pile|waste|stock|reserve)", ""),
    (r"\bempty (?:tableau )?(?:pile|column|space|spot|slot)\b(?! [0-9])", "gap"),
    (r"\bempty (?=pile|cell|free)|\bfree ?(?=cell)|\b(?:club|diamond|heart|spade)s? (?=foundation)", ""),
    (r"\b(foundation|discard|waste|stock)s?(?: pile\b(?! [0-9]))?", r"\1"),
    (r"\bgive up\b", "resign"),
]

_CARD = r"[2-9atjqk][cdhs]"
_PLACE = r"(?:pile )?[0-9]{1,3}|foundation|discard|reserve|stock|waste|gap|cell|[fxrsw]"
_WHERE = rf" ?\([^()>]*\)|,? (?:from|in|on|at|of|off) (?:top of )?(?:{_PLACE})\b"  # as in "7h from pile 2 to 8s"
_LINK = r"[>+]|(?<=[cdhs])-(?=\w)|(?<= )(?:on top of|on to|onto|into|to|on|with|and)(?= )"
_MENTION = (
    rf"(?<![\w'])(?:(?P<verb>discard|remove|play|move|take|put|place) (?:from )?)?"
    rf"(?:(?:top )?(?P<count>[0-9]{{1,2}}|{'|'.join(_NUMBERS)}) (?:top )?cards? (?:from|of|in|off) )?"
    rf"(?P<source>{_CARD}|{_PLACE})\b(?P<origin>{_WHERE})?"
    rf"(?: ?(?:can go |goes )?(?P<link>{_LINK}) ?"
    rf"(?P<target>{_CARD}|{_PLACE})\b(?::(?P<suffix>[0-9]{{1,3}}))?(?=(?P<destination>{_WHERE})?))?"
)

_LABEL = (
    r"(?m)(?:^|[.,!] ) *(?:(?:my|final|best|next|chosen|selected) )*(?:move|answer|action|choice|decision) ?(?::|=)"
)
_PLAN = r"\bnext (?:move|action) ?[:=].*"  # It is a label only in a reply that has no other.
_TOWARDS = r"to|on|onto|into|upon|atop|towards?|under|below|beneath"  # words that a card's destination may follow
_UNCOUNTED = r"\b(?:run|sequence|stack|cards) (?:from|in|on|of) $"  # A move to a gap must say how many it takes.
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
    r"|\bno (?:need|point|reason)\b|\bno $"
)
# And what the words after it say.
_CHOSEN_AFTER = r" (?:is|seems|looks) (?:clearly )?(?:best|better|strongest|my (?:move|choice))\b"
_SET_ASIDE_AFTER = (
    r" (?:next|later|afterwards?|after that)\b"
    r"| (?:is|was|would be|seems|looks)(?: an?)?(?: clearly| probably| too| very)?"
    r"(?:n't| not| illegal| impossible| worse| weaker| bad| poor| wrong| pointless| useless| mistake| blunder)\b"
    r"| \w+(?:n't| not) (?:help|work)\b"
)

_LETTERED = STOCK, "reserve", "waste"  # the places, beside the piles, that a move can name by their first letter
MENTIONED, OPENS_A_LINE, CHOSEN = range(3)  # how firmly a reply names a move


class _Mention(NamedTuple):
    names: list[str]  # what it could mean
    start: int
    end: int


@dataclass
class ReplyReader:
    """Reads the replies to one position, in which these moves are `legal`."""

    scene: Scene
    game: Game
    legal: Sequence[str]

    @property
    def moves(self) -> tuple[str, ...]:
        return self.game.moves

    def read_alone(self, text: str) -> list[str]:
        """Return what a move with no words round it may mean. Where moves name piles, cards may stand for those."""
        move = read_move(text, self.moves)
        ends = re.fullmatch(r"([0-9A-Za-z]{1,3})>([0-9A-Za-z]{1,3})(?::[0-9]+)?", move)
        count = re.search(r":\s*([0-9]{1,3})", text)
        if not ends or not self.scene.is_numbered:
            return [move]
        return self._moves_between(ends[1].lower(), ends[2].lower(), count[1] if count else None)

    def read(self, reply: str) -> list[str]:
        """Return the moves that a reply may mean, which is one move if it is clear. They need not be legal."""
        if (meant := self.read_alone(reply))[0] in self.moves:
            return meant
        text = _plain(reply)
        without_plans = re.sub(_PLAN, "", text)
        if re.search(_LABEL, without_plans):
            text = without_plans
        *_, afterthought = re.split(_SECOND_THOUGHT, text)
        if re.search(_LABEL, afterthought) or CHOSEN in self._firmness(afterthought).values():
            text = afterthought

        *reasoning, text = re.split(_LABEL, text)
        first_line = text.strip().partition("\n")[0]
        if reasoning and (meant := self.read_alone(first_line))[0] in self.moves:
            return meant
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
        verb, source, origin, link, target = match.group("verb", "source", "origin", "link", "target")
        is_a_card = source.upper() in CODES
        if link in ("+", "with", "and"):
            pair = read_move(f"{source}+{target}", self.moves)
            return [pair] if pair in self.moves or (link == "+" and is_a_card) else []
        if not target and verb == "discard":
            target = "x"
        elif not target:
            names_a_target = re.match(rf" ?(?:(?:{_TOWARDS}|{_CARD})\b|>)", match.string[match.end() :])
            if not verb or not is_a_card or names_a_target:
                return []
            if not (origin and origin.startswith(" on pile")):
                return self._moves_of(source, origin)
            target = origin.removeprefix(" on ")  # In "put 7h on pile 3", that is probably where the card goes.
            origin = ""
        elif link != ">" and not verb and source.isdigit() and match.start():
            return []  # as in "from 3 to 4 cards"
        goes_to_a_gap = target == "gap" or self.scene.cards.get(self._pile(target)) == ()
        if goes_to_a_gap and not is_a_card and re.search(_UNCOUNTED, match.string[: match.start()]):
            return []

        count = match["suffix"] or _NUMBERS.get(match["count"], match["count"])
        meant = self._moves_between(source, target, count, origin, match["destination"])
        lies_there = source.upper() in self.scene.cards.get(self._pile(target), ())
        has_a_copy_elsewhere = any(card.place != self._pile(target) for card in self._find(source, origin))
        may_be_its_origin = link is None or (link == "on" and not has_a_copy_elsewhere)
        if lies_there and may_be_its_origin and meant[0] not in self.legal:
            return self._moves_of(source, target) if verb else []  # This only says where the card lies.
        return meant

    def _moves_between(
        self, source: str, target: str, count: str | None = None, origin: str = "", destination: str = ""
    ) -> list[str]:
        """The legal moves from one card or place to another or, if there is none, the nearest to one.

        `origin` and `destination` are any words that say where the two cards lie.
        """
        sources = self._sources(source, origin)
        if count and not self.scene.is_numbered:  # A move that names a card takes all that lie on it.
            if self._pile(source) >= 0:
                sources = [(card, 0) for depth, (card, _) in enumerate(sources, 1) if depth == int(count)]
            count = None
        literal = read_move(f"{source}>{target}:{count or 1}", self.moves)
        if (literal in self.moves and not count) or literal.endswith(":0"):
            return [literal]
        names = [
            name
            for label, taken in sources
            for onto in self._targets(target, destination)
            if (name := self._name(label, onto, taken or int(count or 0)))
        ]
        legal = [name for name in dict.fromkeys(names) if name in self.legal]
        if self.scene.is_numbered and not self.game.pack.has_copies:
            legal = legal[:1]  # They differ only in which empty pile they go to.
        return legal or names[:1] or [literal]

    def _name(self, source: str, target: str, count: int) -> str | None:
        """The move that takes so many cards, or any number for 0. One that takes the wrong run keeps its count."""
        counted = read_move(f"{source}>{target}:{count or 1}", self.moves)
        bare = read_move(f"{source}>{target}", self.moves)
        move = self.game.actions[self.moves.index(bare)] if bare in self.moves else None
        if count and move and move.kind == RUN_TO_PILE:
            fits = count == count_moved(self.scene, self.game.rules.RELATIONS, move)
            return bare if fits else f"{bare}:{count}"
        return counted if count < 2 or counted in self.moves or (move and move.kind in RUN_KINDS) else None

    def _moves_of(self, card: str, origin: str) -> list[str]:
        """The legal moves of a card whose destination is not given."""
        if not self.scene.is_numbered:
            return [move for move in self.legal if card.upper() in move.partition(">")[0].split("+")]
        targets = dict.fromkeys(move.partition(">")[2].partition(":")[0] for move in self.legal if ">" in move)
        names = [self._name(label, onto, count) for label, count in self._sources(card, origin) for onto in targets]
        return [move for move in self.legal if move in names]

    def _find(self, name: str, where: str | None) -> list[Location]:
        """Where the cards with this name lie, the least covered first. Words such as "in pile 3" choose among them."""
        scene = self.scene
        cards = [card for card, own in scene.seen.items() if own == name.upper() and self._label(card)]
        labels = [word if word.isdigit() else word[0] for word in re.findall(r"\b(?:[0-9]+|waste)\b", where or "")]
        chosen = [card for card in cards if self._label(card) in labels[:1]]
        return sorted(chosen or cards, key=lambda card: len(scene.cards_from(card)))

    def _label(self, card: Location) -> str | None:
        """What a move that names places calls this card's."""
        group = self.scene.groups.get(card.place)
        if group == "pile":
            return str(int(card.place) + 1)
        return group[0] if group in _LETTERED else None

    def _sources(self, source: str, origin: str) -> list[tuple[str, int]]:
        """What the game's notation could call the start of a move, with the cards that it takes if that follows."""
        scene = self.scene
        if scene.is_numbered and source.upper() in CODES:
            return [(self._label(card) or "", len(scene.cards_from(card))) for card in self._find(source, origin)]
        if scene.is_numbered:
            return [(source, 0)]
        is_waste = source in ("w", "waste")
        places = scene.places_in("waste") if is_waste else [self._pile(source)]
        cards = [card for place in places for card in reversed(scene.cards.get(place, ())) if card]
        return [(card, 0) for card in cards[: 1 if is_waste else None] or [source.upper()]]

    def _targets(self, target: str, destination: str) -> list[str]:
        """What it could call the place where a move goes."""
        scene = self.scene
        foundation = ["f"] if target.upper() in map(scene.top, scene.places_in("foundation")) else []
        if target == "waste" and not scene.places_in("waste"):
            return ["f", "x"]
        pile = self._pile(target)
        if not scene.is_numbered:
            return foundation or ([scene.top(pile) or "gap"] if pile in scene.places_in("pile") else [target])
        if target.upper() in CODES:
            tops = [card for card in self._find(target, destination) if card == scene.locate(card.place)]
            return [self._label(card) or "" for card in tops if scene.groups[card.place] != "waste"] + foundation
        gaps = [pile for pile in scene.places_in("pile") if not scene.cards[pile]]
        if RUN_TO_GAP in self.game.definition.moves:
            return ["gap" if pile in gaps else target]
        return [str(gap + 1) for gap in gaps] if target == "gap" else [target]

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
    text = re.sub(r"\b(10)([cdhs])\b", card, text)
    return re.sub(rf"\b{_CARD}(?:[ -]{_CARD})+\b(?=(?:{_WHERE})? ?(?:{_LINK}))", _lowest_of_run, text)


def _lowest_of_run(match: re.Match[str]) -> str:
    """A run that moves, as in "9c 8c 7c to tc", goes by its first card."""
    ranks = [RANKS.index(rank) for rank in match[0][::3].upper()]
    is_a_run = all(lower == upper + 1 for lower, upper in pairwise(ranks))
    return match[0][:2] if is_a_run else match[0]
