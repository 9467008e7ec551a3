"""Beam search up to the next unseen card, for any game and any value of afterstates.

The searches from all the starting positions go down together, a move at a time, so the value is asked in large batches.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from patience_agents.search.lines import (
    NODE,
    follow_lines,
    guess_cards,
    list_moves,
    make_moves,
    play_lines,
    read_records,
)
from patience_agents.search.postponing import postpone
from patience_agents.search.pruning import claims_of
from patience_gym.lowlevel import MAX_PLACES, Afterstates, GameConfig, describe, empty_observations

LONGEST_LINE = 200
LONGEST_STALL = 40  # moves that a search goes on without a higher score, once one of its lines has ended
AT_ONCE = 2048  # positions in all the beams together
WIDENINGS = (1, 8, 64)  # A search in which no line reaches an end is made again, so many times as wide.
SHORTLIST = 2  # With a promise, the value is asked about so many times the beam's width, for each number of gaps.
GUESSES = 4  # at the cards that a line turns up, for a value that needs to see them
NO_MASKS = np.empty((0, 0), np.int8)


class LineEnds(Afterstates):
    """The afterstates at the ends of some lines, which `SearchAgent` gives to its `value`.

    Attributes:
        observations, draws: As in `Afterstates`.
        rows: The row of observations that each line was searched from.
        actions, steps, rewards: A line's first move, its number of moves, and the score that it gains.
        scores, perfect_scores: The score at its end, and the score that wins.
        terminated, won: Whether the game is over with no card turned up, and whether it is won.
    """

    scores: np.ndarray
    perfect_scores: np.ndarray
    steps: np.ndarray  # the moves in the line
    terminated: np.ndarray  # whether the game is over, with no card turned up
    won: np.ndarray
    # Gives the compact observations that follow the lines, with GUESSES for one that draws; and the line of each.
    guess_positions: Callable[[], tuple[np.ndarray, np.ndarray]]


Value = Callable[[LineEnds], np.ndarray]


class Roots(NamedTuple):
    """Positions to search from. One may lie some moves on from the row of observations that it is searched for."""

    records: np.ndarray
    unseen: np.ndarray  # how many cards are unseen
    rows: np.ndarray
    scores: np.ndarray  # in that row
    actions: np.ndarray  # the first move from that row, if there are any steps
    steps: np.ndarray  # the moves from that row to this position

    def take(self, indices: np.ndarray) -> "Roots":
        return Roots(*(array.take(indices, axis=0) for array in self))


class Found(NamedTuple):
    """Lines of play, with an entry for each in every array."""

    nodes: np.ndarray
    values: np.ndarray
    lines: np.ndarray  # its moves, padded with -1 to LONGEST_LINE
    compact: np.ndarray  # the compact afterstate of its last move

    @classmethod
    def joined(cls, parts: list["Found"]) -> "Found":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, indices: np.ndarray) -> "Found":
        return Found(*(array.take(indices, axis=0) for array in self))

    def where(self, flags: np.ndarray) -> "Found":
        return self.take(np.flatnonzero(flags))

    @property
    def roots(self) -> np.ndarray:
        return self.nodes["root"]

    @property
    def has_ended(self) -> np.ndarray:
        """Whether each line turns up a card or ends the game."""
        return self.nodes["over"] | (self.nodes["draws"] > 0)

    @property
    def won(self) -> np.ndarray:
        return self.nodes["over"] & (self.nodes["score"] == self.nodes["perfect"])

    @property
    def merits(self) -> np.ndarray:
        """The values, but with a win above any other."""
        return np.where(self.won, np.inf, self.values)

    def best(self, most: int) -> "Found":
        """Up to so many lines for each root: in the order of the roots, and the best of each first."""
        nodes = self.nodes
        order = np.lexsort((nodes["first"], nodes["move"], nodes["steps"], -self.values, ~self.won, self.roots))
        return self.take(order[ranks_in_groups(self.roots[order]) < most])


class Beam:
    """The search for one game. `value` gives a number for each of a batch of `LineEnds`, and higher is better.

    Once a line has turned up a card, a search goes on for `stall` moves without a higher score, and for longer if its
    lines have only lost. If `promise` is set, the lines that go on are chosen by their values times what it gives, and
    do not compete with those that have ended. The best for each number of gaps then goes on too, so that some line can
    fill them all before a deal.

    If `on_move` is set, it is called with each batch of new nodes, their merits, and the indices of those that go on.
    """

    def __init__(
        self, config: GameConfig, value: Value, stall: int = LONGEST_STALL, promise: Value | None = None
    ) -> None:
        self.config = config
        self.rules = config.game.rules
        self.value = value
        self.stall = stall
        self.promise = promise
        self.on_move: Callable[[np.ndarray, np.ndarray, np.ndarray], None] | None = None
        self.description = describe(self.rules)

    def roots(self, compact: np.ndarray) -> Roots:
        """A root for each compact observation."""
        records = self.config.new_records(len(compact))
        unseen = np.empty(len(compact), np.int64)
        read_records(self.description, np.ascontiguousarray(compact), records, unseen)
        zeros = np.zeros_like(unseen)
        return Roots(records, unseen, np.arange(len(compact)), records["score"].astype(np.int64), zeros, zeros)

    def search(
        self, roots: Roots, width: int, masks: np.ndarray = NO_MASKS, most: int = 1, among: np.ndarray | None = None
    ) -> Found:
        """Find at least one line from each root and at most `most`, ordered as by `Found.best`.

        `masks` narrows the first moves of each root. With `among`, only the roots with those indices are searched.
        """
        waiting = np.arange(len(roots.records)) if among is None else among
        parts = []
        for widening in WIDENINGS:
            at_once = math.ceil(AT_ONCE / (width * widening))
            for chunk in np.array_split(waiting, max(math.ceil(len(waiting) / at_once), 1)):
                found = self._descend(roots, chunk, width * widening, masks, must_answer=widening == WIDENINGS[-1])
                parts.append(self._postpone(roots, found, masks).best(most))
            found = Found.joined(parts)
            waiting = np.setdiff1d(waiting, found.roots)
            if not len(waiting):
                break
        return found.best(most)

    def follow(self, roots: Roots, among: np.ndarray, moves: np.ndarray, is_final: bool = False) -> Found:
        """Follow each row of `moves` from the root with that index in `among`, leaving out any move that is not legal.

        If `is_final`, a line that turns up no card is valued as the end of its game.
        """
        found = self._blank(among)
        found.lines[:, : moves.shape[1]] = moves[:, :LONGEST_LINE]
        follow_lines(self.description, roots.records, found.nodes, found.lines, found.compact)
        if is_final:
            found.nodes["over"] = found.nodes["draws"] == 0
        return found._replace(values=self.value(self.ends_of(roots, found)))

    def play(self, records: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Play a line in each record, in place. Return the compact observations, and which games are over."""
        _, over = self.trace(records, lines)
        return self.config.reader.observe(records, "compact"), over

    def trace(self, records: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Like `play`, but the first result has a hash of each line's position after 0, 1, 2 and more moves."""
        hashes = np.zeros((len(lines), lines.shape[1] + 1), np.uint32)
        over = np.empty(len(lines), np.bool_)
        play_lines(self.description, records, np.ascontiguousarray(lines, np.int16), hashes, over)
        return hashes, over

    def ends_of(self, roots: Roots, found: Found, parents: Found | None = None) -> LineEnds:
        """The ends of these lines, in the form that a value takes. With `parents`, they extend those by one move."""
        nodes = found.nodes
        root = nodes["root"]
        scores = nodes["score"].astype(np.int64)
        actions = np.where(roots.steps[root], roots.actions[root], nodes["first"])
        gains = (scores - roots.scores[root]).astype(np.float32)
        ends = LineEnds(roots.rows[root], actions, found.compact, gains, nodes["draws"].astype(np.int64))
        ends.scores = scores
        ends.perfect_scores = nodes["perfect"].astype(np.int64)
        ends.steps = roots.steps[root] + nodes["steps"]
        ends.terminated = nodes["over"].copy()
        ends.won = ends.terminated & (scores == ends.perfect_scores)
        ends.guess_positions = partial(self._guess_positions, roots, found, parents)
        return ends

    def _guess_positions(self, roots: Roots, found: Found, parents: Found | None) -> tuple[np.ndarray, np.ndarray]:
        """Every line from one root meets the same guesses, so that luck does not decide between them."""
        if parents:
            found = _with_lines(found, parents)
        indices = np.repeat(np.arange(len(found.nodes)), np.where(found.nodes["draws"], GUESSES, 1))
        records = roots.records.take(found.roots[indices])
        guess_cards(self.description, records, ranks_in_groups(indices))
        compact, _ = self.play(records, found.lines[indices, : found.nodes["steps"].max(initial=0)])
        return compact, indices

    def _descend(self, roots: Roots, among: np.ndarray, width: int, masks: np.ndarray, must_answer: bool) -> Found:
        """One search from each of these roots. It returns the lines that have ended.

        With no `promise` those keep their places in the beam, and the search stops when every line in it has ended.
        """
        beam = self._blank(among)
        ended = self._blank(among[:0])
        first_moves = ended
        records = roots.records.take(among)
        masks = masks[among] if len(masks) else masks
        known = np.empty(0, np.uint64)  # the hashes of all the positions that have been in the beam
        peaks = np.zeros(len(roots.records), np.uint8)  # for each root, the highest score of a line that has gone on
        stalls = np.zeros(len(roots.records), np.int64)  # and the moves since then, counted once a line has ended

        for step in range(LONGEST_LINE):
            records, children = self._expand(records, beam.nodes, masks, known)
            if not len(records):
                break
            promise = None
            shortlist = np.arange(len(records))
            if self.promise:
                promise = self.promise(self.ends_of(roots, children, beam))
                hopes = promise * beam.values[children.nodes["parent"]]
                shortlist = _shortlist(children, hopes, SHORTLIST * width)
                children = children.take(shortlist)
                promise = promise[shortlist]
            children = children._replace(values=self.value(self.ends_of(roots, children, beam)))
            go_on, stop, still_kept = _select(children, ended, width, promise)

            # A root's search is given up when it has gone too long without a higher score.
            nodes = children.nodes
            root = children.roots
            rising = go_on[nodes["score"][go_on] > peaks[root[go_on]]]
            np.maximum.at(peaks, root[rising], nodes["score"][rising])
            stalls[ended.roots[still_kept]] += 1
            stalls[root[rising]] = 0
            longest_stalls = np.full(len(stalls), min(3 * self.stall, LONGEST_STALL))
            longest_stalls[ended.roots[ended.nodes["draws"] > 0]] = self.stall
            is_given_up = stalls >= longest_stalls
            go_on = go_on[~is_given_up[root[go_on]]]
            if self.on_move:
                self.on_move(nodes, children.merits, go_on)

            if len(stop):
                ended = Found.joined([ended.take(still_kept), _with_lines(children.take(stop), beam)])
            beam = _with_lines(children.take(go_on), beam)
            records = records.take(shortlist[go_on])
            masks = NO_MASKS
            known = np.concatenate([known, nodes["hash"][go_on], nodes["hash"][stop]])
            if step == 0:
                first_moves = beam
            if not len(go_on):
                break

        if must_answer:  # A game may have no way on but to go round in circles.
            return Found.joined([ended, first_moves.where(~np.isin(first_moves.roots, ended.roots))])
        return ended

    def _expand(
        self, before: np.ndarray, parents: np.ndarray, masks: np.ndarray, known: np.ndarray
    ) -> tuple[np.ndarray, Found]:
        """The records and the children that are one move on from these positions, and are not `known`.

        The children have no values or lines yet. Only those that are chosen need lines, which `_with_lines` adds.
        """
        claims = claims_of(self.rules)
        listed = np.empty((len(before) * len(self.config.game.moves), 2), np.int32)
        listed = listed[: list_moves(self.description, claims, before, masks, listed)]
        visited = np.zeros(2 * (len(known) + len(listed)), np.uint64)
        records = np.empty(len(listed), before.dtype)
        nodes = np.empty(len(listed), NODE)
        compact = empty_observations(self.rules, "compact", len(listed))
        takes = self.rules.RELATIONS.takes
        count = make_moves(
            self.description, claims, takes, before, parents, listed, known, visited, records, nodes, compact
        )
        blank = np.empty(count)
        return records[:count], Found(nodes[:count], blank, blank, compact[:count])

    def _postpone(self, roots: Roots, found: Found, masks: np.ndarray) -> Found:
        """Take out of each line the moves that can wait. Of lines that then come to the same, keep the best."""
        if not found.nodes["draws"].any():
            return found
        found = found.take(np.argsort(-found.merits, kind="stable"))  # The other roots can affect the old order.
        takes = self.rules.RELATIONS.takes
        postpone(self.description, claims_of(self.rules), takes, roots.records, masks, found.nodes, found.lines)
        _, distinct = np.unique(found.nodes["hash"], return_index=True)
        distinct.sort()
        shorter = self.follow(roots, found.roots[distinct], found.lines[distinct])
        if self.promise:  # Many moves may have been put off, and a value does not see all that they would gain.
            np.maximum(shorter.values, found.values[distinct], out=shorter.values)
        return shorter

    def _blank(self, among: np.ndarray) -> Found:
        """A line of no moves from each of these roots."""
        nodes = np.zeros(len(among), NODE)
        nodes["root"] = among
        lines = np.full((len(among), LONGEST_LINE), -1, np.int16)
        return Found(nodes, np.ones(len(among)), lines, empty_observations(self.rules, "compact", len(among)))


def _with_lines(children: Found, beam: Found) -> Found:
    """Give each child its parent's line, with its own move added."""
    lines = beam.lines[children.nodes["parent"]]
    lines[np.arange(len(lines)), children.nodes["steps"] - 1] = children.nodes["move"]
    return children._replace(lines=lines)


def _shortlist(children: Found, hopes: np.ndarray, most: int) -> np.ndarray:
    """The indices of the children that are worth valuing: the most hopeful of each kind, by root, gaps and ending."""
    nodes = children.nodes
    kinds = (children.roots * MAX_PLACES + nodes["gaps"]) * 2 + children.has_ended
    order = np.lexsort((-hopes, kinds))
    is_listed = nodes["over"].copy()
    is_listed[order[ranks_in_groups(kinds[order]) < most]] = True
    return np.flatnonzero(is_listed)


def _select(
    children: Found, ended: Found, width: int, promise: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill each root's beam from the children and from the lines that have already ended.

    Return the indices of the children that go on, of the children that are kept as ends, and of the old ends that stay.
    """
    old = len(ended.nodes)
    roots = np.append(ended.roots, children.roots)
    merits = np.append(ended.merits, children.merits)
    is_end = np.append(np.ones(old, np.bool_), children.has_ended)
    if promise is not None:
        merits[old:] *= np.where(is_end[old:], 1, promise)
    order = np.lexsort((-merits, roots))
    is_end = is_end[order]
    ranks = ranks_in_groups(roots[order])
    best_of_root = order[np.arange(len(order)) - ranks]
    has_a_win = merits[best_of_root] == np.inf
    if promise is not None:  # The lines that go on compete only with each other, and each number of gaps keeps one.
        lines = order[~is_end]
        own_ranks = ranks_in_groups(roots[lines])
        kinds = roots[lines] * MAX_PLACES + children.nodes["gaps"][lines - old]
        _, best_with_gaps = np.unique(kinds, return_index=True)
        own_ranks[best_with_gaps] = 0
        ranks[~is_end] = own_ranks
    go_on = order[~is_end & (ranks < width) & ~has_a_win]
    ends = order[is_end]
    ends = ends[ranks_in_groups(roots[ends]) < width]
    return go_on - old, ends[ends >= old] - old, ends[ends < old]


def ranks_in_groups(groups: np.ndarray) -> np.ndarray:
    """For each entry of a sorted array, the number of earlier entries that are equal to it."""
    indices = np.arange(len(groups))
    is_first = np.ones(len(groups), np.bool_)
    is_first[1:] = groups[1:] != groups[:-1]
    return indices - np.maximum.accumulate(np.where(is_first, indices, 0))
