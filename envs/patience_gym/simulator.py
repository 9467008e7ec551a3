"""Search and afterstates for any game. All that starts from observations knows only what they show."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from patience_gym.engine import simulation
from patience_gym.engine.batch import Engine, check_moves
from patience_gym.engine.decoding import Shown, decode
from patience_gym.engine.reading import Reader
from patience_gym.engine.relabelling import relabel
from patience_gym.engine.states import States, check_size, check_states, copy_records
from patience_gym.game import Game
from patience_gym.rules import chance
from patience_gym.rules.by_address import describe

Seed = int | np.random.Generator | np.ndarray | None


class Afterstates(NamedTuple):
    """An entry for each legal move of each row: what is known after it, before it turns up any unseen card."""

    rows: np.ndarray
    actions: np.ndarray
    observations: np.ndarray
    rewards: np.ndarray
    draws: np.ndarray  # the unseen cards that the move turns up, which are still in the stock or face down


class PlayOut(NamedTuple):
    scores: np.ndarray
    won: np.ndarray
    steps: np.ndarray  # that the play-out took


class _ViewFields(NamedTuple):
    piles: tuple[tuple[str, ...], ...]
    unseen: tuple[str, ...]
    face_up: str | None
    score: int
    moves: tuple[str, ...]


class View(_ViewFields):
    """An observation in names. Piles run from bottom to top, and `unseen` is in the order of the cards' codes.

    `piles` has the face-up cards of every place, as a `Position` lists them. The rest is for the extended table.
    """

    down: tuple[int, ...] = ()  # how many cards of each place are face down
    stock: tuple[str | None, ...] = ()  # from the next card onward, with None for an unseen one
    cells: tuple[str, ...] = ()
    waste: tuple[str, ...] = ()
    foundations: tuple[str, ...] = ()  # their top cards
    passes: int = 0

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, other) is True and vars(self) == getattr(other, "__dict__", {})

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return tuple.__hash__(self)

    def __repr__(self) -> str:
        return f"View({', '.join(f'{name}={value!r}' for name, value in (self._asdict() | vars(self)).items())})"


class Simulator:
    """Takes the options of `gym.make`, but offers every legal move unless `avoid_loops` is set.

    Its methods change nothing that they are given.

    A `seed` is a number, a NumPy generator, or an array with a number for each row, which makes each row's
    result independent of the others.
    """

    def __init__(self, env_id: str | Game, *, avoid_loops: bool = False, **options: Any) -> None:
        options.pop("render_mode", None)
        self._engine = Engine(env_id, 1, avoid_loops=avoid_loops, **options)
        self.game, self.rule_options = self._engine.game, self._engine.rule_options
        self._reader = Reader(self.game, self.rule_options)
        self.action_names, self.observation_space = self.game.moves, self._engine.observation_space

    def from_observations(self, observations: Any, seed: Seed = None) -> States:
        """A game for each row, with its unseen cards in a uniformly random order. An open row has none.

        A row whose game is over gives a terminated one, which pays nothing more.
        """
        decoded = decode(self.game, observations)
        streams, (records, masks) = _streams(seed, len(decoded.rows)), self._reader.read(decoded)
        if decoded.kind != "open":
            simulation.shuffle_unseen(describe(self.game.rules), records, streams)
        return States(self.game, self.rule_options, records, masks)

    def observe(self, states: States) -> np.ndarray:
        return self._reader.observe(self._own(states)._records, self._engine.options["observation"])

    def legal(self, states: States) -> np.ndarray:
        """The masks that an environment would give, as bool."""
        masks = self._own(states)._masks.copy()
        if self._engine.avoids_loops:
            self._engine.kernels.avoid_loops(states._records, states._copy_memories(True), masks)
        return masks.view(np.bool_)

    def step(self, states: States, actions: Any) -> tuple[States, np.ndarray, np.ndarray]:
        """New states, rewards and terminations. A terminated game ignores its action, and no game is cut off."""
        engine, size = self._engine, len(self._own(states))
        moves = check_moves(actions, size, len(self.action_names))
        records = copy_records(states._records)
        masks = states._masks.copy()
        memories = states._copy_memories(engine.avoids_loops)
        rewards, scores = np.empty(size, np.float32), np.empty(size, np.int64)
        terminated, truncated, won, illegal = np.empty((4, size), np.bool_)
        outcomes = np.empty_like(masks), rewards, terminated, truncated, scores, won, illegal
        settings = 2**62, False, engine.pay_wins, engine.avoids_loops  # no step limit, and no restarts
        engine.kernels.step(records, masks, memories, engine.streams, moves, *settings, *outcomes)
        if illegal.any():
            if engine.options["on_illegal"] == "raise":
                row = illegal.argmax()
                raise ValueError(f"illegal move {self.action_names[moves[row]]} (action {moves[row]}) in row {row}")
            engine.warn_of_illegal_move()
        return States(self.game, self.rule_options, records, masks, memories), rewards, terminated

    def play_out(self, states: States, seed: Seed = None) -> PlayOut:
        """Random legal play to the end of each game, or to the step limit."""
        engine, won = self._engine, np.empty(len(self._own(states)), np.bool_)
        records = copy_records(states._records)
        memories = states._copy_memories(engine.avoids_loops)
        streams = chance.scramble(~_streams(seed, len(states)))  # unlike those that the same seed shuffles with
        settings = engine.step_limit, engine.avoids_loops
        simulation.play_out(describe(self.game.rules), records, states._masks, memories, streams, *settings, won)
        return PlayOut(records["score"].astype(np.int64), won, records["steps"] - states._records["steps"])

    def afterstates(self, observations: Any, masks: Any = None) -> Afterstates:
        """`masks` narrows the moves, as `avoid_loops` does. An open observation hides nothing, so draws nothing."""
        decoded, kind = decode(self.game, observations), self._engine.options["observation"]
        if kind == "open" != decoded.kind:
            raise ValueError(f"open afterstates need open observations, not {decoded.kind} ones")
        records, legal = self._reader.read(decoded, keeps=decoded.kind == "open")
        rows = np.flatnonzero(_narrowed(legal, masks))
        size = check_size(len(rows))
        if kind == "open":
            rows, actions = np.divmod(rows, len(self.action_names))
            states = States(self.game, self.rule_options, records, legal)
            states, rewards, _ = self.step(states[rows], actions)
            return Afterstates(rows, actions, self.observe(states), rewards, np.zeros(size, np.int64))
        actions, rewards, draws = np.empty(size, np.int64), np.empty(size, np.float32), np.empty(size, np.int64)
        seen, description = np.empty((size, decoded.compact.shape[1]), np.uint8), describe(self.game.rules)
        simulation.afterstates(
            description, decoded.compact, records, rows, actions, self._engine.pay_wins, seen, rewards, draws
        )
        seen = self._reader.widen(seen) if kind == "default" else seen
        return Afterstates(rows, actions, seen, rewards, draws)

    def relabel(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row with its piles and suits in a standard order, as far as the game declares them alike.

        The second array has what each action becomes there: `np.take_along_axis(logits, actions, 1)` maps back.
        """
        decoded, kind = decode(self.game, observations), self._engine.options["observation"]
        if "open" in (kind, decoded.kind):
            raise ValueError("open observations cannot be relabelled: piles are not alike to one who sees the stock")
        self._reader.read(decoded, keeps=False)
        compact, actions = relabel(self.game, decoded.compact)
        return self._reader.widen(compact) if kind == "default" else compact, actions

    def view(self, observation: Any, mask: Any = None) -> View:
        """One observation, or afterstate, in names. One that waits for a card has no moves."""
        if np.ndim(observation) != 1:
            raise ValueError(f"view takes one observation, not shape {np.shape(observation)}; views takes a batch")
        return self.views(observation, mask)[0]

    def views(self, observations: Any, masks: Any = None) -> list[View]:
        shown, scores, legal = self._reader.read_in_names(decode(self.game, observations).compact)
        moves = (tuple(itertools.compress(self.action_names, row)) for row in _narrowed(legal, masks).tolist())
        return list(map(self._view, shown, scores, moves))

    def _view(self, shown: Shown, score: int, moves: tuple[str, ...]) -> View:
        view, extras = View(shown.piles, shown.unseen, shown.face_up, score, moves), self.game.rules.EXTRA_PLACES
        if self.game.rules.HIDES_CARDS:
            places = list(zip(extras, shown.piles[len(shown.piles) - len(extras) :], strict=True))
            view.down, view.stock = shown.down, (*shown.seen, *[None] * (len(shown.stock) - len(shown.seen)))
            view.cells, view.foundations = (
                tuple(cards[-1] for place, cards in places if place == group and cards)
                for group in ("cell", "foundation")
            )
            view.waste, view.passes = dict(places).get("waste", ()), shown.passes
        return view

    def _own(self, states: States) -> States:
        return check_states(states, self.game, self.rule_options)


def _streams(seed: Seed, rows: int) -> np.ndarray:
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**63))
    if not isinstance(seed, np.ndarray | list | range):
        return chance.streams(seed, np.arange(rows))
    seeds = np.asarray(seed)
    if seeds.shape != (rows,) or seeds.dtype.kind not in "iu":
        raise ValueError(
            f"an array of seeds needs a whole number for each of {rows} rows, not {seeds.shape} of {seeds.dtype}"
        )
    return chance.scramble(seeds.astype(np.uint64) + chance.STRIDE)


def _narrowed(legal: np.ndarray, masks: Any) -> np.ndarray:
    if masks is None:
        return legal.view(np.bool_)
    if np.atleast_2d(masks).shape != legal.shape:
        raise ValueError(f"masks must have shape {legal.shape}, not {np.shape(masks)}")
    return legal.view(np.bool_) & (np.atleast_2d(masks) != 0)
