"""Greedy, rollout, plain networks and a user's own agents, on Spider and Forty Thieves."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest

from helpers import count_peeks, turns
from patience_agents import CardNetwork, Design, RolloutAgent, collect_games, compare, evaluate, load_agent, train
from patience_gym import Position
from patience_gym.cards import RANKS

SPIDER = "Spider2Suits-v0"
THIEVES = "forty_thieves:FortyThieves-v0"
DEALS = range(2**31, 2**31 + 60)


@pytest.mark.parametrize("avoid_loops", [True, False])
@pytest.mark.parametrize(
    ("game", "figure", "least"),
    [("Spider1Suit-v0", "win_rate", 0.65), (SPIDER, "mean_score", 45), (THIEVES, "mean_score", 25)],
)
def test_greedy_is_an_honest_opponent_and_ends_its_games(game, figure, least, avoid_loops):
    played = evaluate("greedy", game, DEALS, {"avoid_loops": avoid_loops})
    assert getattr(played, figure) >= least
    assert played.truncated == played.illegal_moves == 0


@pytest.mark.parametrize("keeps_state", [True, False])
@pytest.mark.parametrize("gives_masks", [True, False])
def test_greedy_breaks_up_its_runs_to_fill_the_gaps_and_deal(keeps_state, gives_masks):
    """Only the stock has aces, so no run can be finished before the deal."""
    runs = [("C", 1), ("H", 3), ("C", 6)]  # each from the king down to this rank
    piles = [[rank + suit for rank in RANKS[lowest:][::-1]] for suit, lowest in runs] + [[]] * 7
    stock = [rank + suit for suit, lowest in runs for rank in RANKS[:lowest]]
    agent = load_agent("greedy", SPIDER)
    start = {"position": Position(piles, stock)}
    played = turns(agent, SPIDER, start, keeps_state, gives_masks, avoid_loops=gives_masks)
    moves = [agent.game.moves[action] for *_, action in played]
    assert moves.index("deal") < 10


@pytest.mark.parametrize("game", [SPIDER, THIEVES])
def test_the_order_of_unseen_cards_never_changes_a_move_of_greedy(game):
    tempted, peeks = count_peeks(load_agent("greedy", game), game, 1)
    assert tempted > 30
    assert peeks == 0


@pytest.mark.parametrize("game", [SPIDER, THIEVES])
def test_rollout_works_out_the_loop_mask_and_plays_the_move_of_highest_value(game):
    agent = RolloutAgent(game, samples=2)
    env = gym.make(game, observation="compact")
    seen, info = env.reset(options={"deal": 0})
    state = agent.initial_state(np.zeros(1))
    (values,) = agent.action_values(seen, state)
    assert values[agent.predict(seen, state)[0]] == np.nanmax(values) > info["score"]

    rng = np.random.default_rng(0)
    narrowed = 0
    for deal in range(8):  # A game of Forty Thieves may pass without a move that could be undone.
        seen, info = env.reset(options={"deal": deal})
        _, memory = agent.initial_state(np.zeros(1))
        while not info["action_mask"][-1]:
            assert np.array_equal(agent.loop_guard.masks(seen[None], memory)[0], info["action_mask"])
            narrowed += not np.array_equal(info["action_mask"][:-2], env.unwrapped.engine.masks[0, :-2])
            action = rng.choice(np.flatnonzero(info["action_mask"]))
            agent.loop_guard.note(seen[None], memory, np.array([action]))
            seen, _, _, _, info = env.step(action)
    assert narrowed


@pytest.mark.parametrize("game", [SPIDER, THIEVES])
def test_a_users_agents_are_compared_with_ours(game):
    agents = {
        "mask": lambda observation, mask: int(mask.argmax()),
        "view": lambda view: view.moves[0],
        "ours": "random",
    }
    by_mask, by_view, at_random = compare(agents, game, 3).rows
    assert by_mask["mean_score"] == by_view["mean_score"]
    assert at_random["score_diff"] < 0
    assert by_mask["truncated"] == at_random["truncated"] == 0


@pytest.mark.parametrize(
    "design", [None, Design("cards", network=partial(CardNetwork, width=8))], ids=["mlp", "design"]
)
def test_a_network_is_trained_validated_and_played(design, tmp_path):
    given = {"algo": design or "ppo-mlp", "steps": 128, "validation_deals": 2, "progress": False}
    agent = load_agent(train(SPIDER, tmp_path, **given), SPIDER, design=design)
    played = evaluate(agent, SPIDER, DEALS[:2])
    assert played.mean_score == agent.validation[-1]["mean_score"]
    assert played.truncated == played.illegal_moves == 0


def test_collected_games_hold_each_step_of_greedys_play():
    steps = collect_games("greedy", SPIDER, DEALS[:1])
    seen, _, actions = zip(*turns(load_agent("greedy", SPIDER), SPIDER, {"deal": DEALS[0]}), strict=True)
    assert np.array_equal(steps.observations, seen)
    assert steps.actions.tolist() == list(actions)
