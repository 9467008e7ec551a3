"""`ppo` from the rules alone, the plain network, and their policy classes in a user's own script."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from patience_agents import MovePolicy, PlainPolicy, benchmark, compare, evaluate, load_agent, make_vec_env, train
from patience_agents.training.recipe import make_recipe
from patience_gym.games import RELATIVES

STOCK = "UpAndUpStock-v0"
GENERIC = {"features": "generic"}


def test_generic_ppo_uses_no_tactics_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.delattr("patience_agents.players.policy_inputs.tactics_for")
    recipe = {"steps": 3000, "settings": GENERIC, "progress": False}
    whole = train(STOCK, tmp_path / "whole", **recipe)
    with pytest.raises(ZeroDivisionError):
        train(STOCK, tmp_path / "broken", callback=lambda point: 1 / 0, **recipe)
    resumed = train(STOCK, tmp_path / "broken", resume=True, progress=False)
    assert (whole / "weights.safetensors").read_bytes() == (resumed / "weights.safetensors").read_bytes()
    assert evaluate(whole, STOCK, 100).truncated == 0


@pytest.mark.parametrize("game", [game.id for game in RELATIVES])
@pytest.mark.slow
def test_each_relatives_shipped_weights_beat_greedy(game):
    """In score, which takes far fewer deals to tell than wins."""
    (row,) = compare({"ppo": "ppo"}, game, 3000).rows
    assert row["score_diff_ci_low"] > 0
    assert row["truncated"] == 0


@pytest.mark.parametrize(("policy", "design"), [(MovePolicy, GENERIC), (PlainPolicy, {})])
def test_the_policies_train_and_save_in_a_users_script(policy, design, tmp_path):
    env = make_vec_env(STOCK, 16, observation="compact", reward="win", avoid_loops=True)
    model = MaskablePPO(policy, env, n_steps=16, n_epochs=1, policy_kwargs={"env_id": STOCK, **design}, seed=0)
    model.learn(512).save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    live = evaluate(model, STOCK, 20)
    loaded = evaluate(MaskablePPO.load(tmp_path / "model"), STOCK, 20)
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


@pytest.mark.slow
def test_generic_ppo_does_not_learn_to_stall_where_cards_can_go_to_and_fro(tmp_path):
    """Greedy wins 32%, and a policy that stalls about 23%."""
    run = train(STOCK, tmp_path, steps=270_000, settings=GENERIC, validation_deals=0, progress=False)
    assert evaluate(run, STOCK, range(2**31, 2**31 + 500), progress=False).wins > 0.35 * 500


def test_training_caps_the_idle_moves_where_cards_only_go_from_pile_to_pile():
    recipe = make_recipe("TrustyTwelve-v0")
    env = recipe.algorithm.new_learner(recipe, "cpu").env
    engine = env.engine
    narrowed = 0
    for _ in range(40):
        masks = env.action_masks()
        is_capped = engine.memories["idle"] >= 5
        assert (masks == engine.offered())[~is_capped].all()
        has_choice = is_capped & (masks.sum(axis=1) > 1)  # A lone move may be an idle one, on the way to progress.
        narrowed += (masks != engine.offered()).any(axis=1).sum()
        scores = engine.records["score"].copy()
        _, _, ended, _ = env.step(masks.argmax(axis=1))
        assert ((engine.records["score"] > scores) | ended)[has_choice].all()
    assert narrowed > 0


def test_a_cap_on_idle_moves_is_refused_with_no_loop_mask():
    with pytest.raises(ValueError, match="`most_idle` would change nothing"):
        make_recipe(STOCK, settings={"avoid_loops": False, "most_idle": 3})


def test_winnable_deals_train_with_generic_features_unless_tuned_ones_are_asked_for():
    assert make_recipe("UpAndUpWinnable-v0").settings["features"] == "generic"
    tuned = make_recipe("UpAndUpWinnable-v0", settings={"features": "tuned"})
    assert make_recipe("UpAndUpWinnable-v0", earlier=tuned.as_json()).settings == tuned.settings
    assert tuned.settings["features"] == "tuned"
