"""One game as a Gymnasium environment."""

import operator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from patience_gym import migrations
from patience_gym.api import SeededDeals
from patience_gym.engine.batch import Engine, warn_of_clearing
from patience_gym.engine.render import RENDER_METADATA, check_render_mode, render_slot
from patience_gym.engine.starts import read_start
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.rules.positions import unseen_slots
from patience_gym.sampling import MoveSpace

_ONLY_SLOT = np.zeros(1, np.int64)


class SavedState(NamedTuple):
    game: str
    table: bytes
    mask: bytes
    format: int = 1
    memory: bytes = b""  # for `avoid_loops`


class PatienceEnv(SeededDeals, gym.Env[np.ndarray, np.int64]):
    """What `gym.make` builds, inside the wrapper that cuts a game off at the step limit."""

    metadata = RENDER_METADATA
    _truncates = False  # only if it is given a limit of its own

    def __init__(self, game: str | Game, render_mode: str | None = None, **options: Any) -> None:
        self.render_mode = check_render_mode(render_mode)
        self.engine = Engine(game, 1, **options)
        self._truncates = options.get("max_episode_steps") is not None
        self._seed_deals(self.np_random_seed)
        self.action_names = self.engine.moves
        self.action_space = MoveSpace(len(self.action_names))
        self.observation_space = self.engine.observation_space

    @property
    def position(self) -> Position:
        """The piles and the stock. This shows the order of unseen cards, so it is not for agents."""
        return self.engine.position(0)

    def action_masks(self) -> np.ndarray:
        self.engine.require_started()
        return self.engine.offered()[0].astype(np.bool_)

    def save_state(self) -> SavedState:
        """A copy of the game in progress, for `restore_state`. It is cheap, and can be pickled."""
        self.engine.require_started()
        engine = self.engine
        memory = engine.memories.tobytes()
        return SavedState(engine.game.id, engine.records.tobytes(), engine.masks.tobytes(), memory=memory)

    def restore_state(self, state: SavedState) -> tuple[np.ndarray, dict[str, Any]]:
        """Go back to a saved game. Returns the observation and info, like `reset`."""
        engine = self.engine
        if not isinstance(state, SavedState) or state.game != engine.game.id:
            raise ValueError(f"restore_state needs what save_state returned for {engine.game.id}")
        if state.format != SavedState._field_defaults["format"]:
            raise ValueError(f"this state has format {state.format}, which is newer: upgrade patience-gym")
        engine.restore(state.table, state.mask, migrations.upgrade_saved_memory(state.memory))
        return self._report_start()

    def reshuffle_unseen(self, rng: np.random.Generator | int | None = None) -> None:
        """Shuffle the cards that a player cannot see. The observation and the legal moves stay as they are."""
        self.engine.require_started()
        if self.engine.options["observation"] == "open":  # which shows every card
            return
        table = self.engine.records[0]
        slots = unseen_slots(table, self.engine.game.rules.STOCK_FACE_UP)
        unseen = np.sort(table["deck"][slots])  # so that the result says nothing about the true order
        (self.np_random if rng is None else np.random.default_rng(rng)).shuffle(unseen)
        table["deck"][slots] = unseen

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        start = None if options is None else read_start(self.engine.game, options, 1, self.engine.rule_options)
        self.engine.seed(seed, _ONLY_SLOT)
        super().reset(seed=None if seed is None else int(seed))
        self.engine.start(_ONLY_SLOT, start)
        return self._report_start()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        engine = self.engine
        if not engine.started:  # a call costs a hundredth of a step
            engine.require_started()
        move = self._check_move(action)
        mask = np.empty(len(self.action_names), np.int8)
        reward, terminated, score, won, illegal, is_cleared = engine.kernels.step_first(
            engine.records, engine.masks, engine.memories, move, engine.pay_wins, engine.avoids_loops, mask
        )
        if is_cleared:
            warn_of_clearing(engine.game, engine.records)
        if illegal:
            engine.warn_of_illegal_move()
        observation, info = self._report(mask, score, won, illegal)
        truncated = self._truncates and bool(engine.records["steps"][0] >= engine.step_limit)
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return render_slot(self.engine, 0, self.render_mode)

    def _check_move(self, action: Any) -> int:
        try:
            move = operator.index(action)
        except TypeError:
            move = -1
        if not 0 <= move < len(self.action_names) or action is True or action is False:
            raise ValueError(f"an action is an integer from 0 to {len(self.action_names) - 1}, not {action!r:.60}")
        if self.engine.options["on_illegal"] == "raise" and not self.engine.masks[0, move]:
            self.engine.refuse_illegal_move(0, move)
        return move

    def _report_start(self) -> tuple[np.ndarray, dict[str, Any]]:
        return self._report(self.engine.offered()[0], int(self.engine.records["score"][0]), False, False)

    def _report(self, mask: np.ndarray, score: int, won: bool, illegal: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation = self.engine.observe_first()
        return observation, {"action_mask": mask, "score": score, "is_success": won, "illegal": illegal}
