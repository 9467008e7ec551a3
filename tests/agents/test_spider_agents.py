"""The generic features, `ppo` and the planner in games of two packs."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import with_unseen_reversed
from patience_agents import as_module, compare, evaluate, load_agent, train
from patience_agents.search.disorder import BUILT, FACE_DOWN, FILLED_PILE, LOOSE_FIT, MISFIT, disorder
from patience_agents.training.learners.move_features import GenericFeatures
from patience_gym import GAMES, Position, sample_legal
from patience_gym.cards import RANKS
from patience_gym.lowlevel import GameConfig

TWO_SUITS = "Spider2Suits-v0"
THIEVES = "forty_thieves:FortyThieves-v0"
VALIDATION = 2**31
QUICK = {"validation_deals": 0, "progress": False}


def planner(game, effort=4):
    return load_agent("planner", game, settings={"effort": effort})


def compact(game, position):
    return gym.make(game, observation="compact").reset(options={"position": position})[0][None]


def test_disorder_charges_for_each_thing_once():
    clubs = Position(["<KC QC> JC TC 9C 7C 8C", "6C 5C 4C 3C 2C AC", *[""] * 8])
    mixed = Position(["<KC QC> JC TC 9C 7C 8C", "6C 5H 4C 3C 2C AC", *[""] * 8])
    usual = 2 * FACE_DOWN + 2 * FILLED_PILE + 2 * MISFIT
    assert disorder(GAMES[TWO_SUITS], compact(TWO_SUITS, clubs)) == usual
    assert disorder(GAMES[TWO_SUITS], compact(TWO_SUITS, mixed)) == usual + 2 * LOOSE_FIT
    built = Position([*[""] * 11, "AC 2C", *[""] * 7])
    assert disorder(gym.make(THIEVES).unwrapped.engine.game, compact(THIEVES, built)) == 2 * BUILT


def test_the_features_ignore_the_order_of_piles_and_suits_and_little_else():
    env, twin = (gym.make(TWO_SUITS, observation="compact") for _ in range(2))
    torch.manual_seed(0)
    layer = GenericFeatures(GameConfig.of(TWO_SUITS))
    swap = str.maketrans("CH", "HC")
    rng = np.random.default_rng(0)
    seen, info = env.reset(options={"deal": VALIDATION})
    descriptions = set()
    for _ in range(40):
        position = with_unseen_reversed(env)
        *piles, stock = ([card.translate(swap) for card in cards] for cards in (*position.piles, position.stock))
        mirrored, _ = twin.reset(options={"position": Position(piles[::-1], stock, position.down[::-1])})
        ours, theirs = (
            layer(observation[None], one.unwrapped.engine.masks)[0].sum(0)
            for observation, one in ((seen, env), (mirrored, twin))
        )
        assert torch.allclose(ours, theirs, atol=1e-3)
        descriptions.add(round(ours.sum().item(), 2))
        seen, *_, info = env.step(sample_legal(info["action_mask"], rng))
    assert len(descriptions) > 20


@pytest.mark.slow
def test_the_planner_splits_runs_to_fill_every_gap_before_the_last_deal():
    """Each of the eight moves lowers the score, and resigning is legal all the while."""
    cards = [f"{rank}C" for rank in RANKS[::-1]]
    position = Position([cards[:12], cards[:4], *[""] * 8], cards[4:] + cards[12:])
    played = evaluate(planner("Spider1Suit-v0"), "Spider1Suit-v0", starts=[position], keep_moves=True)
    assert GAMES["Spider1Suit-v0"].moves.index("deal") in played.moves[0]
    assert played.wins == 1


def test_the_planners_lines_do_not_depend_on_the_other_games_in_its_batch():
    agent = planner(TWO_SUITS)
    greedy = load_agent("greedy", TWO_SUITS)
    envs = gym.make_vec(TWO_SUITS, 100, observation="compact")
    seen, info = envs.reset(seed=0)
    for _ in range(40):
        seen, *_, info = envs.step(greedy.predict(seen, action_masks=info["action_mask"])[0])
    masks = info["action_mask"]
    apart = [agent.plan(seen[[slot]], masks[[slot]]).lines[0] for slot in range(100)]
    assert np.array_equal(apart, agent.plan(seen, masks).lines)


def test_the_planners_module_has_the_planners_values():
    agent = planner(TWO_SUITS)
    observations, _ = gym.make_vec(TWO_SUITS, 3).reset(seed=0)
    values = as_module(agent).values(torch.as_tensor(observations))
    assert np.allclose(values.detach(), agent.values(observations), atol=1e-4)


@pytest.mark.parametrize("name", ["ppo", "planner"])
def test_an_agent_with_generic_features_and_its_module_can_be_pickled_and_copied(name):
    agent = planner(TWO_SUITS) if name == "planner" else load_agent(name, TWO_SUITS)
    observations, _ = gym.make_vec(TWO_SUITS, 3).reset(seed=0)
    values = agent.values(observations)
    assert np.array_equal(pickle.loads(pickle.dumps(agent)).values(observations), values)
    assert np.allclose(copy.deepcopy(as_module(agent)).values(observations).detach(), values, atol=1e-4)


def test_a_guided_planner_does_not_call_its_value_a_chance_of_winning():
    assert planner(TWO_SUITS).value_unit == "nearness to a win, from 0 to 1"
    assert planner("Klondike-v0").value_unit == "chance of winning"


def test_weights_that_read_single_cards_are_refused_for_a_game_with_copies():
    with pytest.raises(ValueError, match="no copies of a card"):
        load_agent("planner@Yukon-v0", TWO_SUITS)


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "steps"), [("planner", 100_000), ("ppo", 300_000)])
def test_a_users_game_of_two_packs_is_learned(algo, steps, tmp_path):
    run = train(THIEVES, tmp_path, algo=algo, steps=steps, **QUICK)
    agent = load_agent(run, THIEVES, settings={"effort": 4} if algo == "planner" else {})
    result = compare({"own": agent, "random": "random"}, THIEVES, range(VALIDATION, VALIDATION + 100))
    assert result.difference("own", "random").mean_score.low > 0
    assert [row["truncated"] + row["illegal_moves"] for row in result.rows] == [0, 0]


@pytest.mark.slow
def test_the_shipped_agents_win_more_than_greedy_with_two_suits():
    for agent, deals in ((planner(TWO_SUITS, 8), 60), ("ppo", 400)):
        result = compare({"own": agent, "greedy": "greedy"}, TWO_SUITS, range(VALIDATION, VALIDATION + deals))
        assert result.difference("own", "greedy").win_rate.low > 0
        assert [row["truncated"] + row["illegal_moves"] for row in result.rows] == [0, 0]
