"""Wrappers for language models, and for libraries that expect the action mask inside the observation."""

import string
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from patience_gym.dialogue import RETRIES, Dialogue, instructions
from patience_gym.options import check_count, refuse_unknown

LONGEST_TEXT = 100_000  # characters


class Style(NamedTuple):
    """The keys, and the type of mask, that one library expects."""

    observation_key: str
    mask_key: str
    mask_type: Any

    def space(self, observations: gym.Space, moves: Any) -> spaces.Dict:
        masks = spaces.Box(0, 1, (int(moves.n),), self.mask_type)
        return spaces.Dict({self.observation_key: observations, self.mask_key: masks})

    def combine(self, observation: np.ndarray, mask: np.ndarray) -> dict[str, np.ndarray]:
        return {self.observation_key: observation, self.mask_key: mask.astype(self.mask_type)}


STYLES = {"rllib": Style("observations", "action_mask", np.float32), "tianshou": Style("obs", "mask", np.bool_)}


class MaskInObservation(gym.ObservationWrapper[Any, Any, np.ndarray], gym.utils.RecordConstructorArgs):
    """Puts the action mask beside the observation, in a dict.

    Args:
        env: One game or a batch.
        style: "rllib" for the keys "observations" and "action_mask", or "tianshou" for "obs" and "mask".
    """

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> Any:
        return MaskInObservations(env, *args, **kwargs) if isinstance(env, VectorEnv) else super().__new__(cls)

    def __init__(self, env: gym.Env[np.ndarray, Any], style: str = "rllib") -> None:
        refuse_unknown([style], STYLES, "style")
        gym.utils.RecordConstructorArgs.__init__(self, style=style)
        gym.ObservationWrapper.__init__(self, env)
        self.observation_key, self.mask_key, self.mask_type = STYLES[style]
        self.observation_space = STYLES[style].space(env.observation_space, env.action_space)

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        style = Style(self.observation_key, self.mask_key, self.mask_type)
        return style.combine(observation, self.env.get_wrapper_attr("action_masks")())


class MaskInObservations(VectorWrapper):
    """What `MaskInObservation` makes of a batch."""

    def __init__(self, env: VectorEnv, style: str = "rllib") -> None:
        refuse_unknown([style], STYLES, "style")
        super().__init__(env)
        self.style = STYLES[style]
        self.single_observation_space = self.style.space(env.single_observation_space, env.single_action_space)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._masks = np.zeros(self.observation_space[self.style.mask_key].shape, np.int8)  # type: ignore[index]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._combine(observations, infos), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        for slot in np.flatnonzero(infos.get("_final_obs", ())):
            last_mask = infos["final_info"]["action_mask"][slot]
            infos["final_obs"][slot] = self.style.combine(infos["final_obs"][slot], last_mask)
        return self._combine(observations, infos), rewards, terminated, truncated, infos

    def _combine(self, observations: np.ndarray, infos: dict[str, Any]) -> dict[str, np.ndarray]:
        """A partial reset reports only its own slots' masks, so the latest mask of every slot is kept."""
        np.copyto(self._masks, infos["action_mask"], where=infos["_action_mask"][:, None])
        return self.style.combine(observations, self._masks)


class TextGame(gym.Wrapper[str, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """One game for a language model: an observation is a prompt, and an action is a reply in prose.

    The first prompt has the rules, and each has the cards and the legal moves. A reply with no clear and legal move is
    an illegal move, and the next prompt gives the reason.

    Args:
        env: One game, from `gym.make`.
        retries: How many more tries follow a refused reply. If they all fail, the game is truncated.
    """

    def __init__(self, env: gym.Env[Any, Any], retries: int = RETRIES) -> None:
        if not isinstance(env, gym.Env) or not hasattr(env.unwrapped, "engine"):
            raise ValueError(f"TextGame wraps one patience game from gym.make, not {env!s:.60}")
        gym.utils.RecordConstructorArgs.__init__(self, retries=retries)
        gym.Wrapper.__init__(self, env)
        self._engine = env.get_wrapper_attr("engine")
        if self._engine.options["observation"] == "open":
            raise ValueError("a prompt never shows the order of the stock, so it takes no open observation")
        self._engine.warns = False  # The prompts report illegal moves.
        self.retries = check_count("retries", retries, 0)
        self.instructions = instructions(self._engine.game, self._engine.rule_options, self.retries)
        self._dialogue = Dialogue(self._engine.game, self._engine.rule_options, self.retries)
        characters = "".join(sorted({*string.printable, *self.instructions}))
        self.observation_space = spaces.Text(LONGEST_TEXT, charset=characters)
        self.action_space = spaces.Text(LONGEST_TEXT, min_length=0, charset=characters)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[str, dict[str, Any]]:
        """Begin a new game from the usual `seed` and `options`, and return its first prompt and its info."""
        _, info = self.env.reset(seed=seed, options=options)
        self._dialogue = Dialogue(self._engine.game, self._engine.rule_options, self.retries)
        return self.instructions + self._prompt(info), info

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict[str, Any]]:
        """Play `action`, which is a reply. Return the next prompt, the reward, `terminated`, `truncated` and the info.

        Markdown, LaTeX and reasoning inside `<think>` are ignored. Cards may be in words or symbols. A card may stand
        for its pile, and a pile for its card. The move is:

        - the one after the last label, as in `Move: 7H>8S`, `{"move": "7H>8S"}`, `\\boxed{7H>8S}` or
          `<answer>7H>8S</answer>`;
        - else the one that the reply says it chooses, or one that begins a line and stands alone;
        - else the only one that it neither rejects nor plans for later.

        A card alone means its move, if it has only one. Where cards have copies, a pile can choose among them, as in
        "the 7H from pile 2". A reply that leaves two moves open is refused, as is a move of a run to a gap that does
        not say which cards it takes.
        """
        self._engine.require_started()
        dialogue = self._dialogue
        dialogue.look(self._engine.observe(kind="compact"))  # `restore_state` may have changed it since the prompt
        move = dialogue.hear(action)
        if dialogue.refusals and self._engine.options["on_illegal"] == "raise":
            raise ValueError(dialogue.news)
        _, reward, terminated, truncated, info = self.env.step(move)
        dialogue.note(move)
        return self._prompt(info), reward, terminated, truncated or dialogue.is_forfeit, info

    def _prompt(self, info: dict[str, Any]) -> str:
        return self._dialogue.prompt(self._engine.observe(kind="compact"), info["action_mask"])
