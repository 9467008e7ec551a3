"""The compiled way in which `ppo` trains gives what `MovePolicy` gives, with any number of threads."""

import threading

import numpy as np
import pytest
import torch

from command_line import run_command
from patience_agents import MovePolicy, train
from patience_agents.training.learners import pieces
from patience_agents.training.learners.threads import in_threads, training_threads
from patience_agents.training.recipe import make_recipe

STOCK = "UpAndUpStock-v0"
KLONDIKE = "Klondike-v0"
SMALL = {"n_envs": 70, "n_steps": 4, "batch_size": 140}


def new_learner(game, **settings):
    recipe = make_recipe(game, "ppo", settings=SMALL | settings)
    return recipe.algorithm.new_learner(recipe, "cpu")


@pytest.mark.parametrize(("game", "layers"), [(STOCK, [70, 3]), (KLONDIKE, [64, 32])])
def test_the_results_and_their_gradient_are_those_of_move_policy(game, layers, monkeypatch):
    monkeypatch.setattr(pieces, "LEAST_PROBABILITY", 0)
    learner = new_learner(game, layers=layers)
    for _ in range(3):
        learner.update()
    quick = learner.model
    plain = MovePolicy(quick.observation_space, quick.action_space, lambda _: 0, env_id=game, layers=layers)
    plain.load_state_dict(quick.state_dict())
    seen = torch.tensor(learner.env.engine.observe())
    masks = learner.env.action_masks()

    quick.kept.clear()
    actions, mean_values, log_probabilities = quick(seen, masks)
    assert torch.allclose(mean_values, plain(seen, action_masks=masks)[1].flatten(), atol=1e-5)
    assert torch.allclose(quick.predict_values(seen), plain.predict_values(seen), atol=1e-5)

    found = torch.stack(quick.evaluate_actions(list(quick.kept), actions))
    expected = torch.stack([result.flatten() for result in plain.evaluate_actions(seen, actions, masks)])
    assert torch.allclose(found, expected, atol=1e-4)
    assert torch.allclose(found[1], log_probabilities, atol=1e-5)

    slopes = torch.randn_like(found)
    gradients = torch.autograd.grad(found, quick.parameters(), slopes)
    expected_gradients = torch.autograd.grad(expected, plain.parameters(), slopes)
    for gradient, expected in zip(gradients, expected_gradients, strict=True):
        assert (gradient - expected).abs().max() < 1e-3 * expected.abs().max() + 1e-4


def test_the_update_leaves_out_unlikely_moves_and_still_begins_from_the_policy_that_played(monkeypatch):
    monkeypatch.setattr(pieces, "LEAST_PROBABILITY", 0.2)
    learner = new_learner(STOCK, learning_rate=0)
    learner.update()
    moves = np.concatenate([np.diff(piece.starts) for piece in learner.model.kept])
    assert moves.min() == 1
    assert 2 < moves.max() <= 5
    for batch in learner.algorithm.rollout_buffer.get(140):
        assert torch.allclose(
            learner.model.evaluate_actions(batch.observations, None)[1], batch.old_log_prob, atol=1e-5
        )


def test_a_position_gets_its_own_move_even_if_tuned_features_consider_none():
    learner = new_learner(STOCK)
    compact = learner.env.engine.observe()
    masks = learner.env.action_masks()
    for _ in range(10):  # A deal has no hops.
        compact, *_ = learner.env.step(learner.model(torch.tensor(compact), masks)[0].numpy())
        masks = learner.env.action_masks()
    left_out = masks.copy()
    left_out.put(learner.model.cards.describe(compact, masks.view(np.int8))[1], False)
    stuck = left_out.any(axis=1)
    assert 0 < stuck.sum() < len(stuck)
    masks[stuck] = left_out[stuck]
    actions = learner.model(torch.tensor(compact), masks)[0]
    assert masks[np.arange(len(masks)), actions].all()


def test_moves_are_sampled_by_their_probabilities():
    learner = new_learner(STOCK)
    policy = learner.model
    policy.log_sharpness.data += 4  # so that the moves differ
    masks = learner.env.action_masks()
    rows = [masks.sum(axis=1).argmax()] * 4000
    seen = torch.tensor(learner.env.engine.observe()[rows])
    expected = policy.get_distribution(seen[:1], masks[rows[:1]]).distribution.probs[0].detach().numpy()
    actions = policy(seen, masks[rows])[0]
    assert np.bincount(actions, minlength=len(expected)) / len(rows) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("n_envs", "batch_size", "batches"), [(70, 140, 2), (130, 130, 4), (3, 2, 4), (1, 2, 2)])
def test_an_epoch_has_every_step_once(n_envs, batch_size, batches):
    learner = new_learner(STOCK, n_envs=n_envs, batch_size=batch_size)
    learner.update()
    buffer = learner.algorithm.rollout_buffer
    returns = [batch.returns for batch in buffer.get(batch_size)]
    assert len(returns) == batches
    assert sorted(torch.cat(returns).tolist()) == sorted(buffer.returns.ravel())


@pytest.mark.parametrize("game", [STOCK, KLONDIKE])
def test_a_run_that_resumes_with_other_threads_ends_with_the_same_weights(game, tmp_path):
    plan = {"steps": 4096, "settings": {"n_envs": 128, "n_steps": 2, "batch_size": 128}, "progress": False}
    whole = train(game, tmp_path / "whole", validation_deals=0, **plan)
    with pytest.raises(ZeroDivisionError):
        train(game, tmp_path / "broken", threads=3, validation_deals=1, callback=lambda point: 1 / 0, **plan)
    resumed = tmp_path / "broken"
    assert run_command("train", game, "--out", resumed, "--resume", "--threads", 2, "--validation-deals", 0)[0] == 0
    assert (whole / "weights.safetensors").read_bytes() == (resumed / "weights.safetensors").read_bytes()


def test_the_threads_work_at_the_same_time():
    meeting = threading.Barrier(3, timeout=30)
    with training_threads(3):
        assert sorted(in_threads(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


@pytest.mark.parametrize(("algo", "threads"), [("ppo", 0), ("ppo", 5), ("planner", 2), ("ppo-mlp", 2)])
def test_threads_that_cannot_be_used_are_refused(algo, threads, tmp_path):
    with pytest.raises(ValueError, match="threads"):
        train(STOCK, tmp_path / "run", algo=algo, threads=threads)
    assert not (tmp_path / "run").exists()
