"""The rows of the embeddings that a position picks, in a game whose cards may have copies.

Such a game has too many cards for each to pick rows, and a card has no one relative. So a run picks them instead: some
cards that move together. Its rows speak of the nearest card that it could go on, wherever that is.

Stored weights depend on this layout and on the meaning of each row. A change to either needs a new VERSION.
"""

from typing import Any, NamedTuple

import numpy as np

from patience_agents.features.card_relations import FAR, FOUNDATION_GROUP, PILE_GROUP, Relations, as_matrix, as_sets
from patience_agents.features.row_sums import COUNTS, ROOM, SHARED
from patience_gym import Game
from patience_gym.lowlevel import MAX_CODES, MAX_PLACES, NONE, OUT_OF_PLAY, PACK, bits, inlined, rank, signed

VERSION = 3

# A run's level says how deeply it is buried. A run over it adds 1 if it fits what it lies on, and 2 if it does not.
LEVELS = 8
FEW = 8  # a small count picks one of so many rows

# The first row of each block. All runs share these.
GAIN = 0  # the score that the move gained
GAPS = GAIN + COUNTS  # by the deals left, by the cards that the move turns up: none, one or more
STOCK = GAPS + FEW * FEW * 3
FACE_DOWN = STOCK + MAX_CODES
CLEARED = FACE_DOWN + MAX_CODES  # the cards that are out of play or on a foundation
IN_PILES = CLEARED + MAX_CODES  # the cards there, by whether there is a stock, since a deal may need a card on each
RESIGNED = IN_PILES + 2 * MAX_CODES
# Each run has its own of these.
SHAPE = RESIGNED + 2  # the rank of its lowest card, by its length, which is 0 outside the piles
BASE = SHAPE + 13 * COUNTS  # what it lies on, by its level
DEPTH = BASE + 34 * 4  # the runs over it that do not fit, by those that do, by what is left to move under it
SEAT = DEPTH + FEW * FEW * 4 * 2  # its level, by that of the nearest free card that it fits, by whether it fits now
KIN = SEAT + LEVELS * (LEVELS + 1) * 2  # the same for a card that it would join in a run, by whether one is under it
SUPPLY = KIN + LEVELS * (LEVELS + 1) * 4  # its rank, by the free cards of the rank above less the runs that need one
DISTANCE = SUPPLY + 13 * 9 * 2  # from a foundation, by its level
# The top run has these too.
PILE = DISTANCE + COUNTS * LEVELS  # the runs in it that do not fit, by those that do, by its face-down cards
TOP = PILE + FEW * FEW * FEW  # its top rank, by the other piles that show that rank, by whether it could empty the pile
STUCK = TOP + 13 * 3 * 2  # its runs that need a gap, by its face-down cards, by the runs in it that fit
# A pile whose top card is about to be turned up has this alone, and each suit has the last two.
TURNING = STUCK + FEW * FEW * 4
SHOWING = TURNING + FEW  # the ranks of a suit that are face up, by those near the top
GATHERED = SHOWING + COUNTS * COUNTS  # its longest run, by its ranks that are not deep
ROWS = GATHERED + COUNTS * COUNTS

_SUIT_LISTS = PACK - 4  # the first of them; the lists before them are the runs'
_CLUBS = sum(1 << 4 * index for index in range(13))
_BY_LEVEL = (MAX_PLACES + 1) * LEVELS
_RUN = np.dtype(
    [("faces", np.int64)]
    + [(name, np.uint8) for name in ("top", "lowest", "below", "length", "level", "fits", "unfit_over", "fit_over")],
    align=True,
)


class RunRelations(NamedTuple):
    """These go by face."""

    cards: Relations
    faces: np.ndarray  # of each code
    joins: np.ndarray  # for each card, those that it moves with if it lies on them
    codes: int
    piles: int
    has_foundations: bool


def relations_of(game: Game, cards: Relations) -> RunRelations:
    rules = game.rules
    joins = as_sets(as_matrix(cards.carries).T)
    return RunRelations(
        cards, rules.FACES, joins, rules.CODE_COUNT, rules.RELATIONS.piles, rules.TABLEAU < rules.PLACES
    )


@inlined
def list_rows(
    relations: RunRelations, is_detailed: bool, observation: np.ndarray, gain: float, draws: int, rows: np.ndarray
) -> int:
    """As `card_rows.list_rows`, with a list for each run.

    If there are too many runs, the deepest ones of the places that have most get no list.
    """
    groups = relations.cards.groups
    places = len(groups)
    counts = observation[places + relations.codes :]
    down = counts[2:]
    runs = bits.scratch(MAX_CODES, _RUN)
    ends = bits.scratch(MAX_PLACES, np.int64)
    built = _find_runs(relations, observation, runs, ends)

    # For each pile and level, the top cards of the runs that are no deeper in the other piles; and those that are free.
    tops = bits.scratch(_BY_LEVEL, np.int64)
    seats = bits.scratch(_BY_LEVEL, np.int64)
    supply = bits.scratch(16, np.int8)
    _survey(relations.piles, runs, ends, tops, seats, supply)
    showing = 0  # four bits for each rank
    for pile in range(relations.piles):
        showing += 1 << 4 * rank(observation[pile])

    most_runs = _most_runs(ends[:places], down)
    lists = gaps = face_down = in_piles = first = 0
    for place in range(places):
        hidden = min(signed(down[place]), FEW - 1)
        face_down += down[place]
        end = ends[place]
        is_pile = groups[place] == PILE_GROUP
        if first == end:
            gaps += is_pile and hidden == 0
            if hidden:
                rows[lists * ROOM] = 1
                rows[lists * ROOM + 1] = TURNING + hidden
                lists += 1
            continue

        # Go up the place from its lowest run. Only the runs before `last` get a list.
        bottom = runs[end - 1]
        others = min(place, relations.piles) * LEVELS  # where `tops` and `seats` speak of the other piles
        beneath = stuck = 0
        last = min(end, first + most_runs)
        for index in range(end - 1, first - 1, -1):
            run = runs[index]
            stuck += (run.fits == 0) & (seats[others] & relations.cards.fits[run.lowest] == 0)
            if index < last:
                own = rows[lists * ROOM + 1 :]
                count = _list_own_rows(relations, run, bottom, hidden, beneath, tops[others:], seats[others:], own)
                balance = min(max(supply[rank(run.lowest)], -4), 4)
                own[count] = SUPPLY + (rank(run.lowest) * 9 + balance + 4) * 2 + run.fits
                count += 1
                if not is_pile:
                    own[0] -= run.length  # so that its SHAPE has the length 0
                if relations.has_foundations:
                    own[count] = DISTANCE + _distance(relations, observation, run.top) * LEVELS + run.level
                    count += 1
                if index == first and is_pile:
                    rivals = min((showing >> 4 * rank(run.top) & 15) - 1, 2)
                    own[count] = PILE + (_few(bottom.unfit_over) * FEW + _few(bottom.fit_over)) * FEW + hidden
                    own[count + 1] = TOP + (rank(run.top) * 3 + rivals) * 2 + (hidden + bottom.unfit_over == 0)
                    own[count + 2] = STUCK + (_few(stuck) * FEW + hidden) * 4 + min(bottom.fit_over, 3)
                    count += 3
                rows[lists * ROOM] = count
                lists += 1
            beneath |= run.faces
            in_piles += run.length * is_pile
        first = end

    for code in range(relations.codes):
        built += observation[np.uint64(places + code)] == OUT_OF_PLAY
    deals = _few((counts[0] + relations.piles - 1) // relations.piles)
    shared = rows[SHARED * ROOM :]
    shared[0] = 7  # the list's length
    shared[1] = GAIN + min(max(int(gain) + 1, 0), COUNTS - 1)
    shared[2] = GAPS + (_few(gaps) * FEW + deals) * 3 + min(draws, 2)
    shared[3] = STOCK + counts[0]
    shared[4] = FACE_DOWN + face_down
    shared[5] = CLEARED + built
    shared[6] = RESIGNED + down[places + 1]
    shared[7] = IN_PILES + 2 * (in_piles + face_down) + (counts[0] > 0)
    piled_runs = runs[: ends[relations.piles - 1]]
    return (1 << lists) - 1 | _list_suits(piled_runs, rows)


@inlined
def _find_runs(relations: RunRelations, observation: np.ndarray, runs: np.ndarray, ends: np.ndarray) -> int:
    """List each place's runs from the top down, and where they end. Returns the cards on the foundations."""
    groups = relations.cards.groups
    fits = relations.cards.fits
    faces = relations.faces
    under = observation[len(groups) :]
    count = built = 0
    for place in range(len(groups)):
        card = np.uint64(observation[place])
        is_pile = groups[place] == PILE_GROUP
        unfit = fit = 0
        while card != NONE:
            run = runs[np.uint64(count)]
            run.top = face = faces[card]
            members = length = 0
            while True:
                members |= 1 << face
                length += 1
                card = np.uint64(under[card])
                below = faces[card]
                if not (is_pile and relations.joins[face] >> below & 1):
                    break
                face = below
            run.faces = members
            run.lowest = face
            run.below = below
            run.length = min(length, COUNTS - 1)
            run.level = min(2 * unfit + fit, LEVELS - 1)
            run.fits = is_fit = (fits[face] >> below & 1) & is_pile
            run.unfit_over = unfit
            run.fit_over = fit
            fit += is_fit
            unfit += 1 - is_fit
            built += groups[place] == FOUNDATION_GROUP
            count += groups[place] != FOUNDATION_GROUP
        ends[place] = count
    return built


@inlined
def _most_runs(ends: np.ndarray, down: np.ndarray) -> int:
    """How many runs of each place can have a list. A pile with only face-down cards needs one too."""
    most = _SUIT_LISTS
    while True:
        needed = first = 0
        for place, end in enumerate(ends):
            needed += max(min(end - first, most), signed(down[place] > 0))
            first = end
        if needed <= _SUIT_LISTS:
            return most
        most -= 1


@inlined
def _survey(piles: int, runs: np.ndarray, ends: np.ndarray, tops: np.ndarray, seats: np.ndarray, supply: Any) -> None:
    """Fill in `tops` and `seats` for each pile, and once more for a run that is in no pile; and `supply` by rank."""
    for index in range(16):
        supply[index] = 0
    for index in range((piles + 1) * LEVELS):
        tops[index] = seats[index] = 0
    first = 0
    for pile in range(piles):
        is_free = 1
        for run in runs[first : ends[pile]]:
            tops[np.uint64(pile * LEVELS + run.level)] |= 1 << run.top
            seats[np.uint64(pile * LEVELS + run.level)] |= is_free << run.top
            supply[rank(run.top) - 1 & 15] += is_free
            is_free = 1 - run.fits
            supply[rank(run.lowest)] -= is_free
        for level in range(np.uint64(pile * LEVELS + 1), np.uint64((pile + 1) * LEVELS)):
            tops[level] |= tops[level - np.uint64(1)]
            seats[level] |= seats[level - np.uint64(1)]
        first = ends[pile]
    _leave_own_pile_out(piles, tops)
    _leave_own_pile_out(piles, seats)


@inlined
def _leave_own_pile_out(piles: int, sets: np.ndarray) -> None:
    """Replace each pile's set, at each level, by the union of the other piles' sets."""
    once = bits.scratch(LEVELS, np.int64)
    twice = bits.scratch(LEVELS, np.int64)
    for level in range(LEVELS):
        once[level] = twice[level] = 0
    for pile in range(piles):
        for level in range(LEVELS):
            own = sets[np.uint64(pile * LEVELS + level)]
            twice[level] |= once[level] & own
            once[level] |= own
    for pile in range(piles + 1):
        for level in range(LEVELS):
            index = np.uint64(pile * LEVELS + level)
            sets[index] = twice[level] | once[level] & ~sets[index]


@inlined
def _list_own_rows(
    relations: RunRelations,
    run: Any,
    bottom: Any,
    hidden: int,
    beneath: int,
    tops: np.ndarray,
    seats: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Write the rows that every run has. `bottom` is the lowest run of its place. Returns how many."""
    parents = relations.cards.fits[run.lowest]
    kin = relations.joins[run.lowest]
    seat_level = kin_level = 0
    for level in range(LEVELS):
        seat_level += seats[level] & parents == 0
        kin_level += tops[level] & kin == 0
    base = hidden if run.below == NONE else FEW + 13 + rank(run.below) - rank(run.lowest)
    unfit_under = min(signed(bottom.unfit_over) - run.unfit_over, 3)
    rows[0] = SHAPE + rank(run.lowest) * COUNTS + run.length
    rows[1] = BASE + base * 4 + min(run.level, 3)
    rows[2] = DEPTH + ((_few(run.unfit_over) * FEW + _few(run.fit_over)) * 4 + unfit_under) * 2 + (hidden > 0)
    rows[3] = SEAT + (run.level * (LEVELS + 1) + seat_level) * 2 + run.fits
    rows[4] = KIN + ((run.level * (LEVELS + 1) + kin_level) * 2 + run.fits) * 2 + (beneath & kin != 0)
    return 5


@inlined
def _distance(relations: RunRelations, observation: np.ndarray, face: int) -> int:
    """How many moves a card is from the nearest foundation."""
    distance = FAR
    for place in range(relations.piles, len(relations.cards.groups)):
        if relations.cards.groups[place] == FOUNDATION_GROUP:
            distance = min(distance, signed(relations.cards.distances[relations.faces[observation[place]], face]))
    return distance


@inlined
def _list_suits(runs: np.ndarray, rows: np.ndarray) -> int:
    """Write a list for each suit that shows. Returns the set of those lists."""
    near = not_deep = face_up = 0
    longest = bits.scratch(4, np.uint8)
    for suit in range(4):
        longest[suit] = 0
    for run in runs:
        near |= run.faces * (run.level <= 2)
        not_deep |= run.faces * (run.level < LEVELS - 1)
        face_up |= run.faces
        longest[run.top & 3] = max(longest[run.top & 3], run.length)
    lists = 0
    for suit in range(4):
        cards = _CLUBS << suit
        own = rows[(_SUIT_LISTS + suit) * ROOM :]
        own[0] = 2
        own[1] = SHOWING + bits.count(face_up & cards) * COUNTS + bits.count(near & cards)
        own[2] = GATHERED + longest[suit] * COUNTS + bits.count(not_deep & cards)
        lists |= (face_up & cards != 0) << _SUIT_LISTS + suit
    return lists


@inlined
def _few(count: int) -> int:
    return min(signed(count), FEW - 1)
