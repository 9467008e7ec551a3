"""What must hold for every registered game."""

import copy
import json
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from helpers import FIXTURES, NARROW, legal, play, random_moments, with_unseen_reversed
from model import PACK, AcesUp, model_of
from model_classics import Spider
from patience_agents import make_vec_env
from patience_gym import sample_legal
from patience_gym.games import MAIN, RELATIVES, SHIPPED, SPIDERS
from pinning import fingerprint

VARIANTS = [
    *((game.id, {}) for game in MAIN + RELATIVES),
    ("AcesUp-v0", {"lone_moves": False}),
    ("AcesUp-v0", {"forced_discards": True}),
    ("AcesUp-v0", NARROW),
    ("UpAndUp-v0", {"cards": 10}),
    ("UpAndUp-v0", {"cards": 17}),
    ("UpAndUpWinnable-v0", {"cards": 23}),
]
OBSERVATIONS = pytest.mark.parametrize("observation", ["default", "compact"])


@OBSERVATIONS
@pytest.mark.filterwarnings("ignore:an illegal move")
def test_passes_both_checkers(env_id, observation):
    check_env(gym.make(env_id, observation=observation).unwrapped)
    check_sb3_env(gym.make(env_id, observation=observation).unwrapped)


@pytest.mark.parametrize(("game", "options"), VARIANTS, ids=str)
def test_follows_the_plain_model(game, options):
    env = gym.make(game, avoid_loops=False, **options)
    rng = np.random.default_rng(0)
    for deal in range(40):
        observation, info = env.reset(options={"deal": deal})
        model = model_of(game, env.unwrapped.position, **options)
        terminated = False
        cards = Counter(model.position.cards)
        assert cards.total() == options.get("cards", 52)
        while not terminated:
            assert legal(env) == model.legal()
            assert info["action_mask"].tolist() == env.unwrapped.action_masks().tolist()
            assert observation in env.observation_space
            before = model
            move = env.unwrapped.action_names[sample_legal(info["action_mask"], rng)]
            model = model if move == "end" else model.play(move)
            observation, reward, terminated, _, info = play(env, move)
            assert env.unwrapped.position == model.position
            assert (info["score"], reward) == (model.score(), model.score() - before.score())
            assert (terminated, info["is_success"], info["illegal"]) == (model.over(), model.won(), False)
        assert legal(env) == {"end"}
        missing = cards - Counter(env.unwrapped.position.cards)
        assert missing.total() == (info["score"] if isinstance(model, AcesUp) else 0)


@pytest.mark.parametrize("game", [game.id for game in SPIDERS])
def test_spider_follows_the_plain_model(game):
    """The recorded game is a win, so it has gaps and finished suits, which random play seldom reaches."""
    pinned = json.loads((FIXTURES / "playthroughs.json").read_text())[game]
    env = gym.make(game, avoid_loops=False)
    env.reset(options={"deal": pinned["deal"]})
    model = Spider(env.unwrapped.position)
    for move in pinned["moves"].split():
        assert legal(env) == model.legal()
        model.play(move)
        info = play(env, move)[4]
        assert (env.unwrapped.position.piles, info["score"]) == (tuple(map(tuple, model.piles)), model.score())
    assert info["is_success"]


@OBSERVATIONS
@pytest.mark.parametrize("reward", ["score", "win"])
@pytest.mark.filterwarnings("ignore:an illegal move")
def test_the_three_apis_agree_move_for_move(env_id, observation, reward):
    options = {"observation": observation, "reward": reward, "max_episode_steps": 30}
    single = gym.make(env_id, **options)
    rng = np.random.default_rng(1)
    vector = gym.make_vec(env_id, 3, autoreset_mode="SameStep", **options)
    native = make_vec_env(env_id, 3, seed=5, **options)
    seen, info = single.reset(seed=5)
    seen_by_vector, infos = vector.reset(seed=5)
    seen_by_native = native.reset()
    for _ in range(400):
        assert np.array_equal(seen_by_vector, seen_by_native)
        assert np.array_equal(seen, seen_by_vector[0])
        assert np.array_equal(infos["action_mask"], native.env_method("action_masks"))
        assert all(np.array_equal(info[key], infos[key][0]) for key in info)
        actions = sample_legal(infos["action_mask"] | (rng.random() < 0.1), rng)
        seen, paid, terminated, truncated, info = single.step(actions[0])
        seen_by_vector, rewards, terminations, truncations, infos = vector.step(actions)
        seen_by_native, native_rewards, dones, native_infos = native.step(actions)
        assert (paid, terminated, truncated) == (rewards[0], terminations[0], truncations[0])
        assert (rewards.tolist(), (terminations | truncations).tolist()) == (
            native_rewards.tolist(),
            dones.tolist(),
        )
        assert all(np.array_equal(info[key], native_infos[0][key]) for key in info)
        if terminated or truncated:
            assert np.array_equal(seen, infos["final_obs"][0])
            assert np.array_equal(seen, native_infos[0]["terminal_observation"])
            assert all(np.array_equal(info[key], infos["final_info"][key][0]) for key in info)
            seen, info = single.reset()


@OBSERVATIONS
def test_observation_shows_all_that_is_known_and_no_more(env_id, observation):
    env, twin = (gym.make(env_id, observation=observation) for _ in range(2))
    positions = {}
    for seen in random_moments(env, 10):
        position = env.unwrapped.position
        assert np.array_equal(seen, twin.reset(options={"position": with_unseen_reversed(env)})[0])
        piles = [pile[down:] for pile, down in zip(position.piles, position.down or [0] * 32, strict=False)]
        known = piles, position.extras, position.stock[: position.seen], len(position.stock), sorted(position.cards)
        assert positions.setdefault(seen.tobytes(), known) == known


@pytest.mark.parametrize("env_id", [game.id for game in SHIPPED])
def test_a_recorded_game_pins_the_id(env_id):
    pinned = json.loads((FIXTURES / "playthroughs.json").read_text())[env_id]
    assert fingerprint(env_id, pinned["deal"], pinned["moves"].split()) == pinned


@pytest.mark.parametrize("start", ["numbered", "random"])
def test_shuffles_are_uniform(start):
    envs = gym.make_vec("AcesUp-v0", 52_000, observation="compact")
    envs.reset(seed=0, options={"deal": np.arange(52_000)} if start == "numbered" else None)
    decks = envs.engine.records["deck"].astype(int)
    assert (np.sort(decks) == np.arange(52)).all()
    by_place = np.bincount((decks + 52 * np.arange(52)).ravel())
    assert stats.chi2.sf(stats.chisquare(by_place).statistic * 51 / 52, 51**2) > 1e-4
    for first, second in ((decks[:, 0], decks[:, 1]), (decks[:, 50], decks[:, 51])):
        pairs = np.bincount(first * 52 + second, minlength=52**2).reshape(52, 52)
        assert stats.chisquare(pairs[~np.eye(52, dtype=bool)]).pvalue > 1e-4
    assert stats.chisquare(np.bincount(decks[1:, 0] * 52 + decks[:-1, 0])).pvalue > 1e-4


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_mid_game_go_their_own_way(env_id, clone):
    env = gym.make(env_id)
    env.reset(seed=3)
    env.step(env.unwrapped.action_masks().argmax())
    twin = clone(env)
    before = env.unwrapped.position
    move = env.unwrapped.action_masks().argmax()
    seen = twin.step(move)[0]
    assert env.unwrapped.position == before
    assert np.array_equal(seen, env.step(move)[0])
    assert np.array_equal(env.reset()[0], twin.reset()[0])


def test_info_always_has_the_same_keys_and_types(env_id):
    env = gym.make(env_id)
    _, first = env.reset(seed=0)
    for info in (
        first,
        env.step(np.array(first["action_mask"].argmax()))[4],
    ):  # `predict` returns a 0-d array
        assert {key: type(value) for key, value in info.items()} == {
            "action_mask": np.ndarray, "score": int, "is_success": bool, "illegal": bool,
        }  # fmt: skip
        assert info["action_mask"].dtype == np.int8
    assert env.unwrapped.action_masks().dtype == bool


def test_illegal_moves_change_nothing_warn_once_and_run_into_the_limit(env_id):
    env = gym.make(env_id)
    limit = 4000 if "Spider" in env_id else 1000
    start, info = env.reset(options={"deal": 2})
    with pytest.warns(UserWarning, match="action_mask") as warned:
        steps = [env.step(info["action_mask"].argmin()) for _ in range(limit)]
    assert len(warned) == 1
    assert all(
        np.array_equal(seen, start) and reward == 0 and not over and info["illegal"]
        for seen, reward, over, _, info in steps
    )
    assert [step[3] for step in steps] == [False] * (limit - 1) + [True]


@pytest.mark.parametrize("env_id", [game.id for game in MAIN + RELATIVES])
def test_a_deck_is_dealt_in_order(env_id):
    env = gym.make(env_id)
    env.reset(options={"deck": PACK})
    position = env.unwrapped.position
    piles = env.unwrapped.engine.game.definition.piles
    dealt = PACK[: 52 - len(position.stock)]
    assert position.piles[:piles] == tuple(tuple(dealt[pile::piles]) for pile in range(piles))
    assert position.stock == tuple(PACK[len(dealt) :])


def test_states_restore_and_only_unseen_cards_are_reshuffled(env_id):
    env = gym.make(env_id).unwrapped
    seen, info = env.reset(options={"deal": 2})
    saved = pickle.loads(pickle.dumps(env.save_state()))
    position = env.position
    env.reshuffle_unseen(0)
    assert np.array_equal(env.engine.observe()[0], seen)
    assert sorted(env.position.cards) == sorted(position.cards)
    assert (env.position != position) == bool(position.stock or position.down)
    rng = np.random.default_rng(0)  # random moves can circle for ever, and nothing cuts off an unwrapped game
    assert any(env.step(sample_legal(env.action_masks(), rng))[2] for _ in range(env.engine.step_limit))
    assert env.position != position
    again, restored = env.restore_state(saved)
    assert (env.position, restored["score"]) == (position, info["score"])
    assert np.array_equal(again, seen)
    assert np.array_equal(restored["action_mask"], info["action_mask"])
    assert not env.step(info["action_mask"].argmax())[4]["illegal"]
