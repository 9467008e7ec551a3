"""What must hold for every game, checked along random play."""

import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np
from gymnasium.utils.env_checker import check_env

from patience_gym.engine.symmetry import check_symmetries
from patience_gym.engine.verification import cause_of, compare_with_class, pick_move
from patience_gym.env import PatienceEnv
from patience_gym.game import Game
from patience_gym.rules import RulesError
from patience_gym.simulator import Simulator
from patience_gym.testing.blindness import check_blindness, with_unseen_reversed
from patience_gym.vector import PatienceVectorEnv

PICTURES_EVERY = 7  # steps, since drawing is slow


def run_suite(game: Game, options: Mapping[str, Any], deals: int) -> list[str]:
    """Raise RulesError at the first fault in so many deals. Return the warnings that are about the game."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compare_with_class(game, options, range(deals))
        _check_play(game, {"avoid_loops": False, **options}, deals)  # so that every legal move is tried
    return [str(warning.message) for warning in caught if game.id in str(warning.message)]


def _check_play(game: Game, options: Mapping[str, Any], deals: int) -> None:
    rng = np.random.default_rng(0)
    env = PatienceEnv(game, **options)
    endings = 0
    for deal in range(deals):
        played: list[str] = []
        try:
            endings += _check_deal(env, options, deal, rng, played)
        except Exception as error:
            if len(played) >= 30:
                played[:-10] = [f"{len(played) - 10} moves and"]
            raise RulesError(
                f"{game.id}, deal {deal}, after {' '.join(played) or 'no moves'}: {cause_of(error)}"
            ) from None
    _require(
        endings,
        f"{game.id}: no random game ended within {game.step_limit:,} steps. If moves can go round in circles, "
        "say which with `is_idle` or, if they name cards or take runs, add RESIGN",
    )

    for observation in ("default", "compact"):
        check_env(PatienceEnv(game, observation=observation, **options), skip_render_check=True)
    for mode in ("ansi", "rgb_array"):
        env.render_mode = mode
        env.render()
    copy = pickle.loads(cloudpickle.dumps(env))
    _require(
        np.array_equal(copy.reset()[0], env.reset()[0]), f"a pickled {game.id} does not go on as the original does"
    )


def _check_deal(
    env: PatienceEnv, options: Mapping[str, Any], deal: int, rng: np.random.Generator, played: list[str]
) -> bool:
    """Play a deal at random, adding each move's name to `played`. Return whether the game ended."""
    game = env.engine.game
    twin = PatienceEnv(game, **options)
    batch = PatienceVectorEnv(game, 1, **options)
    simulator = Simulator(game, observation="compact", **env.engine.rule_options)
    observation, info = env.reset(options={"deal": deal})
    batch.reset(options={"deal": deal})
    check_symmetries(game, env.engine.records)
    _check_state(env, twin, observation, info)
    for step in range(game.step_limit):
        _require(info["score"] <= env.engine.perfect_score(0), "the score is above `perfect_score`")
        if step % PICTURES_EVERY == 0:
            check_blindness(env, twin, simulator, rng)
        action = pick_move(game, np.flatnonzero(info["action_mask"]), rng)
        played.append(env.action_names[action])
        observation, reward, is_over, _, info = env.step(action)
        observations, rewards, terminated, _, _ = batch.step([action])
        agree = np.array_equal(observations[0], observation) and rewards[0] == reward and terminated[0] == is_over
        _require(agree, "a batch and a single game disagree")
        _check_state(env, twin, observation, info)
        if is_over:
            return True
    return False


def _check_state(env: PatienceEnv, twin: PatienceEnv, observation: np.ndarray, info: Mapping[str, Any]) -> None:
    _require(observation in env.observation_space, "the observation is outside its space")
    _require(info["action_mask"].any(), "the game goes on, but no move is legal")
    try:
        twin.restore_state(env.save_state())
    except ValueError:
        raise RulesError("a card is lost or in two places, or the score is not that of the cards") from None

    position = with_unseen_reversed(env.position, env.engine.game.rules.STOCK_FACE_UP)
    try:
        twin_observation, twin_info = twin.reset(options={"position": position})
    except RulesError:
        raise
    except ValueError as error:
        raise RulesError(f"a position that arose in play is refused: {error}") from None
    agree = all(np.array_equal(twin_info[key], info[key]) for key in ("action_mask", "score"))
    _require(
        agree and np.array_equal(twin_observation, observation),
        "the observation or the legal moves depend on more than a player can see",
    )


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise RulesError(fault)
