"""Agents, the solver and the practice table on the classics."""

import itertools
import re

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import legal, random_moments
from model import PACK
from patience_agents import Budget, RecordedGame, compare, evaluate, load_agent, pysol_deck, solve, train
from patience_agents.evaluation.statistics import paired_proportions
from patience_agents.practice.table import PracticeTable
from patience_agents.training.learners.move_features import GenericFeatures
from patience_gym import Position
from patience_gym.games import CLASSICS
from patience_gym.lowlevel import GameConfig

IDS = [game.id for game in CLASSICS]
VALIDATION = 2**31


@pytest.mark.parametrize(("game", "least"), [("Klondike-v0", 0.1), ("KlondikeDraw1-v0", 0.35)])
def test_greedy_wins_its_share(game, least):
    assert evaluate("greedy", game, range(VALIDATION, VALIDATION + 300)).win_rate > least


@pytest.mark.slow
@pytest.mark.parametrize("game", IDS)
def test_the_shipped_ppo_is_ahead_of_greedy_or_level_with_it(game):
    """In Yukon the two are level, so there it must be within three points."""
    count, least_lead = (3000, -0.03) if game == "Yukon-v0" else (600, 0)
    deals = range(VALIDATION + 100_000, VALIDATION + 100_000 + count)
    ppo = evaluate("ppo", game, deals)
    greedy = evaluate("greedy", game, deals)
    assert paired_proportions(ppo.games["won"], greedy.games["won"]).low > least_lead
    assert ppo.truncated == 0


def test_rollout_beats_greedy_at_golf():
    rollout, _ = compare({"rollout": "rollout", "greedy": "greedy"}, "Golf-v0", 60).rows
    assert rollout["score_diff_ci_low"] > 0


@pytest.mark.parametrize("algo", ["ppo", "ppo-mlp"])
def test_a_resumed_run_ends_with_the_same_weights_and_finishes_its_games(algo, tmp_path):
    def run(name, **more):
        given = {"algo": algo, "steps": 2048, "validation_deals": 1, "progress": False, "checkpoint_every": 256}
        return train("Klondike-v0", tmp_path / name, **given, **more)

    def interrupt(point):
        raise KeyboardInterrupt

    run("whole")
    with pytest.raises(KeyboardInterrupt):
        run("broken", callback=interrupt)
    weights = [
        (folder / "weights.safetensors").read_bytes() for folder in (tmp_path / "whole", run("broken", resume=True))
    ]
    assert weights[0] == weights[1]
    assert evaluate(tmp_path / "whole", "Klondike-v0", 50).games["truncated"].mean() < 0.1


@pytest.mark.parametrize(("game", "detailed"), [("Klondike-v0", False), ("Pyramid-v0", False), ("Klondike-v0", True)])
def test_the_layers_gradient_is_its_slope(game, detailed):
    torch.manual_seed(0)
    env = gym.make(game, observation="compact")
    layer = GenericFeatures(GameConfig.of(game), detailed)
    seen, masks = zip(*((one, env.unwrapped.engine.masks[0].copy()) for one in random_moments(env, 1)), strict=True)

    def total():
        return layer(np.array(seen), np.array(masks))[0].double().square().sum()

    total().backward()
    ends = []
    direction = layer.table.grad.sign() * torch.rand_like(layer.table)  # whose terms do not cancel
    for step in (1e-4, -2e-4):
        layer.table.data += step * direction
        ends.append(total().item())
    assert (ends[0] - ends[1]) / 2e-4 == pytest.approx((layer.table.grad * direction).sum().item(), rel=0.01)


@pytest.mark.parametrize("game", IDS)
def test_the_solvers_wins_replay_and_it_never_calls_greedys_win_lost(game):
    played = evaluate("greedy", game, 12).games
    wins = 0
    for deal in range(12):
        found = solve(game, deal=deal, budget=Budget(nodes=150_000))
        last = RecordedGame(game, {"deal": deal}, found.moves).moments[-1]
        assert (last.won, last.score) == (found.status == "won", found.best_score)
        assert found.ceiling >= played["score"][deal]
        wins += last.won
    assert wins


@pytest.mark.parametrize(
    ("game", "typed", "reason"),
    [
        ("Klondike-v0", "QH>TS", "next rank up, in the other colour"),
        ("Klondike-v0", "JD>QS", "JD has not been seen"),
        ("Klondike-v0", "q♥ > gap", "takes only a king"),
        ("Klondike-v0", "10s>f", "starts with an ace"),
        ("Klondike-v0", "AC>f", "Dealing would not bring AC"),
        ("Klondike-v0", "deal", "no need to deal"),
        ("Klondike-v0", "resign", "cannot resign while"),
        ("Klondike-v0", "QH>cell", "no cells"),
        ("Klondike-v0", "2>3", "not a move"),
        ("FreeCell-v0", "AC>f", "AC lies under 2C"),
        ("FreeCell-v0", "8S>9C", "other colour"),
        ("FreeCell-v0", "5D>6S", "do not move with it"),
        ("FreeCell-v0", "6S>gap", "No pile is empty"),
        ("FreeCell-v0", "6S>7H", "7H is not the free top card"),
        ("Golf-v0", "4H>f", "one rank above or below"),
        ("Pyramid-v0", "KD>x", "KD is covered"),
        ("Pyramid-v0", "AS+3C", "add up to 13"),
    ],
)
def test_a_refused_move_is_explained(game, typed, reason):
    assert reason in PracticeTable(game, {"deck": pysol_deck(1)}).respond(typed)


@pytest.mark.parametrize("game", IDS)
def test_every_illegal_move_has_a_reason_that_names_no_unseen_card(game):
    table = PracticeTable(game, {"deal": 1})
    for _ in itertools.islice(random_moments(table.env, 1), 12):
        pass
    unseen = [PACK[card] for card in np.flatnonzero(table.env.engine.records["under"][0] == 53)]
    for move in set(table.game.moves) - legal(table.env):
        answer = table.respond(move)
        assert "The rules say why" not in answer
        assert set(re.findall(r"\b\w\w\b", answer)) & set(unseen) <= {move[:2], move[3:]}


def test_a_run_that_is_too_long_says_how_many_can_move():
    piles = ["9S 8H 7S", "TD", *(" ".join(sorted({*PACK} - {"9S", "8H", "7S", "TD"})[at::6]) for at in range(6))]
    table = PracticeTable("FreeCell-v0", {"position": Position(piles)}, {"cells": 1})
    assert "That is 3 cards, and 2 can move" in table.respond("9S>TD")


def test_a_hint_says_what_the_move_does_and_a_pair_is_typed_in_any_order():
    table = PracticeTable("Klondike-v0", {"deck": pysol_deck(1)})
    table.adviser = load_agent("greedy", "Klondike-v0")
    assert re.match(r"Hint: A[HS]>f. That is “A[♥♠] to foundation”. That turns up a card", table.respond("hint"))
    table = PracticeTable("Pyramid-v0", {"deck": pysol_deck(1)})
    assert "score 2" in table.respond("q♥ + a♠")


@pytest.mark.parametrize("game", ["Klondike-v0", "FreeCell-v0"])
def test_greedy_loses_nothing_under_the_loop_mask(game):
    deals = range(2**31, 2**31 + 200)
    masked, free = (evaluate("greedy", game, deals, {"avoid_loops": on}).games for on in (True, False))
    assert (masked["score"] >= free["score"]).all()
    assert (masked["steps"] > free["steps"]).any()
