"""What must hold for every game, checked along random play."""

import pickle
import warnings
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np
from gymnasium.utils.env_checker import check_env

from patience_gym.engine.symmetry import check_symmetries
from patience_gym.engine.verification import RESIGNING, compare_with_class
from patience_gym.env import PatienceEnv
from patience_gym.game import STEP_LIMIT, Game
from patience_gym.rules import RulesError
from patience_gym.sampling import sample_legal
from patience_gym.simulator import Simulator
from patience_gym.testing.blindness import check_blindness, with_unseen_reversed
from patience_gym.vector import PatienceVectorEnv

PICTURES_EVERY = 7  # steps; drawing is slow


def require(holds: object, fault: str) -> None:
    if not holds:
        raise RulesError(fault)


def run_suite(game: Game, options: Mapping[str, Any], deals: int) -> list[str]:
    """Returns the warnings that are about the game."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compare_with_class(game, options, range(deals))
        _check_play(game, {"avoid_loops": False, **options}, deals)  # the rules are checked on every legal move
    return [str(warning.message) for warning in caught if game.id in str(warning.message)]


def _check_play(game: Game, options: Mapping[str, Any], deals: int) -> None:
    rng, endings = np.random.default_rng(0), 0
    env, twin = (PatienceEnv(game, **options) for _ in range(2))
    batch = PatienceVectorEnv(game, 1, **options)
    for deal in range(deals):
        played: list[str] = []
        try:
            endings += _check_deal(env, twin, batch, deal, rng, played)
        except Exception as error:
            cause = str(error) if isinstance(error, RulesError) else f"{type(error).__name__}: {error}"
            moves = " ".join(played if len(played) < 30 else [f"{len(played) - 10} moves and", *played[-10:]])
            raise RulesError(f"{game.id}, deal {deal}, after {moves or 'no moves'}: {cause}") from None
    if not endings:
        raise RulesError(
            f"{game.id}: no random game ended within {STEP_LIMIT:,} steps. If moves can go round in circles, "
            "say which with `is_idle` or, if they name cards, add RESIGN"
        )
    for observation in ("default", "compact"):
        check_env(PatienceEnv(game, observation=observation, **options), skip_render_check=True)
    for mode in ("ansi", "rgb_array"):
        env.render_mode = mode
        env.render()
    copy = pickle.loads(cloudpickle.dumps(env))
    require(np.array_equal(copy.reset()[0], env.reset()[0]), f"a pickled {game.id} does not go on as the original does")


def _check_deal(
    env: PatienceEnv,
    twin: PatienceEnv,
    batch: PatienceVectorEnv,
    deal: int,
    rng: np.random.Generator,
    played: list[str],
) -> bool:
    """Returns whether the game ended."""
    observation, info = env.reset(options={"deal": deal})
    batch.reset(options={"deal": deal})
    check_symmetries(env.engine.game, env.engine.records)
    over, resign = False, env.engine.game.rules.RESIGN
    simulator = Simulator(env.engine.game, observation="compact", **env.engine.rule_options)
    while not over and len(played) < STEP_LIMIT:
        require(observation in env.observation_space, "the observation is outside its space")
        require(info["score"] <= env.engine.perfect_score(0), "the score is above `perfect_score`")
        _check_state(env, twin, observation, info)
        if len(played) % PICTURES_EVERY == 0:
            check_blindness(env, twin, simulator, rng)
        mask = info["action_mask"].copy()
        if resign >= 0 and rng.random() > RESIGNING:
            mask[resign] = 0
        action = int(sample_legal(mask, rng))
        played.append(env.action_names[action])
        observation, reward, over, _, info = env.step(action)
        in_batch = batch.step([action])
        same = np.array_equal(in_batch[0][0], observation) and (in_batch[1][0], in_batch[2][0]) == (reward, over)
        require(same, "a batch and a single game disagree")
    _check_state(env, twin, observation, info)
    return over


def _check_state(env: PatienceEnv, twin: PatienceEnv, observation: np.ndarray, info: Mapping[str, Any]) -> None:
    require(info["action_mask"].any(), "the game goes on, but no move is legal")
    try:
        twin.restore_state(env.save_state())
    except ValueError:
        raise RulesError("a card is lost or in two places, or the score is not that of the cards") from None
    other = with_unseen_reversed(env.position, env.engine.game.rules.STOCK_FACE_UP)
    try:
        seen, told = twin.reset(options={"position": other})
    except RulesError:
        raise
    except ValueError as error:
        raise RulesError(f"a position that arose in play is refused: {error}") from None
    same = np.array_equal(seen, observation) and np.array_equal(told["action_mask"], info["action_mask"])
    same &= told["score"] == info["score"]
    require(same, "the observation or the legal moves depend on more than a player can see")
