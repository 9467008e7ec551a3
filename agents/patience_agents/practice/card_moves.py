"""What a move that names cards does, and why one is refused. Neither tells where an unseen card is."""

from itertools import pairwise
from typing import Any, NamedTuple

from patience_gym import Game, Position
from patience_gym.lowlevel import (
    CODES,
    NAMES,
    GameConfig,
    at_position,
    docstring_of,
    find_movable,
    foundation_for,
    refusal_of,
)
from patience_gym.rules import DRAW, PAIR, REMOVE, RESIGN, TO_CELL, TO_FOUNDATION, TO_GAP, TO_PILE, CardMove

_WHERE_TO = {TO_GAP: "an empty pile", TO_CELL: "a cell", TO_FOUNDATION: "the foundation"}
_RELATIONS = {TO_PILE: "can_stack", TO_GAP: "can_fill_gap", PAIR: "can_pair", REMOVE: "can_go_alone"}


class Found(NamedTuple):
    group: str  # of its place, or "stock", "unseen" or "out"
    place: int = -1
    height: int = 0
    cards: tuple[str, ...] = ()  # it, and those on it


def find(game: Game, position: Position, card: int) -> Found:
    name, extras = NAMES[card], game.rules.EXTRA_PLACES
    for place, (group, pile) in enumerate(
        zip(("pile",) * game.rules.RELATIONS.piles + extras, position.piles, strict=True)
    ):
        if name in pile[position.down[place] if position.down else 0 :]:
            return Found(group, place, pile.index(name), pile[pile.index(name) :])
    return Found("stock" if name in position.stock[: position.seen] else "unseen" if name in position.cards else "out")


def what_is_left(position: Position, pile: int, height: int) -> str:
    if height == 0:
        return "leaves a gap"
    is_face_down = position.down and height <= position.down[pile]
    return "turns up a card" if is_face_down else f"uncovers {position.piles[pile][height - 1]}"


def describe_card_move(game: Game, position: Position, move: CardMove) -> str:
    names = [NAMES[card] for card in move.cards]
    if not names:
        turning = "turns the stock's cards onto the waste" if position.stock else "turns the waste over"
        return f"That {turning if move.kind == DRAW else 'gives up'}."
    if move.kind in (PAIR, REMOVE):
        return f"That removes {' and '.join(names)}."
    found = find(game, position, move.cards[0])
    cards = " ".join(found.cards) if found.group == "pile" else names[0]
    deed = f"puts {cards} on {names[1]}" if move.kind == TO_PILE else f"moves {cards} to {_WHERE_TO[move.kind]}"
    if found.group != "pile":
        return f"That {deed}, from {'a' if found.group == 'cell' else 'the'} {found.group}."
    is_overlapping = game.rules.HAS_COVERS and not found.height
    return (
        f"That {deed}." if is_overlapping else f"That {deed}, and {what_is_left(position, found.place, found.height)}."
    )


def explain_card_move(config: GameConfig, position: Position, move: CardMove) -> str:
    """The move need not be among the game's actions, but its kind is."""
    game = config.game
    with at_position(game.definition, game.rules.RELATIONS, config.rule_options, position) as (rules, table):
        if move.kind == RESIGN:
            return "You cannot resign while a move plays to a foundation, takes from the stock or shows a card."
        if move.kind == DRAW:
            if rules.shortcuts:
                return "With shortcuts there is no need to deal: play any card that dealing would reach."
            return (
                "That was the last pass." if table.has_cards(rules.the_waste) else "The stock and the waste are empty."
            )
        reason = refusal_of(rules, _RELATIONS[move.kind], *move.cards) if move.kind in _RELATIONS else None
        for card in move.cards[: 1 + (move.kind == PAIR)]:
            reason = reason or _why_it_stays(game, position, rules, table, move, card)
        reason = reason or _why_not_there(game, position, rules, table, move)
    return f"{move.name} is not allowed. {reason or 'The rules say why.'}"


def _why_it_stays(game: Game, position: Position, rules: Any, table: Any, move: CardMove, card: int) -> str | None:
    found, name, builds = find(game, position, card), NAMES[card], move.kind in (TO_PILE, TO_GAP)
    if found.group in ("unseen", "out"):
        return f"{name} {'has not been seen' if found.group == 'unseen' else 'is out of play'}."
    if found.group == "pile" and not table.is_free(found.place):
        return f"{name} is covered."
    if found.group == "pile" and builds:
        reasons = (refusal_of(rules, "can_carry", CODES[upper], CODES[lower]) for lower, upper in pairwise(found.cards))
        if any(reasons):
            return f"The cards on {name} do not move with it. {docstring_of(rules, 'can_carry')}"
        has_room = move.kind == TO_PILE or any(map(table.is_empty, range(rules.piles)))
        if has_room and len(found.cards) > (longest := rules.longest_run(table, move.kind == TO_GAP)):
            limit = docstring_of(rules, "longest_run")
            return f"That is {len(found.cards)} cards, and {longest} can move. {limit}".strip()
        return None
    if move.kind == TO_CELL and found.group != "pile":
        return "Only the top card of a pile goes to a cell."
    if found.group in ("stock", "waste"):
        if find_movable(rules, table, game.rules.RELATIONS).singles >> card & 1:
            return None
        if DRAW in rules.moves and rules.shortcuts:
            return f"Dealing would not bring {name} to the top of the waste."
        return f"{name} is not on top of the waste."
    if found.cards[1:]:
        return f"{name} lies under {found.cards[1]}."
    if found.group == "foundation":
        return refusal_of(rules, "can_take_back", card) if builds else f"{name} is on the foundation."
    return None


def _why_not_there(game: Game, position: Position, rules: Any, table: Any, move: CardMove) -> str | None:
    card, found, relations = move.cards[0], find(game, position, move.cards[0]), game.rules.RELATIONS
    if move.kind in (PAIR, REMOVE):
        return next(filter(None, (refusal_of(rules, "can_remove", table, one) for one in move.cards)), None)
    if move.kind == TO_PILE:
        onto = find(game, position, move.cards[1])
        if onto.group != "pile" or onto.cards[1:] or not table.is_free(onto.place):
            return f"{NAMES[move.cards[1]]} is not the free top card of a pile."
        if onto.place == found.place:
            return "Those two are in the same pile."
        target = onto.place
    elif move.kind == TO_FOUNDATION:
        target = int(foundation_for(table._record, relations, card))
        asked = ("can_follow", card, table.top(target)) if table.has_cards(target) else ("can_start_foundation", card)
        if reason := refusal_of(rules, *asked):
            return reason
    else:
        places = range(rules.piles) if move.kind == TO_GAP else range(rules.the_cell, rules.the_cell + rules.cells)
        if not (empty := [place for place in places if table.is_empty(place)]):
            return f"No {'pile' if move.kind == TO_GAP else 'cell'} is empty."
        if move.kind == TO_GAP and found.group == "pile" and found.height == 0:
            return "To move a whole pile to an empty one would change nothing."
        target = empty[0]
    return refusal_of(rules, "can_move", table, card, target)
