"""An agent's move and its figures agree, with or without its state and the environment's masks."""

from itertools import islice

import numpy as np
import pytest

from helpers import turns
from patience_agents import RecordedGame, RolloutAgent, SearchAgent, evaluate, load_agent
from patience_gym import Position, Simulator

VALIDATION = 2**31
# Greedy sees no progress here, since the only way on takes 6C back from its foundation. The game can be won.
OPENING = "AC>f 2C>f TS>JH 3C>f TD>cell 7D>cell 6H>cell 4C>f QH>KC 5H>6C 8D>9C 5C>f 5H>gap 6C>f"
THREE_CELLS = RecordedGame("FreeCell-v0", {"deal": 1}, OPENING.split(), {"cells": 3})


def quick_score(ends):
    return ends.rewards + 3 * ends.draws - 0.1 * ends.steps


def make(name, game):
    if name == "search":
        return SearchAgent(game, value=quick_score, beam=4, determinizations=4)
    if name == "rollout":
        return RolloutAgent(game, samples=8)
    if name.startswith("planner "):
        return load_agent("planner", game, settings={"effort": int(name.split()[1])})
    return load_agent(name, game)


def figures_of(agent, observation, given):
    yield agent.probabilities(observation, **given)[0]
    try:
        yield agent.action_values(observation, **given)[0]
    except NotImplementedError:
        return


@pytest.mark.parametrize(
    ("name", "game", "deal"),
    [
        ("greedy", "Klondike-v0", 7),
        ("rollout", "Klondike-v0", 7),
        ("ppo", "Klondike-v0", 7),
        ("planner", "Klondike-v0", 7),
        ("search", "Klondike-v0", 7),
        ("rollout", "AcesUp-v0", 7),
        ("ppo", "AcesUp-v0", 7),
        ("ppo-mlp", "AcesUp-v0", 7),
        ("planner", "AcesUp-v0", 7),
        ("planner 1000", "AcesUp-v0", 7),
        ("planner", "FreeCell-v0", 0),
        ("planner", "Golf-v0", 0),
        ("planner", "UpAndUp-v0", 0),
        ("planner", "UpAndUpStock-v0", 0),
        ("ppo", "UpAndUpWinnable-v0", 0),
    ],
)
def test_the_move_played_has_the_top_figure(name, game, deal):
    agent = make(name, game)
    has_a_worse_move = False
    for observation, given, action in islice(turns(agent, game, {"deal": deal}), 60):
        for figures in figures_of(agent, observation, given):
            assert figures[action] == np.nanmax(figures)
            assert not np.nan_to_num(figures)[given["action_masks"] == 0].any()
        has_a_worse_move |= figures[given["action_masks"] != 0].min() < figures[action]
    assert has_a_worse_move or game == "FreeCell-v0"  # where every move that is offered may keep the win


@pytest.mark.parametrize(("keeps_state", "gives_masks"), [(True, False), (False, True)])
@pytest.mark.parametrize(
    ("name", "game"),
    [("ppo", "Klondike-v0"), ("ppo-mlp", "UpAndUpStock-v0"), ("planner", "Klondike-v0"), ("rollout", "AcesUp-v0")],
)
def test_either_the_state_or_the_masks_are_enough(name, game, keeps_state, gives_masks):
    agent = make(name, game)
    for deal in (7, 50):
        for observation, given, action in turns(agent, game, {"deal": deal}, keeps_state, gives_masks):
            assert agent.probabilities(observation, **given).argmax() == action


@pytest.mark.parametrize(("name", "game"), [("ppo", "Klondike-v0"), ("ppo-mlp", "UpAndUpStock-v0")])
def test_a_policys_state_stands_in_for_the_environments_mask(name, game):
    agent = load_agent(name, game)
    for deal in range(4):
        with_masks = [action for *_, action in turns(agent, game, {"deal": deal})]
        assert [
            action for *_, action in turns(agent, game, {"deal": deal}, gives_masks=False, avoid_loops=False)
        ] == with_masks


@pytest.mark.parametrize("name", ["planner", "rollout"])
def test_a_positions_value_is_that_of_the_move_played(name):
    agent = make(name, "Klondike-v0")
    for observation, given, action in islice(turns(agent, "Klondike-v0", {"deal": 1}), 12):
        assert agent.values(observation, **given) == agent.action_values(observation, **given)[0, action]


def values_by_name(agent, position):
    return dict(zip(agent.game.moves, agent.action_values(position)[0], strict=True))


@pytest.mark.parametrize("name", ["planner", "search"])
def test_the_moves_of_one_line_have_its_value_in_any_order(name):
    position = Position(["AC 4H", "AD 9H", "AH 3S", "AS"], "2C 3C 4C 5C 2D 3D 4D 5D")
    values = values_by_name(make(name, "AcesUp-v0"), position)
    assert values["1>x"] == values["3>x"] > values["deal"]


def test_every_move_of_a_winning_line_that_can_come_first_wins():
    agent = load_agent("planner", "FreeCell-v0", settings={"effort": 3})
    simulator = Simulator("FreeCell-v0")
    *_, (observation, given, _) = list(turns(agent, "FreeCell-v0", {"deal": 0}))[:-12]
    values = agent.action_values(observation, **given)[0]
    to_foundation = [simulator.action_names.index(move) for move in simulator.view(observation).moves if ">f" in move]
    assert len(to_foundation) > 1
    assert (values[to_foundation] == 1).all()


def test_an_idle_move_is_worth_no_more_than_what_must_follow():
    """A lone card can slide to the other gap, and then there is still only the deal."""
    position = Position(["AC", "AD", "8H", ""], "AH AS 2C 3C 4C 5C 2D 3D")
    values = values_by_name(load_agent("planner", "AcesUp-v0"), position)
    assert values["3>4"] == values["deal"] > 0


def test_a_tie_does_not_favour_resigning():
    agent = load_agent("rollout", "FreeCell-v0", {"cells": 3})
    position = THREE_CELLS.moments[-1].position
    values = values_by_name(agent, position)
    assert values["resign"] == values["4S>5H"]
    assert agent.game.moves[agent.probabilities(position).argmax()] != "resign"


def test_a_search_resigns_only_where_greedy_sees_no_progress():
    eager_to_end = SearchAgent("Klondike-v0", value=lambda ends: ends.terminated - 0.1 * ends.steps, beam=2)
    greedy = load_agent("greedy", "Klondike-v0")
    for deal in range(8):
        *_, (observation, _, action) = turns(eager_to_end, "Klondike-v0", {"deal": deal}, avoid_loops=False)
        assert greedy.predict(observation)[0] == action


def test_a_plan_never_comes_back_to_a_position():
    agent = load_agent("planner", "Klondike-v0", settings={"effort": 2})
    positions = [
        seen.tobytes() for seen, *_ in turns(agent, "Klondike-v0", {"deal": VALIDATION + 3}, avoid_loops=False)
    ]
    assert len(set(positions)) == len(positions)


@pytest.mark.parametrize("game", ["Klondike-v0", "Yukon-v0"])
def test_the_loop_mask_costs_the_planner_no_score_and_no_search(game):
    def play(avoid_loops):
        agent = load_agent("planner", game, settings={"effort": 2})
        searched = []
        plan = agent.plan

        def counting_plan(compact, masks):
            searched.append(len(compact))
            return plan(compact, masks)

        agent.plan = counting_plan
        games = evaluate(agent, game, range(VALIDATION, VALIDATION + 40), {"avoid_loops": avoid_loops}).games
        return games, sum(searched)

    masked, masked_searches = play(True)
    free, free_searches = play(False)
    assert not free["truncated"].any()
    assert masked["steps"].sum() > free["steps"].sum()  # it had idle moves to play out
    assert (masked["score"] >= free["score"]).all()
    assert masked_searches < 1.05 * free_searches


def test_a_card_that_the_mask_forces_off_a_foundation_is_put_back():
    agent = load_agent("planner", "Klondike-v0", settings={"effort": 3})
    deals = [VALIDATION + 267]
    masked = evaluate(agent, "Klondike-v0", deals)
    assert masked.mean_score == evaluate(agent, "Klondike-v0", deals, {"avoid_loops": False}).mean_score


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUpStock-v0", "Golf-v0"])
def test_a_planner_whose_move_is_left_out_plays_the_best_that_is_left(game):
    agent = load_agent("planner", game)
    compared = 0
    for observation, given, action in turns(agent, game, {"deal": 3}):
        masks = given["action_masks"].copy()
        masks[action] = 0
        if masks.sum() > 1:
            narrowed = given | {"action_masks": masks}
            second_best = agent.predict(observation, **narrowed)[0]
            values = agent.action_values(observation, **given)[0]
            assert masks[second_best]
            assert values[second_best] == pytest.approx(np.nanmax(values[masks != 0]), abs=0.02)
            compared += 1
    assert compared
