"""The simulator agrees with the environments, and knows no more than it is shown."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

from helpers import legal, random_moments, with_unseen_reversed
from model import PACK, model_of
from patience_gym import Position, Simulator, sample_legal

ACES = "AcesUp-v0"
STOCK = "UpAndUpStock-v0"
GAMES = pytest.mark.parametrize("game", [ACES, STOCK, "FiringSquad-v0", "SweetSixteen-v0"])


def observe(game, piles, stock="", observation="compact"):
    return gym.make(game, observation=observation).reset(options={"position": Position(piles, stock)})[0]


@GAMES
@pytest.mark.parametrize(
    "options", [{"observation": "compact", "avoid_loops": True}, {"reward": "win", "avoid_loops": False}], ids=str
)
@pytest.mark.parametrize("size", [1, 40])
def test_it_steps_as_a_batch_does_and_leaves_old_states_alone(game, options, size):
    envs = gym.make_vec(game, size, autoreset_mode="Disabled", **options)
    sim = Simulator(game, **options)
    rng = np.random.default_rng(0)
    seen, infos = envs.reset(seed=0)
    first = states = envs.unwrapped.states
    positions = first.positions
    for _ in range(200):
        assert np.array_equal(sim.observe(states), seen)
        assert np.array_equal(sim.legal(states), infos["action_mask"])
        actions = sample_legal(infos["action_mask"], rng)
        seen, rewards, terminated, _, infos = envs.step(actions)
        states, *outcome = sim.step(states, actions)
        assert np.array_equal(outcome, [rewards, terminated])
        assert np.array_equal(states.scores, infos["score"])
    assert terminated.any()
    assert first.positions == positions != states.positions


@GAMES
def test_views_and_afterstates_follow_the_plain_model(game):
    env = gym.make(game, avoid_loops=False)
    sim = Simulator(game)
    shown = env.unwrapped.engine.game.rules.STOCK_FACE_UP
    for seen in random_moments(env, 4):
        position = env.unwrapped.position
        view = sim.view(seen)
        after = sim.afterstates(seen)
        model = model_of(game, position)
        hidden = set(position.stock[shown:])
        assert (view.piles, set(view.unseen), view.score) == (position.piles, hidden, model.score())
        assert (view.face_up, set(view.moves)) == (position.stock[0] if shown else None, legal(env))
        assert [sim.action_names[action] for action in after.actions] == list(view.moves)
        for move, then, reward, draws in zip(view.moves, sim.views(after.observations), *after[3:], strict=True):
            true = model if move == "end" else model.play(move)
            assert then.piles == tuple(tuple(card for card in pile if card not in hidden) for pile in true.piles)
            assert (set(then.unseen), reward) == (hidden, true.score() - model.score())
            assert draws == len(hidden - set(true.stock[shown:]))


@pytest.mark.parametrize("game", [STOCK, "Klondike-v0"])
def test_a_reshuffle_does_not_depend_on_the_true_order(game):
    env = gym.make(game).unwrapped
    twin = gym.make(game).unwrapped
    env.reset(options={"deal": 2})
    twin.reset(options={"position": with_unseen_reversed(env)})
    env.reset(options={"position": env.position})
    assert env.position != twin.position
    env.reshuffle_unseen(1)
    twin.reshuffle_unseen(1)
    assert env.position == twin.position


@pytest.mark.parametrize("seed", [0, np.arange(24_000)], ids=["one seed", "one for each row"])
def test_guesses_are_uniform(seed):
    seen = observe(STOCK, [rank + "C" for rank in "A23456789T"], "2D 3D 4D 5D 6D")
    guesses = Simulator(STOCK).from_observations(np.tile(seen, (24_000, 1)), seed)
    orders = Counter(position.stock for position in guesses.positions)
    assert (len(orders), {order[0] for order in orders}) == (24, {"2D"})
    assert stats.chisquare(list(orders.values())).pvalue > 1e-3


@pytest.mark.parametrize("game", [ACES, "SweetSixteen-v0"])
def test_play_outs_score_as_random_play_does(game):
    envs = gym.make_vec(game, 4000, autoreset_mode="Disabled", observation="compact")
    rng = np.random.default_rng(0)
    infos = envs.reset(seed=0)[1]
    ended = np.zeros(1, bool)
    states = envs.unwrapped.states
    sim = Simulator(game)
    while not ended.all():
        *_, terminated, truncated, infos = envs.step(sample_legal(infos["action_mask"], rng))
        ended = terminated | truncated
    played = sim.play_out(states, 0)
    assert stats.ttest_rel(played.scores, infos["score"]).pvalue > 1e-3
    assert np.array_equal(played.won, played.scores == (48 if game == ACES else 52))
    assert np.array_equal(played.scores, sim.play_out(states, 0).scores)
    assert not np.array_equal(played.scores, sim.play_out(states, 1).scores)


def test_an_open_observation_adds_the_order_of_the_stock():
    env = gym.make(ACES, observation="open")
    sim = Simulator(ACES, observation="open")
    seen, _ = env.reset(options={"deal": 1})
    assert seen in env.observation_space
    assert np.array_equal(seen[:-52], gym.make(ACES).reset(options={"deal": 1})[0])
    assert sim.from_observations(seen, 0).positions == (env.unwrapped.position,)
    after = sim.afterstates(seen)
    assert np.array_equal(after.observations[-1], env.step(after.actions[-1])[0])
    assert not after.draws.any()
    with pytest.raises(ValueError, match="need open observations"):
        sim.afterstates(seen[:-52])


def test_states_are_selected_like_an_array_and_pickle():
    envs = gym.make_vec(ACES, 3)
    envs.reset(seed=0)
    states = envs.unwrapped.states
    (a, b, c) = envs.unwrapped.positions
    picked = [states[index].positions for index in (-1, slice(1, None), [2, 2, 0], np.array([True, False, True]), [])]
    assert picked == [(c,), (b, c), (c, c, a), (a, c), ()]
    assert pickle.loads(pickle.dumps(states)).positions == (a, b, c)
    for index in (3, [0.5], [True]):
        with pytest.raises(IndexError):
            states[index]
    with pytest.raises(ValueError, match="at most 1,048,576"):
        states[np.zeros(2**20 + 1, int)]
    nothing = Simulator(ACES).afterstates(np.zeros((0, 58), np.uint8))
    assert nothing.observations.shape == (0, *envs.single_observation_space.shape)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({0: 99}, "99 is not the code of a card"),
        ({1: 0}, "AC is in two places"),
        ({0: 52}, "AC is on the table, but in no pile"),
        ({56: 8}, "its 4 unseen cards do not fit the size of its stock"),
        ({57: 4}, "2C cannot be face up"),
        ({0: 52, 4: 54}, "lacks AC"),
        ({8: 54, 56: 3}, "multiple of four"),
        ({5: 0.5}, "not the codes of cards"),
    ],
)
def test_an_impossible_observation_is_refused_with_its_row_and_cause(changes, cause):
    rows = np.tile(observe(ACES, ["AC", "AD", "AH", "AS"], "2C 2D 2H 2S"), (3, 1)).astype(float)
    rows[2, list(changes)] = list(changes.values())
    for call in (Simulator(ACES).from_observations, Simulator(ACES).afterstates, Simulator(ACES).views):
        with pytest.raises(ValueError, match=f"row 2 .*{cause}"):
            call(rows)


def test_features_that_disagree_and_states_of_another_game_are_refused():
    sim = Simulator(ACES)
    seen = gym.make(ACES).reset(seed=0)[0]
    states = sim.from_observations(seen, 0)
    seen[:13] = 1
    for call, cause in [
        (lambda: sim.afterstates(seen), "row 0 .* do not agree"),
        (lambda: sim.afterstates(seen[:-1]), "have shape"),
        (lambda: Simulator(STOCK).legal(states), "are of AcesUp-v0, not UpAndUpStock-v0"),
        (lambda: Simulator(ACES, lone_moves=False).play_out(states), "have the options"),
        (lambda: sim.observe(seen), "not as ndarray"),
        (lambda: sim.step(states, [18]), "outside 0 to 17"),
        (lambda: sim.play_out(states, np.arange(2)), "each of 1 rows"),
        (lambda: Simulator(ACES, on_illegal="raise").step(states, [4]), "illegal move 1>2"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


def test_reshuffling_leaves_an_open_observation_as_it_is():
    game = gym.make("AcesUp-v0", observation="open").unwrapped
    seen, _ = game.reset(seed=0)
    game.reshuffle_unseen(1)
    assert np.array_equal(game.restore_state(game.save_state())[0], seen)


@pytest.mark.parametrize("game", [ACES, STOCK, "Klondike-v0"])
def test_guesses_can_be_pickled(game):
    seen, _ = gym.make(game).reset(seed=0)
    guesses = Simulator(game).from_observations(seen, seed=0)
    assert pickle.loads(pickle.dumps(guesses)).positions == guesses.positions


@pytest.mark.parametrize("game", [ACES, "Klondike-v0"])
def test_an_open_observation_must_give_every_unseen_card_a_place(game):
    simulator = Simulator(game)
    seen, _ = gym.make(game, observation="open").reset(seed=0)
    for card in simulator.view(seen).unseen:
        damaged = seen.copy()
        damaged[PACK.index(card) - 52] = 0
        with pytest.raises(ValueError, match="do not agree"):
            simulator.from_observations(damaged)
