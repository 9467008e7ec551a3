"""Search and afterstates for any game. All that starts from observations knows only what they show."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from patience_gym.engine import simulation
from patience_gym.engine.batch import NO_STEP_LIMIT, Engine, blank_step, check_moves, offered_masks
from patience_gym.engine.kernels import step_kernel, step_single
from patience_gym.engine.loops import MEMORY
from patience_gym.engine.observation import empty_observations
from patience_gym.engine.reading import Reader
from patience_gym.engine.relabelling import relabel
from patience_gym.engine.states import States, check_size, check_states, copy_records
from patience_gym.engine.unseen import shuffle_unseen
from patience_gym.engine.views import View, view_of
from patience_gym.game import Game
from patience_gym.rules import chance

Seed = int | np.random.Generator | np.ndarray | None


class Afterstates(NamedTuple):
    """What is known after each legal move of each row, before the move turns up any unseen card.

    If the rules react to a drawn card within the same move, the afterstate is that for one fixed guess at the card. The
    afterstate of a move that only deals has no reward from the cards that it turns up.

    Attributes:
        rows, actions: The row and the action of each entry.
        observations, rewards: The observation after that move, and its reward.
        draws: How many unseen cards the move turns up. They are still in the stock or face down.
    """

    rows: np.ndarray
    actions: np.ndarray
    observations: np.ndarray
    rewards: np.ndarray
    draws: np.ndarray


class PlayOut(NamedTuple):
    """How random play ended in each game.

    Attributes:
        scores, won: The final score, and whether it is a win.
        steps: How many steps the play-out took.
    """

    scores: np.ndarray
    won: np.ndarray
    steps: np.ndarray


class Simulator:
    """The engine without the episode: it guesses unseen cards, tries moves and plays games out, in batches.

    Its methods change nothing that they are given. They take observations of any kind, and give those of the kind in
    the options. A `seed` is a number, a NumPy generator, or an array with a number for each row, which makes each row's
    result independent of the others.

    An observation that no game could show raises `ValueError` with the row and the cause. So do states of another game
    or other options. No call takes or gives more than 1,048,576 rows.

    Args:
        env_id: A game, or its id.
        avoid_loops: Whether masks leave out the moves that go round in circles, as an environment's do.
        **options: The other options of `gym.make`.
    """

    def __init__(self, env_id: str | Game, *, avoid_loops: bool = False, **options: Any) -> None:
        options.pop("render_mode", None)
        self._engine = Engine(env_id, 1, avoid_loops=avoid_loops, **options)
        self.game = self._engine.game
        self.rule_options = self._engine.rule_options
        self.action_names = self.game.moves
        self.observation_space = self._engine.observation_space
        self._reader = Reader(self.game, self.rule_options)

    def from_observations(self, observations: Any, seed: Seed = None) -> States:
        """Return `States` with a game for each row of `observations`, whose unseen cards `seed` shuffles uniformly.

        An open observation leaves nothing to guess. A row whose game is over gives a terminated game, which pays
        nothing more.
        """
        states = self._reader.read(observations)
        streams = _streams(seed, len(states))
        if self._reader.kind_of(observations) != "open":
            shuffle_unseen(self._engine.description, states._records, streams)
        return states

    def observe(self, states: States) -> np.ndarray:
        """Return an observation of each game of `states`."""
        return self._reader.observe(self._check(states)._records, self._kind)

    def legal(self, states: States) -> np.ndarray:
        """Return a mask of bools for each game of `states`."""
        memories = self._memories(self._check(states))
        return offered_masks(self._engine.description, states._records, states._masks, memories).view(np.bool_)

    def step(self, states: States, actions: Any) -> tuple[States, np.ndarray, np.ndarray]:
        """Play one of `actions` in each game of `states`. Return the new states, the rewards and the terminations.

        A terminated game ignores its action, and no game is cut off.
        """
        engine = self._engine
        records = copy_records(self._check(states)._records)
        masks = states._masks.copy()
        memories = copy_records(self._memories(states))
        moves = check_moves(actions, len(states), len(self.action_names))
        step = blank_step(len(states), observations=masks[:0], masks=masks[:0])  # neither is wanted
        if len(states) != 1:
            step_games = step_kernel(self.game.rules)
            step_games(
                records, masks, memories, engine.streams, moves, NO_STEP_LIMIT, False, engine.pay_wins, *step[1:]
            )
        elif states.terminated[0]:
            step.terminated[0] = True
        else:  # so that a single game need not wait for the batch's kernel to compile
            step.rewards[0], _, step.terminated[0], _, step.illegal[0], _ = step_single(
                engine.description, records, masks, memories, int(moves[0]), engine.pay_wins, masks[0].copy()
            )
        if step.illegal.any():
            if engine.options["on_illegal"] == "raise":
                row = step.illegal.argmax()
                raise engine.illegal_move_error(masks, row, moves[row])
            engine.warn_of_illegal_move()
        return States(self.game, self.rule_options, records, masks, memories), step.rewards, step.terminated

    def play_out(self, states: States, seed: Seed = None) -> PlayOut:
        """Play each game of `states` at random, by `seed`, to its end or to the step limit. Return a `PlayOut`."""
        engine = self._engine
        records = copy_records(self._check(states)._records)
        memories = copy_records(self._memories(states))
        streams = chance.scramble(~_streams(seed, len(states)))  # unlike those that the same seed shuffles with
        won = np.empty(len(states), np.bool_)
        simulation.play_out(engine.description, records, states._masks, memories, streams, engine.step_limit, won)
        return PlayOut(records["score"].astype(np.int64), won, records["steps"] - states._records["steps"])

    def afterstates(self, observations: Any, masks: Any = None) -> Afterstates:
        """Return the `Afterstates` of the legal moves of each row of `observations`, or of those that `masks` marks.

        An open observation hides nothing, so its afterstates draw nothing.
        """
        given_kind = self._reader.kind_of(observations)
        if self._kind == "open" and given_kind != "open":
            raise ValueError(f"open afterstates need open observations, not {given_kind} ones")
        states = self._reader.read(observations)
        if given_kind == "open" and self._kind != "open":  # these afterstates must not rest on the true order
            states = self._reader.read(self._reader.observe(states._records, "compact"))
        marked = np.flatnonzero(_narrowed(states._masks, masks))
        rows = marked // len(self.action_names)
        actions = marked - rows * len(self.action_names)
        size = check_size(len(rows))
        draws = np.zeros(size, np.int64)
        if self._kind == "open":
            states, rewards, _ = self.step(states[rows], actions)
            return Afterstates(rows, actions, self.observe(states), rewards, draws)

        engine = self._engine
        compact = empty_observations(self.game.rules, "compact", size)
        rewards = np.empty(size, np.float32)
        records = states._records
        simulation.afterstates(engine.description, records, rows, actions, engine.pay_wins, compact, rewards, draws)
        return Afterstates(rows, actions, self._in_own_kind(compact), rewards, draws)

    def relabel(self, observations: Any) -> tuple[np.ndarray, np.ndarray]:
        """Put the piles and suits of `observations` in a standard order, as far as the game claims that they are alike.

        Piles are sorted by height and ranks, and suits are renamed. So a network need not learn each order apart.

        Returns:
            The relabelled observations, and what each action becomes there. For logits over the relabelled actions,
            `np.take_along_axis(logits, actions, 1)` gives those of the real ones.
        """
        if "open" in (self._kind, self._reader.kind_of(observations)):
            raise ValueError("open observations cannot be relabelled: piles are not alike to one who sees the stock")
        states = self._reader.read(observations)
        compact, actions = relabel(self.game, self._reader.observe(states._records, "compact"))
        return self._in_own_kind(compact), actions

    def view(self, observation: Any, mask: Any = None) -> View:
        """Return a `View` of one `observation` or afterstate. An afterstate that waits for a card has no moves.

        With a `mask`, the view lists only the legal moves that it marks.
        """
        if np.ndim(observation) != 1:
            raise ValueError(f"view takes one observation, not shape {np.shape(observation)}; views takes a batch")
        return self.views(observation, mask)[0]

    def views(self, observations: Any, masks: Any = None) -> list[View]:
        """Return a `View` of each row of `observations`, with only the moves that `masks` marks if it is given."""
        compact, scores, legal = self._reader.read_afterstates(observations)
        rows = zip(compact.tolist(), scores.tolist(), _narrowed(legal, masks).tolist(), strict=True)
        return [
            view_of(self.game.rules, codes, score, tuple(itertools.compress(self.action_names, mask)))
            for codes, score, mask in rows
        ]

    @property
    def _kind(self) -> str:
        return self._engine.options["observation"]

    def _in_own_kind(self, compact: np.ndarray) -> np.ndarray:
        return self._reader.widen(compact) if self._kind == "default" else compact

    def _check(self, states: States) -> States:
        return check_states(states, self.game, self.rule_options)

    def _memories(self, states: States) -> np.ndarray:
        """A memory for each game if loops are avoided, and else none. They may be the states' own."""
        needed = len(states) if self._engine.avoids_loops else 0
        return states._memories if len(states._memories) == needed else np.zeros(needed, MEMORY)


def _streams(seed: Seed, rows: int) -> np.ndarray:
    """A random stream for each row."""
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
    """The legal moves as bools, less those that the caller's masks leave out."""
    if masks is None:
        return legal.view(np.bool_)
    if np.atleast_2d(masks).shape != legal.shape:
        raise ValueError(f"masks must have shape {legal.shape}, not {np.shape(masks)}")
    return np.logical_and(legal, masks)
