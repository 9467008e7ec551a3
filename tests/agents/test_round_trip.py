"""From a trained agent to a module or to arrays, and back to a run."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch

from patience_agents import (
    Budget,
    CardNetwork,
    Comparison,
    Design,
    SearchAgent,
    as_module,
    benchmark,
    collect_games,
    compare,
    evaluate,
    load_agent,
    save_agent,
    solve,
    train,
)
from patience_gym import Position

GAME = "AcesUp-v0"
QUIET = {"progress": False, "validation_deals": 0}
FIRST = 2**32
pytestmark = pytest.mark.filterwarnings("ignore:.*worse than random")


class Policy(torch.nn.Linear):
    def __init__(self, inputs, actions):
        super().__init__(inputs, actions + 1)

    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs[:, 1:], outputs[:, 0]


RUNS = {
    "tuned": {"algo": "ppo"},
    "generic": {"algo": "ppo", "settings": {"features": "generic"}},
    "mlp": {"algo": "ppo-mlp"},
    "two trunks": {"algo": "ppo-mlp", "settings": {"shared_trunk": False, "relabel": False}},
    "network": {"algo": Design("own policy", network=Policy)},
    "specialist": {"algo": "planner"},
    "general planner": {"algo": "planner", "settings": {"features": "generic", "effort": 0}},
    "card value": {"algo": Design("card value", "planner", network=CardNetwork), "settings": {"effort": 0}},
    "value network": {"algo": Design("own value", "planner", network=torch.nn.Linear), "settings": {"effort": 0}},
}


@pytest.fixture(scope="module")
def seen():
    return collect_games("random", GAME, 1).observations[:12]


@pytest.mark.parametrize("case", RUNS)
def test_a_tuned_module_is_played_saved_and_trained_on(case, seen, device, tmp_path):
    first = load_agent(train(GAME, tmp_path / "first", steps=64, device=device, **RUNS[case], **QUIET), GAME)
    module = as_module(first).to(device)
    search = SearchAgent(GAME, value=module, beam=1)
    before = search.values(seen)
    module.values(seen).sum().backward()
    if module.has_actor:
        module.probabilities(seen).square().sum().backward()
    torch.optim.Adam(module.parameters(), 0.01).step()
    assert not np.allclose(search.values(seen), before)

    tuned = load_agent(save_agent(module, tmp_path / "tuned"), GAME)
    assert not np.allclose(tuned.values(seen), first.values(seen))
    assert np.array_equal(evaluate(module, GAME, 4).games, evaluate(tuned, GAME, 4).games)
    if module.has_actor:
        assert np.allclose(tuned.probabilities(seen), module.probabilities(seen).numpy(force=True), atol=1e-4)
        assert np.allclose(tuned.values(seen), module.values(seen).numpy(force=True), atol=1e-4)

    still = RUNS[case].get("settings", {}) | {"learning_rate": 0.0}
    later = train(GAME, tmp_path / "later", steps=64, start_from=module, settings=still, device=device, **QUIET)
    assert np.allclose(load_agent(later, GAME).values(seen), tuned.values(seen), atol=1e-4)


def test_a_designs_network_plays_with_the_masks_that_it_is_given(tmp_path):
    shown = []

    class Watching(Policy):
        def forward(self, observations, masks):
            shown.append(masks.sum().item())
            return super().forward(observations)

    agent = load_agent(train(GAME, tmp_path, algo=Design("watching", network=Watching), steps=64, **QUIET), GAME)
    observation, info = gym.make(GAME).reset(options={"deal": 2})
    assert info["action_mask"].sum() == 2
    agent.predict(observation, action_masks=np.eye(18)[16])
    assert shown[-1] == 1


def test_results_keep_the_weights_that_a_module_had():
    module = as_module(load_agent("ppo", GAME))
    result = compare({"mine": module}, GAME, 3)
    with torch.no_grad():
        module.actor[4].weight.neg_()
    assert result.game("mine", 1) == compare({"ppo": "ppo"}, GAME, 3).game("ppo", 1)
    spoiled = evaluate(module, GAME, 3)
    assert spoiled.mean_score < result.rows[0]["mean_score"]
    assert spoiled.agent == "ppo module"


def test_saving_loses_nothing_that_is_there(tmp_path):
    module = as_module(load_agent("ppo", GAME))
    folder = train(GAME, tmp_path, steps=64, **QUIET)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(ValueError, match="pass overwrite=True"):
        save_agent(module, folder)
    with pytest.raises(ValueError, match="only a module from as_module makes a run, not Policy"):
        save_agent(Policy(1, 1), folder, overwrite=True)

    save_agent(module, folder, overwrite=True)
    assert {path.name for path in folder.glob("[!.]*")} == {"run.json", "weights.safetensors", "notes.txt"}
    with pytest.raises(ValueError, match="no checkpoint to go on from"):
        train(GAME, folder, more_steps=64, **QUIET)
    module.actor[0].bias.data[0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        save_agent(module, folder, overwrite=True)
    assert np.array_equal(evaluate(folder, GAME, 5).games, evaluate("ppo", GAME, 5).games)


def train_until(folder, updates, **arguments):
    """Stop a run as Ctrl-C would, at one of its validations."""
    results = []

    def interrupt(result):
        results.append(result)
        if len(results) == updates:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(GAME, folder, steps=2000, validation_deals=5, progress=False, callback=interrupt, **arguments)
    return results[-1]


def test_an_unfinished_run_plays_its_last_checkpoint_and_is_marked(tmp_path, capsys):
    folder = tmp_path / "run"
    last = train_until(folder, 2)
    played = evaluate(folder, GAME, range(2**31, 2**31 + 5), name="mine")
    assert played.mean_score == last["mean_score"]
    assert played.curve[-1] == last
    assert f"checkpoint at step {last['steps']} of 2,000" in capsys.readouterr().err
    label = f"mine (seed 0, unfinished at step {last['steps']})"
    assert label in repr(played)

    study = {"agents": {"mine": folder}, "deals": 5, "out": tmp_path / "study", "workers": 1, "progress": False}
    assert list(benchmark(GAME, **study).evaluations) == [label]
    assert "mine (unfinished)" in Comparison.load(study["out"]).against("mine").verdict
    train(GAME, tmp_path / "branch", steps=64, start_from=folder, **QUIET)
    with pytest.raises(ValueError, match="has not finished training"):
        train(GAME, folder, more_steps=64, **QUIET)

    train_until(folder, 1, resume=True)
    with pytest.raises(ValueError, match="have been replaced since it began"):
        benchmark(GAME, resume=True, **study)
    train(GAME, folder, resume=True, **QUIET)
    assert "unfinished_at" not in evaluate(folder, GAME, 1).row()


def test_a_value_network_resumes_exactly_and_is_held_to_its_code(tmp_path):
    design = Design("one value", "planner", network=Policy, settings={"effort": 2})
    whole = train(GAME, tmp_path / "whole", algo=design, steps=2000, **QUIET)
    train_until(tmp_path / "parts", 2, algo=design)
    parts = train(GAME, tmp_path / "parts", resume=True, **QUIET)
    assert (parts / "weights.safetensors").read_bytes() == (whole / "weights.safetensors").read_bytes()
    assert json.loads((whole / "run.json").read_text())["request"]["algo"] == "value-network"
    assert load_agent(whole, GAME).beam == 3
    assert load_agent(whole, GAME, settings={"effort": 0}).beam == 1

    class Negated(Policy):
        def forward(self, observations):
            return super().forward(-observations)

    with pytest.raises(ValueError, match="no longer behaves as it did"):
        load_agent(whole, GAME, design=Design("one value", "planner", network=Negated))
    with pytest.raises(ValueError, match="depend on its game"):
        load_agent(f"{whole}@{GAME}", "Golf-v0", design=design)


@pytest.mark.parametrize(
    ("network", "arguments", "message"),
    [
        (lambda inputs, outputs: torch.nn.Linear(inputs, 3), {}, r"must return a tensor of shape \(\d+, 16\)"),
        (lambda inputs, outputs: None, {}, "must make a torch module"),
        (torch.nn.Linear, {"settings": {"layers": [8, 8]}}, "`layers` would change nothing"),
        (torch.nn.Linear, {"env_id": [GAME, "Golf-v0"]}, "can learn several"),
    ],
)
def test_a_value_network_that_cannot_be_trained_is_refused(network, arguments, message, tmp_path):
    arguments = {"env_id": GAME, "algo": Design("bad", "planner", network=network), **arguments}
    with pytest.raises(ValueError, match=message):
        train(out=tmp_path, steps=64, **arguments, **QUIET)


@pytest.mark.parametrize(
    ("agent", "game", "options"),
    [
        ("greedy", "Klondike-v0", {}),
        ("solver", GAME, {"observation": "compact", "reward": "win", "avoid_loops": False}),
    ],
)
def test_collected_games_are_those_of_the_environment(agent, game, options):
    steps = collect_games(agent, game, 4, options)
    assert steps.won.any()
    assert not steps.won.all()
    env = gym.make(game, on_illegal="raise", **options)
    for deal in range(FIRST, FIRST + 4):
        own = np.flatnonzero(steps.deals == deal)
        observation, info = env.reset(options={"deal": deal})
        for row in own:
            assert np.array_equal(steps.observations[row], observation)
            assert np.array_equal(steps.masks[row], info["action_mask"])
            assert steps.returns[row] == steps.rewards[row : own[-1] + 1].sum()
            observation, reward, terminated, _, info = env.step(steps.actions[row])
            assert steps.rewards[row] == reward
        assert terminated
        assert set(zip(steps.won[own], steps.final_scores[own], strict=True)) == {(info["is_success"], info["score"])}
        if agent == "solver":
            assert info["score"] == solve(game, deal=deal).best_score


def test_collecting_leaves_out_illegal_moves_and_warns_of_reported_deals():
    replies = ["1>x", "4>x"]
    start = Position(["AC 2H", "AD", "AH", "AS"], "")
    with pytest.warns(UserWarning, match="1 illegal move"):
        steps = collect_games(lambda view: replies.pop(), GAME, env_options={"starts": [start]})
    assert (steps.actions.tolist(), steps.won.tolist()) == ([0], [True])
    with pytest.warns(UserWarning, match="flatters"):
        collect_games("greedy", GAME, [3])
    with pytest.raises(ValueError, match="a budget is for"):
        collect_games("greedy", GAME, 1, budget=Budget(nodes=5))


@pytest.mark.slow
def test_a_value_network_learns_with_the_search(tmp_path):
    def network(inputs, outputs):
        return torch.nn.Sequential(torch.nn.Linear(inputs, 64), torch.nn.ReLU(), torch.nn.Linear(64, outputs))

    design = Design("small", "planner", network=network, settings={"effort": 1})
    runs = {str(steps): train(GAME, tmp_path / str(steps), algo=design, steps=steps, **QUIET) for steps in (1, 60_000)}
    assert compare(runs, GAME, 300).difference("60000", "1").mean_score.low > 3
