"""Agents that learned Klondike with shortcuts play it as it is dealt by hand."""

from itertools import islice

import numpy as np
import pytest

from helpers import turns
from patience_agents import RecordedGame, evaluate, load_agent, review_game
from patience_gym import Position

KLONDIKE = "Klondike-v0"
BY_HAND = {"shortcuts": False}
LOOK = ["deal"] * 7  # The layout has turned three of the stock's 24 cards.


def moves_of(agent, start, **options):
    return [agent.game.moves[action] for *_, action in turns(agent, KLONDIKE, start, **options)]


@pytest.mark.parametrize("deal", [1, 3])
def test_after_one_look_through_the_stock_the_planner_makes_its_own_moves(deal):
    by_hand = moves_of(load_agent("planner", KLONDIKE, BY_HAND), {"deal": deal}, **BY_HAND)
    assert by_hand[: len(LOOK)] == LOOK
    looked = RecordedGame(KLONDIKE, {"deal": deal}, LOOK, BY_HAND).moments[-1].position
    with_shortcuts = moves_of(load_agent("planner", KLONDIKE), {"position": looked})
    assert len(with_shortcuts) > 50
    assert [move for move in by_hand if move != "deal"] == with_shortcuts


@pytest.mark.parametrize(("keeps_state", "gives_masks"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("name", ["planner", "ppo"])
def test_games_end_and_the_move_played_is_the_likeliest(name, keeps_state, gives_masks):
    agent = load_agent(name, KLONDIKE, BY_HAND)
    game = turns(agent, KLONDIKE, {"deal": 0}, keeps_state, gives_masks, avoid_loops=gives_masks, **BY_HAND)
    for observation, given, action in game:
        (chances,) = agent.probabilities(observation, **given)
        assert chances.argmax() == action
        assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["planner", "ppo"])
def test_every_move_has_a_value_and_the_move_played_has_the_highest(name):
    agent = load_agent(name, KLONDIKE, BY_HAND)
    has_a_worse_move = False
    for observation, given, action in islice(turns(agent, KLONDIKE, {"deal": 7}, **BY_HAND), 5, 25):
        (values,) = agent.action_values(observation, **given)
        assert np.array_equal(np.isfinite(values), given["action_masks"] != 0)
        assert values[action] == np.nanmax(values)
        has_a_worse_move |= np.nanmin(values) < values[action]
    assert has_a_worse_move


@pytest.mark.parametrize("name", ["planner", "ppo"])
def test_a_judge_finds_no_cost_in_its_own_game(name):
    game = RecordedGame(
        KLONDIKE, {"deal": 0}, moves_of(load_agent(name, KLONDIKE, BY_HAND), {"deal": 0}, **BY_HAND), BY_HAND
    )
    review = review_game(game, {name: name})
    assert review.judge == name
    assert review.worst is None


def test_figures_do_not_depend_on_the_order_of_a_stock_that_is_unseen():
    agent = load_agent("ppo", KLONDIKE, BY_HAND)
    dealt = RecordedGame(KLONDIKE, {"deal": 1}, [], BY_HAND).moments[0].position
    reversed_stock = Position(dealt.piles, dealt.stock[::-1], down=dealt.down)
    values = agent.values([dealt, reversed_stock])
    assert values[0] == values[1] > 0


def test_a_sampled_policy_plays_legal_moves_that_follow_its_seed():
    games = [evaluate("ppo", KLONDIKE, 8, BY_HAND, deterministic=False, seed=seed, keep_moves=True) for seed in (0, 1)]
    assert [played.illegal_moves + played.truncated for played in games] == [0, 0]
    assert games[0].moves != games[1].moves
