"""A batch of games in arrays. The Gymnasium and Stable-Baselines3 APIs are thin layers over this."""

import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from patience_gym import migrations
from patience_gym.engine import kernels
from patience_gym.engine.decoding import are_sound
from patience_gym.engine.loops import MEMORY, MOST_IDLE
from patience_gym.engine.observation import empty_observations, layout_of, observe, observing_kernels, space
from patience_gym.engine.starts import Start, begin_all
from patience_gym.engine.states import States, check_size, copy_records
from patience_gym.engine.threads import in_slices
from patience_gym.engine.verification import verify
from patience_gym.game import Game, find_game
from patience_gym.options import check_count, resolve
from patience_gym.position import Position
from patience_gym.rules import chance
from patience_gym.rules.by_address import describe

MAX_THREADS = 1024
NO_STEP_LIMIT = 2**31 - 1
_BLANK_MEMORY = np.zeros((), MEMORY)
_warned_of_clearing: set[Game] = set()


class Step(NamedTuple):
    """What one step did in every slot. Each array is new."""

    observations: np.ndarray
    masks: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    scores: np.ndarray
    won: np.ndarray
    illegal: np.ndarray


def blank_step(size: int, observations: np.ndarray, masks: np.ndarray) -> Step:
    """A step with these observations and masks, and zeros for so many slots in its other arrays."""
    return Step(
        observations,
        masks,
        rewards=np.zeros(size, np.float32),
        terminated=np.zeros(size, np.bool_),
        truncated=np.zeros(size, np.bool_),
        scores=np.zeros(size, np.int64),
        won=np.zeros(size, np.bool_),
        illegal=np.zeros(size, np.bool_),
    )


class Engine:
    """A batch of games of one kind, each in a slot. What comes from users is checked before anything changes.

    Args:
        game: A game, or its id.
        size: The number of slots.
        max_episode_steps: The step limit. None is the usual limit, and -1 is no limit.
        num_threads: The threads that share a step of a large batch.
        **options: The game's options.
    """

    pool: States | None  # the starts that resets draw from

    def __init__(
        self,
        game: str | Game,
        size: int,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        **options: Any,
    ) -> None:
        self.game = find_game(game)
        self.options = resolve(self.game.options, options)
        self.size = check_size(check_count("the number of games", size))
        self.num_threads = check_count("num_threads", num_threads, most=MAX_THREADS)
        limit = self.game.step_limit if max_episode_steps is None else max_episode_steps
        self.step_limit = NO_STEP_LIMIT if limit == -1 else check_count("max_episode_steps", limit, most=2**63 - 1)
        self.moves = self.game.moves
        self.pay_wins = self.options["reward"] == "win"
        self.avoids_loops = self.options["avoid_loops"]
        self.records = self.game.new_records(size, self.rule_options)
        self.memories = np.zeros(size if self.avoids_loops else 0, MEMORY)
        self.masks = np.zeros((size, len(self.moves)), np.int8)  # every legal move
        self.streams = chance.streams(None, np.arange(size))
        self.started = False
        self.warns = True  # of the next illegal move
        self._link()
        self.draw_from(self.options["starts"])

    def _link(self) -> None:
        """Find the game's machine code. It belongs to this process, so it is not pickled."""
        verify(self.game, self.rule_options)
        kind = self.options["observation"]
        self.description = describe(self.game.rules)
        self._observe = observing_kernels(layout_of(self.game.rules))[kind]
        self._one_row = empty_observations(self.game.rules, kind, 1)
        self._one_observation = self._one_row[0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["description", "_observe", "_one_row", "_one_observation"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrations.upgrade_engine(state, MEMORY))
        self.records = migrations.upgrade_records(self.records, self.game.rules.RECORD)
        self._link()

    @cached_property
    def observation_space(self) -> Box:
        return space(self.game.rules, self.options["observation"])

    @property
    def rule_options(self) -> dict[str, Any]:
        """The options that change the rules."""
        return {option.name: self.options[option.name] for option in self.game.rules.OPTIONS}

    @property
    def states(self) -> States:
        """A copy of the games."""
        self.require_started()
        records = copy_records(self.records)
        return States(self.game, self.rule_options, records, self.masks.copy(), copy_records(self.memories))

    @property
    def ended(self) -> np.ndarray:
        """Whether each game has terminated or reached the step limit."""
        return self.records["finished"] | (self.records["steps"] >= self.step_limit)

    def draw_from(self, starts: Any) -> None:
        """Have later resets draw from these starts or, with None, from all deals."""
        self.pool = None if starts is None else begin_all(self.game, self.rule_options, starts)
        self.options["starts"] = self.pool

    def seed(self, seed: int | Sequence[int | None] | None, slots: np.ndarray) -> None:
        """Seed these slots from one seed, or from a list in which each entry acts as it would in a single game."""
        if isinstance(seed, list | tuple | np.ndarray):
            if len(seed) != self.size:
                raise ValueError(f"a list of seeds needs one for each of {self.size} slots, not {len(seed)}")
            seeded = [slot for slot in slots if seed[slot] is not None]
            self.streams[seeded] = [chance.streams(seed[slot], np.zeros(1))[0] for slot in seeded]
        elif seed is not None:
            self.streams[slots] = chance.streams(seed, slots)  # type: ignore[arg-type]

    def start(self, slots: np.ndarray, start: Start = None) -> None:
        """Begin new games in these slots, at random or from what `read_start` returned."""
        if not self.started and len(slots) < self.size:
            raise ValueError("the first reset must start every slot")
        if isinstance(start, States):
            self.deal(slots, slots % len(start), start)
        elif start is not None:
            self.deal(slots, start[slots % len(start)])
        elif self.pool is not None:
            self.streams[slots] += chance.STRIDE
            self.deal(slots, chance.scramble(self.streams[slots]) % np.uint64(len(self.pool)), self.pool)
        else:
            kernels.start_random(self.description, self.records, self.masks, slots, self.streams)
            self._note_start(slots)

    def deal(self, slots: np.ndarray, deals: np.ndarray, starts: States | None = None) -> None:
        """Begin a game in each of the slots. `deals` has uint64 deal numbers or, with `starts`, indices into those."""
        if starts is None:
            kernels.start_deals(self.description, self.records, self.masks, slots, deals)
        else:
            chosen = starts[deals]
            self.records[slots] = chosen._records
            self.masks[slots] = chosen._masks
        self._note_start(slots)

    def deal_decks(self, slots: np.ndarray, decks: np.ndarray) -> None:
        """Begin games from checked decks of card codes: one for each of the slots, or one for all."""
        self.records["deck"][slots] = decks
        kernels.start_laid_out(self.description, self.records, self.masks, slots, True)
        self._note_start(slots)

    def _note_start(self, slots: np.ndarray) -> None:
        if self.avoids_loops:
            self.memories[slots] = _BLANK_MEMORY
        self.started = True

    def restart(self, slots: np.ndarray, step: Step) -> None:
        """Begin random games in these slots, and put their observations and infos into a step."""
        self.start(slots)
        step.observations[slots] = self.observe(slots)
        step.masks[slots] = self.offered(slots)
        step.scores[slots] = self.records["score"][slots]
        step.won[slots] = False
        step.illegal[slots] = False

    def restore(self, record_bytes: bytes, mask_bytes: bytes, memory_bytes: bytes = b"") -> None:
        """Take up saved games, or raise ValueError if they are damaged. With no memories, nothing is remembered."""
        record_bytes = migrations.upgrade_saved_record(record_bytes, self.game.rules)
        records = _from_bytes(record_bytes, self.records.shape, self.records.dtype)
        masks = _from_bytes(mask_bytes, self.masks.shape, np.int8)
        memories = _from_bytes(memory_bytes or bytes(self.size * MEMORY.itemsize), self.records.shape, MEMORY)
        if not np.array_equal(records["options"], self.records["options"]):
            raise ValueError("this state was saved with other rule options")
        if not are_sound(self.game.rules, records, masks).all():
            raise ValueError("this state is damaged: its cards, score and legal moves do not agree")
        self.records = records
        self.masks = masks
        self.memories = memories[: len(self.memories)]
        self.started = True

    def step(self, actions: Any, restart_ended: bool = False) -> Step:
        """Play an action in every running game. An ended game ignores its action, and waits or restarts."""
        self.require_started()
        moves = check_moves(actions, self.size, len(self.moves))
        if self.options["on_illegal"] == "raise":
            is_illegal = self.masks[np.arange(self.size), moves] == 0
            for slot in np.flatnonzero(is_illegal & ~self.ended):
                raise self.illegal_move_error(self.masks, slot, moves[slot])

        # The kernel can restart a game only from a deal, so games that draw from a pool are restarted afterwards.
        draws_from_pool = restart_ended and self.pool is not None
        redrawn = np.flatnonzero(self.ended) if draws_from_pool else ()
        settings = self.step_limit, restart_ended and not draws_from_pool, self.pay_wins
        step_games = kernels.step_kernel(self.game.rules)

        def step_slice(observations: np.ndarray, records: np.ndarray, *arrays: np.ndarray) -> None:
            masks, memories, streams, moves, *outcomes = arrays
            cleared = step_games(records, masks, memories, streams, moves, *settings, *outcomes)
            if cleared >= 0:
                warn_of_clearing(self.game, records[cleared:])
            self._observe(records, observations)

        observations = empty_observations(self.game.rules, self.options["observation"], self.size)
        step = blank_step(self.size, observations, np.empty_like(self.masks))
        arrays = observations, self.records, self.masks, self.memories, self.streams, moves, *step[1:]
        in_slices(step_slice, arrays, self.num_threads)
        if len(redrawn):
            self.restart(redrawn, step)  # type: ignore[arg-type]
            step.terminated[redrawn] = False
            step.truncated[redrawn] = False
        if self.warns and np.count_nonzero(step.illegal):
            self.warn_of_illegal_move()
        return step

    def offered(self, slots: np.ndarray | None = None, most_idle: int = MOST_IDLE) -> np.ndarray:
        """Return a new array of the masks that players are given, in these slots or in all.

        `most_idle` lowers the cap on the idle moves between one progress and the next.
        """
        memories = _select(self.memories, slots) if self.avoids_loops else self.memories
        if most_idle < MOST_IDLE:
            memories = copy_records(memories)
            memories["idle"][memories["idle"] >= most_idle] = MOST_IDLE
        return offered_masks(self.description, _select(self.records, slots), _select(self.masks, slots), memories)

    def observe(self, slots: np.ndarray | None = None, kind: str | None = None) -> np.ndarray:
        """Return the observations of these slots, or of all. Their kind is that in the options, unless one is named."""
        return observe(self.game.rules, kind or self.options["observation"], _select(self.records, slots))

    def observe_single(self) -> np.ndarray:
        """Return the observation of a batch of one, with the least overhead."""
        self._observe(self.records, self._one_row)
        return self._one_observation.copy()

    def keep(self, slots: np.ndarray) -> None:
        """Shrink the batch to these slots."""
        self.size = len(slots)
        self.records = self.records.take(slots)
        self.masks = self.masks[slots]
        self.streams = self.streams[slots]
        if self.avoids_loops:
            self.memories = self.memories.take(slots)

    def position(self, slot: int) -> Position:
        """Return the cards of one slot, the unseen ones too."""
        self.require_started()
        return self.game.position_of(self.records[slot])

    def perfect_scores(self) -> np.ndarray:
        """The score that each game would need for a win, if it ended as it stands."""
        return kernels.perfect_scores(self.game.rules, self.records)

    def perfect_score(self, slot: int) -> int:
        return int(self.perfect_scores()[slot])

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("call reset() first")

    def illegal_move_error(self, masks: np.ndarray, slot: Any, move: int) -> ValueError:
        """The error for `on_illegal="raise"`, which lists the moves in that slot's mask."""
        legal = ", ".join(self.moves[index] for index in np.flatnonzero(masks[slot]))
        where = f" in slot {slot}" if len(masks) > 1 else ""
        return ValueError(f"illegal move {self.moves[move]} (action {move}){where}; legal moves: {legal}")

    def warn_of_illegal_move(self) -> None:
        """Warn the first time that this is called."""
        if self.warns:
            self.warns = False
            warnings.warn(
                "an illegal move changed nothing but counted as a step. Choose among the legal moves in "
                "info['action_mask'] or action_masks(), or set on_illegal='raise'.",
                stacklevel=4,
            )


def offered_masks(description: int, records: np.ndarray, masks: np.ndarray, memories: np.ndarray) -> np.ndarray:
    """Return a copy of the legal moves, less those that the memories rule out. With no memories, none are left out."""
    offered = masks.copy()
    if len(memories) == 1:  # so that a single game need not wait for a second kernel to compile
        kernels.step_single(description, records, masks, memories, kernels.ONLY_LOOK, False, offered[0])
    elif len(memories):
        kernels.avoid_loops(description, records, memories, offered)
    return offered


def warn_of_clearing(game: Game, records: np.ndarray) -> None:
    """Warn, once for each game, that the first of these records has been cleared but is not won."""
    if game not in _warned_of_clearing:
        _warned_of_clearing.add(game)
        warnings.warn(
            f"a game of {game.id} ended with all its piles cleared, but is not won: its `score` is "
            f"{records['score'][0]}, and its `perfect_score` {kernels.perfect_scores(game.rules, records[:1])[0]}",
            stacklevel=4,
        )


def check_moves(actions: Any, size: int, count: int) -> np.ndarray:
    """Return the actions as uint16. Raise ValueError unless there are `size` of them, each in `range(count)`."""
    given = np.asarray(actions)
    if given.shape != (size,):
        raise ValueError(f"actions must have shape ({size},), not {given.shape}")
    if given.dtype.kind not in "iu" and size:
        raise ValueError(f"actions must be integers, not {given.dtype}")
    moves = np.empty(size, np.uint16)
    if not kernels.narrow_moves(np.ascontiguousarray(given, np.int64), count, moves):
        slot = np.argmax((given < 0) | (given >= count))
        raise ValueError(f"action {given[slot]} in slot {slot} is outside 0 to {count - 1}")
    return moves


def _select(array: np.ndarray, slots: np.ndarray | None) -> np.ndarray:
    return array if slots is None else array.take(slots, axis=0)


def _from_bytes(content: object, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    if not isinstance(content, bytes) or len(content) != math.prod(shape) * np.dtype(dtype).itemsize:
        raise ValueError("this state is damaged: it has the wrong size")
    return np.ndarray(shape, dtype, bytearray(content))
