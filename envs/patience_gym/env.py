"""One game as a Gymnasium environment."""

import operator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from patience_gym import migrations
from patience_gym.api import GymnasiumAPI
from patience_gym.engine.batch import warn_of_clearing
from patience_gym.engine.kernels import ONLY_LOOK, step_single
from patience_gym.engine.render import RENDER_METADATA, render_slot
from patience_gym.engine.starts import read_start
from patience_gym.engine.states import FORMAT
from patience_gym.engine.unseen import shuffle_unseen
from patience_gym.game import Game
from patience_gym.position import Position
from patience_gym.sampling import MoveSpace

_ONLY_SLOT = np.zeros(1, np.int64)


class SavedState(NamedTuple):
    """A game in progress, as `save_state` returns it."""

    game: str  # its id
    table: bytes  # its record
    mask: bytes
    format: int = FORMAT
    memory: bytes = b""  # for `avoid_loops`


class PatienceEnv(GymnasiumAPI, gym.Env[np.ndarray, np.int64]):
    """One game. `gym.make` builds this, and it is `env.unwrapped`. It can be pickled or copied in mid-game.

    Args:
        game: A game, or its id.
        render_mode: "ansi" for text, "rgb_array" for pixels of a fixed size, or "human", which shows each step as a
            picture in a notebook and as text elsewhere. In text, a star marks the card that just arrived.
        **options: The game's options. The environment itself truncates a game only if `max_episode_steps` is one.
            Otherwise a wrapper from `gym.make` does.

    Attributes:
        action_names: The name of each action.
    """

    metadata = RENDER_METADATA
    _truncates = False

    def __init__(self, game: str | Game, render_mode: str | None = None, **options: Any) -> None:
        self.open_engine(game, 1, render_mode, options)
        self._seed_deals(self.np_random_seed)
        self._truncates = options.get("max_episode_steps") is not None
        self.action_space = MoveSpace(len(self.action_names))
        self.observation_space = self.engine.observation_space

    @property
    def position(self) -> Position:
        """Where every card lies. This shows the order of unseen cards, so it is not for agents."""
        return self.engine.position(0)

    def action_masks(self) -> np.ndarray:
        """Return the moves that are offered, as bools."""
        return super().action_masks()[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin a new game, and return its observation and info. Bad input raises `ValueError` and changes nothing.

        Args:
            seed: It decides this deal and those that follow. With none, they follow from `np_random_seed`, or from a
                generator assigned to `np_random`.
            options: A dict with one of "deal", "deck" and "position".
        """
        start = None if options is None else read_start(self.engine.game, options, 1, self.engine.rule_options)
        self.engine.seed(seed, _ONLY_SLOT)
        super().reset(seed=None if seed is None else int(seed))
        self.engine.start(_ONLY_SLOT, start)
        return self._look()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play `action`. Return the observation, the reward, `terminated`, `truncated` and the info.

        An action outside the space raises `ValueError`.
        """
        engine = self.engine
        engine.require_started()
        try:
            move = operator.index(action)
        except TypeError:
            move = -1
        if not 0 <= move < len(self.action_names) or type(action) is bool:
            raise ValueError(f"an action is an integer from 0 to {len(self.action_names) - 1}, not {action!r:.60}")
        if engine.options["on_illegal"] == "raise" and not engine.masks[0, move]:
            raise engine.illegal_move_error(engine.masks, 0, move)
        return self._play(move)

    def render(self) -> Any:
        """Return text or pixels, or show the game, as `render_mode` says."""
        return render_slot(self.engine, 0, self.render_mode)

    def save_state(self) -> SavedState:
        """Return a copy of the game in progress, for `restore_state`. It is cheap, and can be pickled."""
        engine = self.engine
        engine.require_started()
        memory = engine.memories.tobytes()
        return SavedState(engine.game.id, engine.records.tobytes(), engine.masks.tobytes(), memory=memory)

    def restore_state(self, state: SavedState) -> tuple[np.ndarray, dict[str, Any]]:
        """Go back to `state`, and return its observation and info. A damaged state raises `ValueError`.

        The step limit of `gym.make` is in a wrapper, so this does not wind it back.
        """
        if not isinstance(state, SavedState) or state.game != self.engine.game.id:
            raise ValueError(f"restore_state needs what save_state returned for {self.engine.game.id}")
        if state.format != FORMAT:
            raise ValueError(f"this state has format {state.format}, which is newer: upgrade patience-gym")
        self.engine.restore(state.table, state.mask, migrations.upgrade_saved_memory(state.memory))
        return self._look()

    def reshuffle_unseen(self, rng: np.random.Generator | int | None = None) -> None:
        """Shuffle the cards that a player cannot see. The observation and the legal moves stay as they are.

        Args:
            rng: A generator or a seed. By default, `np_random` is used.
        """
        self.engine.require_started()
        if self.engine.options["observation"] != "open":  # which shows every card
            generator = self.np_random if rng is None else np.random.default_rng(rng)
            stream = generator.integers(2**64, size=1, dtype=np.uint64)
            shuffle_unseen(self.engine.description, self.engine.records, stream)

    def _look(self) -> tuple[np.ndarray, dict[str, Any]]:
        observation, *_, info = self._play(ONLY_LOOK)
        info["is_success"] = False  # only a step reports a win
        return observation, info

    def _play(self, move: int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        engine = self.engine
        mask = np.empty(len(self.action_names), np.int8)
        reward, score, terminated, won, illegal, is_cleared = step_single(
            engine.description, engine.records, engine.masks, engine.memories, move, engine.pay_wins, mask
        )
        if is_cleared:
            warn_of_clearing(engine.game, engine.records)
        if illegal:
            engine.warn_of_illegal_move()
        if self.render_mode == "human":
            self.render()
        truncated = self._truncates and bool(engine.records["steps"][0] >= engine.step_limit)
        info = {"action_mask": mask, "score": score, "is_success": won, "illegal": illegal}
        return engine.observe_single(), reward, terminated, truncated, info
