"""`ppo` from the rules alone, the plain network, and their policy classes in a user's own script."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from helpers import random_moments, with_unseen_reversed
from patience_agents import MovePolicy, PlainPolicy, benchmark, compare, evaluate, load_agent, make_vec_env, train
from patience_agents.training.learners.move_features import GenericFeatures
from patience_gym import GAMES, Position, Simulator
from patience_gym.games import RELATIVES

STOCK, GENERIC = "UpAndUpStock-v0", {"features": "generic"}
SUIT_SWAPS = {"FiringSquad-v0": "HSDC", "SweetSixteen-v0": "SHDC", STOCK: "HSDC"}


def mirror(env):
    """The piles in reverse and the suits exchanged, as far as the game allows, and the unseen cards reversed."""
    position, swap = with_unseen_reversed(env), str.maketrans("CDHS", SUIT_SWAPS[env.spec.id])
    *places, stock = ([card.translate(swap) for card in cards] for cards in (*position.piles, position.stock))
    alike = GAMES[env.spec.id].rules.ALIKE_PILES
    return Position(places[:alike][::-1] + places[alike:], stock)


@pytest.mark.parametrize("game", SUIT_SWAPS)
def test_generic_features_ignore_what_the_game_declares_alike_and_nothing_else(game):
    env, twin = gym.make(game, observation="compact"), gym.make(game, observation="compact")
    layer, positions, described = GenericFeatures(GAMES[game], {}), set(), set()
    for seen in random_moments(env, 2):
        mirrored, info = twin.reset(options={"position": mirror(env)})
        ours = layer(seen[None], env.unwrapped.engine.masks)[0].sum(0)
        assert torch.allclose(ours, layer(mirrored[None], info["action_mask"][None])[0].sum(0), atol=1e-3)
        positions.add(str(sorted([card[0] for card in pile] for pile in env.unwrapped.position.piles)))
        described.add(round(ours.sum().item(), 2))
    assert len(described) > 0.9 * len(positions) > 5


def test_the_relational_layers_gradient_is_its_slope():
    torch.manual_seed(0)
    layer, (seen, infos) = (
        GenericFeatures(GAMES[STOCK], {}),
        gym.make_vec(STOCK, 8, observation="compact").reset(seed=0),
    )

    def loss():
        features = layer(seen, infos["action_mask"])[0].double()
        return (features * torch.arange(features.numel()).view_as(features).cos()).sum()

    loss().backward()
    gradient = layer.table.grad
    for direction in (gradient, gradient * torch.randn_like(gradient).abs(), gradient.sign()):
        step = 1e-3 * direction / direction.norm()
        with torch.no_grad():
            layer.table += step
            above = loss()
            layer.table -= 2 * step
            below = loss()
            layer.table += step
        assert (above - below).item() == pytest.approx(2 * (gradient * step).sum().item(), rel=0.02)


@pytest.mark.parametrize("game", SUIT_SWAPS)
def test_relabelling_keeps_each_moves_meaning_and_is_the_same_for_a_mirror_image(game):
    env, twin, simulator, alike = gym.make(game), gym.make(game), Simulator(game), []

    def ranks(observation):
        return sorted([card[0] for card in pile] for pile in simulator.view(observation).piles)

    for seen in random_moments(env, 2):
        (standard,), (actions,) = simulator.relabel(seen)
        before, after = simulator.afterstates(seen), simulator.afterstates(standard)
        expected = dict(zip(actions[before.actions], map(ranks, before.observations), strict=True))
        assert dict(zip(after.actions, map(ranks, after.observations), strict=True)) == expected
        assert ranks(standard) == ranks(seen)
        if len(set(map(tuple, ranks(seen)))) == len(ranks(seen)):  # else piles of the same ranks tie
            mirrored = twin.reset(options={"position": mirror(env)})[0]
            alike.append(simulator.view(simulator.relabel(mirrored)[0][0]).piles == simulator.view(standard).piles)
    assert set(alike) == {True}


def test_what_cannot_be_relabelled_is_refused():
    seen, _ = gym.make(STOCK, observation="open").reset(seed=0)
    for bad, cause in ((seen, "open observations"), (np.zeros(64, np.uint8), "row 0 is not an observation")):
        with pytest.raises(ValueError, match=cause):
            Simulator(STOCK).relabel(bad)


def test_generic_ppo_uses_no_tactics_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    for user in ("players.policy", "learners.move_features"):
        monkeypatch.delattr(f"patience_agents.{user}.tactics_for")
    recipe = {"steps": 3000, "settings": GENERIC, "progress": False}
    whole = train(STOCK, tmp_path / "whole", **recipe)
    with pytest.raises(ZeroDivisionError):
        train(STOCK, tmp_path / "broken", callback=lambda point: 1 / 0, **recipe)
    resumed = train(STOCK, tmp_path / "broken", resume=True, progress=False)
    assert (whole / "weights.safetensors").read_bytes() == (resumed / "weights.safetensors").read_bytes()
    assert evaluate(whole, STOCK, 100).truncated == 0


def test_shipped_generic_weights_start_a_run_on_another_game(tmp_path):
    shipped = load_agent("ppo", "TrustyTwelve-v0")
    frozen = {"steps": 100, "settings": {"learning_rate": 0}, "validation_deals": 0, "progress": False}
    first = train("TrustyTwelve-v0", tmp_path / "first", start_from="ppo", **frozen)
    second = load_agent(train(STOCK, tmp_path / "second", start_from=first, **frozen), STOCK)
    assert np.array_equal(second.table, shipped.table)
    assert all(map(np.allclose, second.network, shipped.network))


@pytest.mark.parametrize("game", [game.id for game in RELATIVES])
@pytest.mark.slow
def test_each_relatives_shipped_weights_beat_greedy(game):
    """In score, which takes far fewer deals to tell than wins."""
    (row,) = compare({"ppo": "ppo"}, game, 3000).rows
    assert (row["score_diff_ci_low"] > 0, row["truncated"]) == (True, 0)


@pytest.mark.parametrize(("policy", "design"), [(MovePolicy, GENERIC), (PlainPolicy, {})])
def test_the_policies_train_and_save_in_a_users_script(policy, design, tmp_path):
    env = make_vec_env(STOCK, 16, observation="compact", reward="win", avoid_loops=True)
    model = MaskablePPO(policy, env, n_steps=16, n_epochs=1, policy_kwargs={"env_id": STOCK, **design}, seed=0)
    model.learn(512).save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    live, loaded = (
        evaluate(agent, STOCK, 20, {"avoid_loops": True}) for agent in (model, MaskablePPO.load(tmp_path / "model"))
    )
    assert np.array_equal(live.games, loaded.games)
    assert live.illegal_moves == 0
    seen = env.reset()
    alone = policy.load(tmp_path / "policy")
    assert np.array_equal(alone.predict(seen, deterministic=True)[0], model.predict(seen, deterministic=True)[0])


def test_every_table_says_which_features_ppo_used(tmp_path):
    outcome = benchmark(
        [STOCK, "TrustyTwelve-v0"], agents="ppo", pretrained=True, deals=5, out=tmp_path, workers=1, progress=False
    )
    for table in (str(outcome), outcome.to_latex(), (tmp_path / "report.html").read_text("utf-8")):
        assert table.index("tuned") < table.index("generic")


def test_the_policys_gradient_in_the_shared_layers_points_the_way_that_the_policy_moves():
    """Even where the preference runs against the value. Training once collapsed from there."""
    env = make_vec_env(STOCK, 64, seed=0, observation="compact")
    policy = MaskablePPO(MovePolicy, env, policy_kwargs={"env_id": STOCK}, seed=0).policy
    head = policy.network[-1]
    head.weight.data[1] = -2 * head.weight.data[0]
    seen = torch.as_tensor(env.reset())
    actions = policy(seen)[0]

    before = policy.evaluate_actions(seen, actions)[1].sum()
    before.backward()
    for parameter in policy.network[:-1].parameters():
        parameter.data += 1e-2 * parameter.grad / parameter.grad.norm()
    assert policy.evaluate_actions(seen, actions)[1].sum() > before


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 4])
def test_a_users_golf_is_learned_from_the_seeds_that_once_collapsed(seed, reference, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(reference)
    game = "golf_class:GolfClass-v0"
    run = train(game, tmp_path, steps=200_000, seed=seed, validation_deals=200, progress=False)
    assert load_agent(run, game).validation[-1]["mean_score"] > 26
