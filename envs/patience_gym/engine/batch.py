"""A batch of games in arrays. The Gymnasium and Stable-Baselines3 APIs are thin layers over this."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from patience_gym import migrations
from patience_gym.cards import CODES, NAMES
from patience_gym.engine.kernels import kernels_for, narrow_moves
from patience_gym.engine.loops import MEMORY
from patience_gym.engine.observation import space, width_and_type
from patience_gym.engine.starts import Start, begin_all
from patience_gym.engine.states import States, check_size
from patience_gym.engine.threads import in_slices
from patience_gym.engine.verification import verify
from patience_gym.game import STEP_LIMIT, Game, find_game
from patience_gym.options import check_count, resolve
from patience_gym.position import Position
from patience_gym.rules import chance
from patience_gym.rules.positions import read_position, write_position

MAX_THREADS = 1024
NO_STEP_LIMIT = 2**31 - 1
_NOTHING_NOTED = np.zeros((), MEMORY)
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


class Engine:
    """`size` games of one kind. What comes from users is checked before anything changes."""

    pool: States | None

    def __init__(
        self,
        game: str | Game,
        size: int,
        max_episode_steps: int | None = STEP_LIMIT,
        num_threads: int = 1,
        **options: Any,
    ) -> None:
        self.game = find_game(game)
        self.options = resolve(self.game.options, options)
        self.size = check_size(check_count("the number of games", size))
        self.num_threads = check_count("num_threads", num_threads, most=MAX_THREADS)
        limit = STEP_LIMIT if max_episode_steps is None else max_episode_steps
        self.step_limit = NO_STEP_LIMIT if limit == -1 else check_count("max_episode_steps", limit, most=2**63 - 1)
        self.moves = self.game.moves
        self.pay_wins = self.options["reward"] == "win"
        self.avoids_loops = self.options["avoid_loops"]
        self.records = self.game.new_records(size, self.rule_options)
        self.memories = np.zeros(size if self.avoids_loops else 0, MEMORY)
        self.masks = np.zeros((size, len(self.moves)), np.int8)
        self.streams = chance.streams(None, np.arange(size))
        self.started = False
        self.warns = True
        self._bind_kernels()
        self.draw_from(self.options["starts"])

    @cached_property
    def observation_space(self) -> Box:
        return space(self.game.rules, self.options["observation"])

    @property
    def rule_options(self) -> dict[str, Any]:
        return {option.name: self.options[option.name] for option in self.game.rules.OPTIONS}

    @property
    def states(self) -> States:
        self.require_started()
        return States(self.game, self.rule_options, self.records.copy(), self.masks.copy(), self.memories.copy())

    def draw_from(self, starts: Any) -> None:
        """Have later resets draw from these starts or, with None, from all deals."""
        self.options["starts"] = self.pool = None if starts is None else begin_all(self.game, self.rule_options, starts)

    def _bind_kernels(self) -> None:
        verify(self.game, self.rule_options)
        self.kernels = kernels_for(self.game.rules)
        self._observe = getattr(self.kernels, f"observe_{self.options['observation']}")
        self._width, self._dtype = width_and_type(self.game.rules, self.options["observation"])
        self._room_for_one = (rows := np.empty((1, self._width), self._dtype)), rows[0]

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("kernels", "_observe", "_room_for_one")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(migrations.upgrade_engine(state, MEMORY))
        self.records = migrations.upgrade_records(self.records, self.game.rules.RECORD)
        self._bind_kernels()

    def seed(self, seed: int | Sequence[int | None] | None, slots: np.ndarray) -> None:
        """Seed these slots from one seed, or from a list in which each entry acts as in a single game."""
        if isinstance(seed, list | tuple | np.ndarray):
            if len(seed) != self.size:
                raise ValueError(f"a list of seeds needs one for each of {self.size} slots, not {len(seed)}")
            seeded = [slot for slot in slots if seed[slot] is not None]
            self.streams[seeded] = [chance.streams(seed[slot], np.zeros(1))[0] for slot in seeded]
        elif seed is not None:
            self.streams[slots] = chance.streams(seed, slots)  # type: ignore[arg-type]

    def start(self, slots: np.ndarray, start: Start = None) -> None:
        """Begin new games in these slots, from what `read_start` returned."""
        if not self.started and len(slots) < self.size:
            raise ValueError("the first reset must start every slot")
        if start is None and self.pool is not None:
            self.streams[slots] += chance.STRIDE
            self.load(slots, self.pool[chance.scramble(self.streams[slots]) % np.uint64(len(self.pool))])
        elif start is None:
            self.kernels.start_random(self.records, self.masks, slots, self.streams)
        elif isinstance(start, list):
            self.load(
                slots,
                begin_all(self.game, self.rule_options, [start[slot] for slot in slots] or start[:1])[: len(slots)],
            )
        elif isinstance(start, np.ndarray):
            self.deal(slots, start[slots])
        elif isinstance(start, Position):
            record = self.records[:1].copy()
            write_position(record[0], start)
            self.records[slots] = record
            self.kernels.start_set(self.records, self.masks, slots, False)
        else:
            self.deal_decks(slots, np.array([CODES[name] for name in start]))
        self._began(slots)

    def load(self, slots: np.ndarray, states: States) -> None:
        """Begin games from checked states, in these slots."""
        self.records[slots] = states._records
        self.masks[slots] = states._masks
        self._began(slots)

    def _began(self, slots: np.ndarray) -> None:
        if self.avoids_loops:
            self.memories[slots] = _NOTHING_NOTED
        self.started = True

    def deal(self, slots: np.ndarray, deals: np.ndarray, starts: States | None = None) -> None:
        """Begin the deals with these uint64 numbers, or else the starts with these indices, one in each slot."""
        if starts is not None:
            self.load(slots, starts[deals])
            return
        self.kernels.start_deals(self.records, self.masks, slots, deals)
        self._began(slots)

    def deal_decks(self, slots: np.ndarray, decks: np.ndarray) -> None:
        """Begin games from checked decks of card codes: one for each of the slots, or one for all."""
        self.records["deck"][slots] = decks
        self.kernels.start_set(self.records, self.masks, slots, True)
        self._began(slots)

    def restore(self, table_bytes: bytes, mask_bytes: bytes, memory_bytes: bytes = b"") -> None:
        """Take up saved games. Kernels index with these bytes, so all that they claim is checked first."""
        table_bytes = migrations.upgrade_saved_record(table_bytes, self.game.rules)
        sizes = [len(part) if isinstance(part, bytes) else None for part in (table_bytes, mask_bytes)]
        if sizes != [self.records.nbytes, self.masks.nbytes]:
            raise ValueError("this state is damaged: it has the wrong size")
        records = np.frombuffer(bytearray(table_bytes), self.records.dtype)
        masks = np.frombuffer(bytearray(mask_bytes), np.int8).reshape(self.masks.shape)
        if records["options"].tobytes() != self.records["options"].tobytes():
            raise ValueError("this state was saved with other rule options")
        if max(records["finished"].tobytes()) > 1 or not self.kernels.is_consistent(records, masks):
            raise ValueError("this state is damaged: its cards, score and legal moves do not agree")
        if not isinstance(memory_bytes, bytes) or len(memory_bytes) not in (0, self.size * MEMORY.itemsize):
            raise ValueError("this state is damaged: it has the wrong size")
        if self.avoids_loops:
            self.memories = np.frombuffer(bytearray(memory_bytes or self.memories.nbytes), MEMORY)
        self.records, self.masks, self.started = records, masks, True

    def step(self, actions: Any, restart_ended: bool = False) -> Step:
        """Play a move in every running game. An ended one ignores its move, and waits or restarts."""
        moves = self._check_moves(actions)
        size = self.size
        step = Step(
            np.empty((size, self._width), self._dtype),
            np.empty_like(self.masks),
            np.empty(size, np.float32),
            np.empty(size, np.bool_),
            np.empty(size, np.bool_),
            np.empty(size, np.int64),
            np.empty(size, np.bool_),
            np.empty(size, np.bool_),
        )
        redrawn = np.flatnonzero(self.ended) if restart_ended and self.pool is not None else None
        settings = self.step_limit, restart_ended and redrawn is None, self.pay_wins, self.avoids_loops

        def play(*arrays: np.ndarray) -> None:
            records, masks, memories, streams, moves, observations, *outcomes = arrays
            if (cleared := self.kernels.step(records, masks, memories, streams, moves, *settings, *outcomes)) >= 0:
                warn_of_clearing(self.game, records[cleared:])
            self._observe(records, observations)

        in_slices(play, (self.records, self.masks, self.memories, self.streams, moves, *step), self.num_threads)
        if redrawn is not None and len(redrawn):
            self.start(redrawn)
            step.observations[redrawn] = self.observe(redrawn)
            step.masks[redrawn] = self.offered(redrawn)
            step.terminated[redrawn] = step.truncated[redrawn] = step.won[redrawn] = False
            step.scores[redrawn] = self.records["score"][redrawn]
        if self.warns and np.count_nonzero(step.illegal):
            self.warn_of_illegal_move()
        return step

    @property
    def ended(self) -> np.ndarray:
        return self.records["finished"] | (self.records["steps"] >= self.step_limit)

    def offered(self, slots: np.ndarray | None = None) -> np.ndarray:
        """A new array of the masks that players are given, in these slots or in all."""
        masks = self.masks.copy() if slots is None else self.masks[slots]
        if not self.avoids_loops:
            return masks
        if slots is None:
            self.kernels.avoid_loops(self.records, self.memories, masks)
        else:
            self.kernels.avoid_loops(self.records.take(slots), self.memories.take(slots), masks)
        return masks

    def observe(self, slots: np.ndarray | None = None, kind: str | None = None) -> np.ndarray:
        """These slots' observations, of the kind in the options unless another is asked for."""
        records = self.records if slots is None else self.records.take(slots)
        if kind is not None:
            width, dtype = width_and_type(self.game.rules, kind)
            observations = np.empty((len(records), width), dtype)
            getattr(self.kernels, f"observe_{kind}")(records, observations)
            return observations
        observations = np.empty((len(records), self._width), self._dtype)
        self._observe(records, observations)
        return observations

    def observe_first(self) -> np.ndarray:
        """The observation of a batch of one, with the least work."""
        rows, row = self._room_for_one
        self._observe(self.records, rows)
        return row.copy()

    def keep(self, slots: np.ndarray) -> None:
        """Shrink the batch to these slots."""
        self.records, self.masks, self.streams = self.records.take(slots), self.masks[slots], self.streams[slots]
        self.size = len(slots)
        if self.avoids_loops:
            self.memories = self.memories.take(slots)

    def position(self, slot: int) -> Position:
        self.require_started()
        return read_position(self.records[slot], self.game.rules.PLACES)

    def perfect_score(self, slot: int) -> int:
        return int(self.perfect_scores()[slot])

    def perfect_scores(self) -> np.ndarray:
        """What each game would be won with, were it over as it stands."""
        scores = np.empty(self.size, np.int64)
        self.kernels.perfect_scores(self.records, scores)
        return scores

    def deck(self, slot: int) -> tuple[str, ...]:
        """The deck that a slot was dealt from."""
        return tuple(NAMES[card] for card in self.records["deck"][slot])

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("call reset() first")

    def refuse_illegal_move(self, slot: int, move: int) -> None:
        legal = ", ".join(self.moves[index] for index in np.flatnonzero(self.masks[slot]))
        where = f" in slot {slot}" if self.size > 1 else ""
        raise ValueError(f"illegal move {self.moves[move]} (action {move}){where}; legal moves: {legal}")

    def warn_of_illegal_move(self) -> None:
        if self.warns:
            self.warns = False
            warnings.warn(
                "an illegal move changed nothing but counted as a step. Choose among the legal moves in "
                "info['action_mask'] or action_masks(), or pass on_illegal='raise'.",
                stacklevel=4,
            )

    def _check_moves(self, actions: Any) -> np.ndarray:
        self.require_started()
        moves = check_moves(actions, self.size, len(self.moves))
        if self.options["on_illegal"] == "raise":
            for slot in np.flatnonzero(~self.ended & (self.masks[np.arange(self.size), moves] == 0))[:1]:
                self.refuse_illegal_move(slot, moves[slot])
        return moves


def warn_of_clearing(game: Game, records: np.ndarray) -> None:
    """Of the first of these tables, once for each game."""
    if game not in _warned_of_clearing:
        _warned_of_clearing.add(game)
        perfect = np.empty(1, np.int64)
        kernels_for(game.rules).perfect_scores(records[:1], perfect)
        warnings.warn(
            f"a game of {game.id} ended with all its piles cleared, but is not won: its `score` is "
            f"{records['score'][0]}, and its `perfect_score` {perfect[0]}",
            stacklevel=4,
        )


def check_moves(actions: Any, size: int, count: int) -> np.ndarray:
    """One action in `range(count)` for each of `size` games."""
    given = np.asarray(actions)
    if given.shape != (size,):
        raise ValueError(f"actions must have shape ({size},), not {given.shape}")
    if given.dtype.kind not in "iu" and size:
        raise ValueError(f"actions must be integers, not {given.dtype}")
    moves = np.empty(size, np.uint16)
    slot = narrow_moves(np.ascontiguousarray(given, np.int64), count, moves)
    if slot >= 0:
        raise ValueError(f"action {given[slot]} in slot {slot} is outside 0 to {count - 1}")
    return moves
