"""Beam search up to the next unseen card, for any game and any value of afterstates.

All the positions that are asked about go down together, a move at a time, so the value is asked for in large batches.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from patience_agents.search import lines
from patience_agents.search.lines import NODE
from patience_agents.search.postponing import postpone
from patience_agents.search.pruning import claims_of
from patience_gym import Game
from patience_gym.lowlevel import Afterstates, describe, width_and_type

LONGEST_LINE, LONGEST_STALL = 200, 40  # in moves; and in moves since the highest score, once some line has ended
AT_ONCE = 2048  # positions in all the beams
WIDER, TRIES = 8, 3  # where a beam runs dry with no line at its end


class LineEnds(Afterstates):
    """Afterstates at the ends of lines: `actions` has each line's first move, and `rewards` the score that it gains."""

    scores: np.ndarray
    perfect_scores: np.ndarray
    steps: np.ndarray  # the moves in the line
    terminated: np.ndarray  # whether the game is over, with no card turned up
    won: np.ndarray


Value = Callable[[LineEnds], np.ndarray]


class Roots(NamedTuple):
    """Positions to search from, and how each was reached from the row that was asked about."""

    records: np.ndarray
    rows: np.ndarray
    scores: np.ndarray  # of that row
    actions: np.ndarray  # the first move from it, or -1
    steps: np.ndarray

    def take(self, which: np.ndarray) -> "Roots":
        return Roots(*(array.take(which, axis=0) for array in self))


class Found(NamedTuple):
    """Lines that turn up a card or end the game: in the order of their roots, and the best of each first."""

    nodes: np.ndarray
    values: np.ndarray
    lines: np.ndarray  # their moves, and then -1
    passed: np.ndarray  # the afterstate of each of those moves

    @classmethod
    def joined(cls, parts: list["Found"]) -> "Found":
        longest = max(part.lines.shape[1] for part in parts)
        return cls(*map(np.concatenate, zip(*(_padded(part, longest) for part in parts), strict=True)))

    def take(self, which: np.ndarray) -> "Found":
        return Found(*(array.take(which, axis=0) for array in self))

    @property
    def places(self) -> np.ndarray:
        """Of each line among those of its root."""
        return _places(self.nodes["root"])

    @property
    def last(self) -> np.ndarray:
        """Each line's afterstate."""
        return self.passed[np.arange(len(self.nodes)), self.nodes["steps"] - 1]

    @property
    def won(self) -> np.ndarray:
        return self.nodes["over"] & (self.nodes["score"] == self.nodes["perfect"])

    @property
    def winning_roots(self) -> np.ndarray:
        return self.nodes["root"][self.won]

    def best(self, most: int) -> "Found":
        """In order, with up to so many for each root. A win beats any value."""
        order = np.lexsort(
            (self.lines[:, 0], self.nodes["move"], self.nodes["steps"], -self.values, ~self.won, self.nodes["root"])
        )
        return self.take(order[_places(self.nodes["root"][order]) < most])


class Beam:
    """`on_move` is given each batch of nodes just after it is valued, their merits, and which of them go on."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any], value: Value) -> None:
        self.game, self.rule_options, self.value = game, rule_options, value
        self.on_move: Callable[[np.ndarray, np.ndarray, np.ndarray], None] | None = None
        self.width_of_compact = width_and_type(game.rules, "compact")[0]

    def roots(self, compact: np.ndarray) -> Roots:
        records, none = self.game.new_records(len(compact), self.rule_options), np.zeros(len(compact), np.int64)
        lines.read_records(describe(self.game.rules), np.ascontiguousarray(compact), records)
        return Roots(records, np.arange(len(compact)), records["score"].astype(np.int64), none - 1, none)

    def play(self, records: np.ndarray, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Play a line on each table, in place. Return their compact observations, and which games are over."""
        compact, over = np.empty((len(records), self.width_of_compact), np.uint8), np.empty(len(records), np.bool_)
        lines.play_lines(describe(self.game.rules), records, np.ascontiguousarray(moves, np.int16), compact, over)
        return compact, over

    def follow(self, roots: Roots, moves: np.ndarray, is_final: bool = False) -> Found:
        """A given line from each root, without the moves that are not legal. The first must be.

        If it `is_final`, one that turns up no card is valued as the end of its game.
        """
        moves = np.array(moves, np.int16, order="C")
        nodes = np.zeros(len(moves), NODE)
        passed = np.zeros((*moves.shape, self.width_of_compact), np.uint8)
        lines.follow_lines(describe(self.game.rules), roots.records, nodes, moves, passed)
        if is_final:
            nodes["over"] = nodes["draws"] == 0
        found = Found(nodes, np.zeros(len(nodes)), moves, passed)
        return found._replace(values=self.value(self.ends_of(roots, nodes, found.last)))

    def search(self, roots: Roots, width: int, masks: np.ndarray | None = None, most: int = 1) -> Found:
        """Up to `most` lines for each root, and at least one. `masks` narrows their first moves."""
        parts, waiting = [], np.arange(len(roots.records))
        for attempt in range(TRIES):
            for chunk in np.array_split(waiting, max(min(-(-len(waiting) * width // AT_ONCE), len(waiting)), 1)):
                own_masks = np.empty((0, 0), np.int8) if masks is None else masks[chunk]
                parts.append(self._search(roots.take(chunk), width, own_masks, most, attempt == TRIES - 1))
                parts[-1].nodes["root"] = chunk[parts[-1].nodes["root"]]
            waiting = np.setdiff1d(waiting, np.concatenate([part.nodes["root"] for part in parts]))
            width *= WIDER
            if not len(waiting):
                break
        found = Found.joined(parts)
        return found.take(np.argsort(found.nodes["root"], kind="stable"))

    def ends_of(self, roots: Roots, nodes: np.ndarray, compact: np.ndarray) -> LineEnds:
        root, scores = nodes["root"], nodes["score"].astype(np.int64)
        gains = (scores - roots.scores[root]).astype(np.float32)
        ends = LineEnds(
            roots.rows[root], nodes["first"].astype(np.int64), compact, gains, nodes["draws"].astype(np.int64)
        )
        ends.scores, ends.perfect_scores = scores, nodes["perfect"].astype(np.int64)
        ends.steps, ends.terminated = roots.steps[root] + nodes["steps"], nodes["over"].copy()
        ends.won = ends.terminated & (scores == ends.perfect_scores)
        return ends

    def _search(self, roots: Roots, width: int, masks: np.ndarray, most: int, must_answer: bool) -> Found:
        """Lines that have ended take up places in the beam, so it stops once they are all that is worth having."""
        description, claims, takes = (
            describe(self.game.rules),
            claims_of(self.game.rules),
            self.game.rules.RELATIONS.takes,
        )
        records, picks, beam = roots.records, np.arange(len(roots.records)), np.zeros(len(roots.records), NODE)
        beam["root"], beam["first"] = picks, roots.actions
        history, beam_ids, ended, kept = _History(), picks * 0 - 1, np.empty(0, np.int64), _HashSet()
        first_masks, listed = masks, np.empty((len(beam) * width * len(self.game.moves), 2), np.int32)
        peaks, stalls = np.zeros((2, len(beam)), np.int64)
        for _ in range(LONGEST_LINE):
            count, before = lines.list_moves(description, claims, records, picks, masks, listed), records
            records, nodes, masks = np.empty(count, records.dtype), np.empty(count, NODE), masks[:0]
            compact, met = (
                np.empty((count, self.width_of_compact), np.uint8),
                np.zeros(4 << count.bit_length() - 1, np.uint64),
            )
            count = lines.make_moves(
                description,
                claims,
                takes,
                before,
                picks,
                beam,
                listed[:count],
                kept.slots,
                met,
                records,
                nodes,
                compact,
            )
            if not count:
                break
            nodes, ends = nodes[:count], self.ends_of(roots, nodes[:count], compact[:count])
            values, has_ended = self.value(ends), ends.terminated | (ends.draws > 0)
            merits = np.where(ends.won, np.inf, values)
            go_on, stop, ended = _select(nodes["root"], merits, has_ended, history, ended, width)
            rising = go_on[ends.scores[go_on] > peaks[nodes["root"][go_on]]]
            np.maximum.at(peaks, nodes["root"][rising], ends.scores[rising])
            stalls[history.nodes["root"][ended]] += 1
            stalls[nodes["root"][rising]] = 0
            go_on = go_on[stalls[nodes["root"][go_on]] < LONGEST_STALL]
            if self.on_move:
                self.on_move(nodes, merits, go_on)
            chosen = np.concatenate([go_on, stop])
            nodes["parent"] = beam_ids[nodes["parent"]]
            ids = history.add(nodes.take(chosen), values[chosen], merits[chosen], compact.take(chosen, axis=0))
            kept.add(nodes["hash"][chosen])
            picks, beam, beam_ids, ended = (
                go_on,
                nodes.take(go_on),
                ids[: len(go_on)],
                np.append(ended, ids[len(go_on) :]),
            )
            if not len(picks):
                break
        if must_answer:  # in a game that can only go round in circles
            stuck = ~np.isin(history.nodes["root"], history.nodes["root"][ended]) & (history.nodes["steps"] == 1)
            ended = np.append(ended, np.flatnonzero(stuck))
        found = history.found(ended)
        if not found.nodes["draws"].any():
            return found.best(most)
        nodes = found.nodes
        postpone(description, claims, takes, roots.records, first_masks, nodes, found.lines, found.passed)
        nodes["first"] = np.where(roots.actions[nodes["root"]] < 0, found.lines[:, 0], nodes["first"])
        found = found.take(np.unique(nodes["hash"] + nodes["root"].astype(np.uint64), return_index=True)[1])
        return found._replace(values=self.value(self.ends_of(roots, found.nodes, found.last))).best(most)


class _History:
    """The afterstates that were ever in a beam."""

    def __init__(self) -> None:
        self.size = 0
        self._arrays: list[Any] = [np.empty(0, NODE), np.empty(0), np.empty(0), np.empty((0, 0), np.uint8)]

    nodes = property(lambda self: self._arrays[0][: self.size])
    merits = property(lambda self: self._arrays[2][: self.size])

    def add(self, *columns: np.ndarray) -> np.ndarray:
        """Nodes, values, merits and compact observations. Returns their numbers."""
        start, self.size = self.size, self.size + len(columns[0])
        for index, column in enumerate(columns):
            if self.size > len(self._arrays[index]):
                grown = np.empty((4 * self.size, *column.shape[1:]), self._arrays[index].dtype)
                if start:
                    grown[:start] = self._arrays[index][:start]
                self._arrays[index] = grown
            self._arrays[index][start : self.size] = column
        return np.arange(start, self.size)

    def found(self, ids: np.ndarray) -> Found:
        nodes, values, _, compact = self._arrays
        last = nodes.take(ids)
        moves = np.full((len(ids), last["steps"].max(initial=1)), -1, np.int16)
        passed, rows, at = np.zeros((*moves.shape, compact.shape[1]), np.uint8), np.arange(len(ids)), ids
        while len(at):
            here = nodes.take(at)
            moves[rows, here["steps"] - 1], passed[rows, here["steps"] - 1] = here["move"], compact[at]
            rows, at = rows[here["parent"] >= 0], here["parent"][here["parent"] >= 0]
        return Found(last, values[ids], moves, passed)


class _HashSet:
    def __init__(self) -> None:
        self.size, self.slots = 0, np.zeros(256, np.uint64)

    def add(self, hashes: np.ndarray) -> None:
        self.size += len(hashes)
        if 2 * self.size > len(self.slots):
            hashes = np.append(self.slots[self.slots != 0], hashes)
            self.slots = np.zeros(8 << self.size.bit_length(), np.uint64)
        lines.add_hashes(self.slots, hashes)


def _select(
    roots: np.ndarray, merits: np.ndarray, has_ended: np.ndarray, history: _History, ended: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The new afterstates that go on, the new ones that are kept as ends, and the `ended` that still are."""
    old = len(ended)
    roots, merits = np.append(history.nodes["root"][ended], roots), np.append(history.merits[ended], merits)
    order = np.lexsort((-merits, roots))
    places, is_end = _places(roots[order]), np.append(np.ones(old, np.bool_), has_ended)[order]
    is_open = merits[order][np.arange(len(order)) - places] < np.inf  # a win settles its root
    ends = order[is_end][_places(roots[order[is_end]]) < width]
    return order[~is_end & (places < width) & is_open] - old, ends[ends >= old] - old, ended[ends[ends < old]]


def _places(groups: np.ndarray) -> np.ndarray:
    """How many earlier entries of a sorted array are equal to each."""
    at = np.arange(len(groups))
    starts = at.copy()
    starts[1:] *= groups[1:] != groups[:-1]
    return at - np.maximum.accumulate(starts)


def _padded(found: Found, length: int) -> Found:
    more = 0, length - found.lines.shape[1]
    moves = np.pad(found.lines, ((0, 0), more), constant_values=-1)
    return found._replace(lines=moves, passed=np.pad(found.passed, ((0, 0), more, (0, 0))))
