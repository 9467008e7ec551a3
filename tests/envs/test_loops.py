"""The mask that keeps players out of loops."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

from helpers import legal, play, set_up
from patience_agents import make_vec_env, solve
from patience_gym import Position, Simulator, sample_legal
from patience_gym.engine.loops import MOST_IDLE, MOST_IDLE_IN_A_GAME

STOCK = "UpAndUpStock-v0"
KLONDIKE = "Klondike-v0"
FREECELL = "FreeCell-v0"
WITH_NO_IDLE_MOVES = "Golf-v0", "TriPeaks-v0", "Pyramid-v0"
VALIDATION = 2**31
OTHER_PILES = ["9C", "TC", "2H", "QH", "2S", "2D", "QS", "QD"]


def play_batch(game, size, choose, **options):
    """Plays a game in each slot. Returns the environment, and which games were cut off."""
    envs = gym.make_vec(game, size, autoreset_mode="Disabled", observation="compact", **options)
    observations, infos = envs.reset(seed=0)
    ended = np.zeros(size, bool)
    while not ended.all():
        assert infos["action_mask"].any(axis=1).all()
        observations, _, terminated, truncated, infos = envs.step(choose(envs, observations, infos["action_mask"]))
        assert not infos["illegal"].any()
        ended = terminated | truncated
    return envs, truncated & ~terminated


def favourites(game, size):
    """Each slot always plays the move that it likes best."""
    preferences = 1 + np.random.default_rng(0).random((size, gym.make(game).action_space.n))
    return lambda envs, observations, masks: (masks * preferences).argmax(axis=1)


def idler(game):
    """Scores or draws only when it must."""
    simulator = Simulator(game, observation="compact")

    def choose(envs, observations, masks):
        after = simulator.afterstates(observations, masks)
        liking = np.zeros(masks.shape)
        liking[after.rows, after.actions] = 1 + ((after.rewards <= 0) & (after.draws == 0))
        return liking.argmax(axis=1)

    return choose


def test_a_policy_with_no_memory_finishes_its_games(env_id):
    assert not play_batch(env_id, 1000, favourites(env_id, 1000))[1].any()
    unguarded = play_batch(env_id, 300, favourites(env_id, 300), avoid_loops=False)[1]
    assert unguarded.any() != (env_id in WITH_NO_IDLE_MOVES)


@pytest.mark.parametrize("game", [STOCK, "KlondikeDraw1-v0"])
def test_a_policy_that_shuns_progress_uses_up_its_idle_moves_and_still_finishes(game):
    envs, cut_off = play_batch(game, 300, idler(game))
    assert (envs.engine.memories["idle_in_game"] == MOST_IDLE_IN_A_GAME).any()
    assert not cut_off.any()


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUp-v0", "SweetSixteen-v0", KLONDIKE, FREECELL])
def test_only_idle_moves_are_left_out_and_resign_comes_alone(game):
    simulator = Simulator(game, observation="compact")
    shun = idler(game)
    resign = np.array(simulator.action_names) == "resign"
    best_scores = np.zeros(40)
    counts = np.zeros(2)

    def choose(envs, observations, masks):
        every_move = simulator.legal(envs.states)
        assert not (masks > every_move).any()
        assert (masks[masks[:, resign].any(axis=1)].sum(axis=1) == 1).all()
        np.maximum(best_scores, envs.states.scores, out=best_scores)
        left_out = simulator.afterstates(observations, every_move & (masks == 0))
        assert not left_out.draws.any()
        assert (envs.states.scores[left_out.rows] + left_out.rewards <= best_scores[left_out.rows]).all()
        counts[:] += np.count_nonzero(~resign[left_out.actions]), masks[:, resign].sum()
        return shun(envs, observations, masks)

    play_batch(game, 40, choose)
    assert counts[0] > 0
    assert (counts[1] > 0) == resign.any()


def test_a_hop_is_not_offered_again_in_the_same_position_until_there_is_progress():
    env = set_up(STOCK, ["6C 7C", "6D", *OTHER_PILES], "4C 3D 8D")
    assert legal(env) == {"1>2", "4>3"}
    play(env, "1>2")
    assert legal(env) == {"2>1", "4>3"}
    play(env, "2>1")
    assert legal(env) == {"4>3"}
    saved = env.unwrapped.save_state()
    copy = pickle.loads(pickle.dumps(env))
    play(env, "4>3")
    assert "1>2" in legal(env)
    env.unwrapped.restore_state(saved)
    assert legal(env) == legal(copy) == {"4>3"}
    assert not play(env, "1>2")[4]["illegal"], "a move that is left out is still legal"


def test_a_card_goes_onto_the_same_card_twice_at_most():
    env = set_up(STOCK, ["6C 7C", "6D", "JC QC", "JD", "JH", "2H", "3H", "2S", "2D", "9S"], "5C 3D 8D")
    for move in ("1>2", "2>1", "3>4", "1>2", "2>1", "4>5"):
        assert move in legal(env)
        play(env, move)
    assert "1>2" not in legal(env), "although the position is new"
    assert "5>3" in legal(env)


def test_another_card_may_move_between_the_same_piles():
    env = set_up(STOCK, ["5C 6C 7C", "6D", "5D", "6H", "2H", "3H", "2S", "2D", "QS", "QD"], "TC 3D 8D")
    for move in ("1>2", "2>1", "1>4", "4>2", "1>3"):
        assert move in legal(env)
        play(env, move)
    assert {"2>3", "3>1"} <= legal(env)


def test_a_game_with_no_resign_is_led_to_progress_when_its_idle_moves_run_out():
    """The 6 of clubs lies on a king, and can move once the 7 has hopped off it."""
    env = set_up("UpAndUp-v0", ["KC 6C 7C", "5H 6D", "4C 5D", "2H", "2S", "2D", "QS", "QD", "9S", "9D"])
    for _ in range(MOST_IDLE // 2):
        play(env, "1>2")
        play(env, "2>1")
    assert legal(env) == {"1>2"}
    assert play(env, "1>2")[1] == 0
    assert legal(env) == {"1>3"}
    assert play(env, "1>3")[1] == 1


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUpWinnable-v0", STOCK, KLONDIKE, FREECELL])
def test_the_solvers_winning_lines_are_allowed(game):
    env = gym.make(game)
    wins = 0
    for deal in range(VALIDATION, VALIDATION + 12):
        solution = solve(game, deal=deal, wins_only=True)
        env.reset(options={"deal": deal})
        for move in solution.moves if solution.status == "won" else ():
            assert move in legal(env)
            wins += play(env, move)[4]["is_success"]
    assert wins > 2


@pytest.mark.parametrize(("game", "options"), [(STOCK, {}), (KLONDIKE, {"shortcuts": False})], ids=str)
def test_only_the_mask_changes_and_it_shows_no_unseen_card(game, options):
    env = gym.make(game, **options)
    plain = gym.make(game, avoid_loops=False, **options)
    rng = np.random.default_rng(0)
    twin = gym.make(game, **options).unwrapped
    narrowed = 0
    for deal in range(20):
        info = env.reset(options={"deal": deal})[1]
        plain.reset(options={"deal": deal})
        over = False
        while not over:
            twin.restore_state(env.unwrapped.save_state())
            twin.reshuffle_unseen(rng)
            assert np.array_equal(twin.action_masks(), info["action_mask"])
            action = sample_legal(info["action_mask"], rng)
            observation, reward, over, _, info = env.step(action)
            plain_observation, *plain_outcome, _, plain_info = plain.step(action)
            assert np.array_equal(observation, plain_observation)
            assert [reward, over] == plain_outcome
            narrowed += (info["action_mask"] < plain_info["action_mask"]).any()
    assert narrowed > 10


@pytest.mark.parametrize(("game", "options"), [(STOCK, {}), (STOCK, {"starts": range(3)}), (FREECELL, {})], ids=str)
def test_the_three_apis_agree(game, options):
    single = gym.make(game, **options)
    rng = np.random.default_rng(0)
    vector = gym.make_vec(game, 2, autoreset_mode="SameStep", **options)
    native = make_vec_env(game, 2, 5, **options)
    info = single.reset(seed=5)[1]
    infos = vector.reset(seed=5)[1]
    native.reset()
    narrowed = 0
    for _ in range(600):
        assert np.array_equal(info["action_mask"], infos["action_mask"][0])
        assert np.array_equal(infos["action_mask"], native.action_masks())
        assert np.array_equal(infos["action_mask"], vector.action_masks())
        narrowed += (infos["action_mask"] < vector.engine.masks).any()
        actions = sample_legal(infos["action_mask"], rng)
        *_, terminated, _, info = single.step(actions[0])
        info = single.reset()[1] if terminated else info
        infos = vector.step(actions)[4]
        native.step(actions)
    assert narrowed > 50


@pytest.mark.parametrize("options", [{}, {"starts": range(20)}], ids=str)
def test_a_game_that_restarts_by_itself_forgets_the_last(options):
    envs = gym.make_vec(FREECELL, 20, **options)
    rng = np.random.default_rng(0)
    fresh = gym.make(FREECELL)
    infos = envs.reset(seed=0)[1]
    ended = np.zeros(20, bool)
    restarts = 0
    for _ in range(150):
        *_, terminated, _, infos = envs.step(sample_legal(infos["action_mask"], rng))
        for slot in np.flatnonzero(ended):
            first_mask = fresh.reset(options={"position": envs.positions[slot]})[1]["action_mask"]
            assert np.array_equal(infos["action_mask"][slot], first_mask)
            assert envs.engine.memories[slot]["idle_in_game"] == 0
            restarts += 1
        ended = terminated
    assert restarts > 20


def test_the_simulator_offers_every_legal_move_unless_it_is_asked():
    envs = gym.make_vec(STOCK, 1)
    envs.reset(options={"position": Position(["6C 7C", "6D", *OTHER_PILES], "4C 3D 8D")})
    there, back = (envs.action_names.index(move) for move in ("1>2", "2>1"))
    for options, is_offered in (({}, True), ({"avoid_loops": True}, False)):
        simulator = Simulator(STOCK, **options)
        states = simulator.step(simulator.step(envs.states, [there])[0], [back])[0]
        assert simulator.legal(states[[0, 0]])[1, there] == is_offered
