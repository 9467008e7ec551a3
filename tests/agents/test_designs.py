"""A user's network, shaped reward or algorithm, in our pipeline; and weights that serve several games."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN

from command_line import run_command
from patience_agents import Design, Learner, Tally, as_module, benchmark, evaluate, load_agent, train
from patience_agents.players.names import SHIPPED
from patience_agents.storage.checkpoint import load_tensors
from patience_gym import Position

QUICK = {"progress": False, "validation_deals": 10}
START = Position(["AC 2D", "AD KH", "AH AS 3S", ""])


class Small(torch.nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layer = torch.nn.Linear(inputs, actions + 1)

    def forward(self, observations):
        outputs = self.layer(observations)
        return outputs[:, 1:], outputs[:, 0]


class Guessing(Learner):
    """Random search over a preference for each action."""

    def __init__(self, recipe, device):
        super().__init__(recipe)
        self.model = torch.nn.Linear(1, len(recipe.game.moves), bias=False)
        self.optimizer = torch.optim.SGD(self.model.parameters())

    def learn(self):
        self.model.weight.data += self.recipe.settings["noise"] * torch.randn_like(self.model.weight)
        played = evaluate(
            self.player(None, None, self.weights(), None), self.recipe.training_config, range(2**32, 2**32 + 4)
        )
        self.steps += int(played.games["steps"].sum())
        return Tally(4, played.wins, played.games["score"].sum(), metrics={"entropy": 0.5})

    @classmethod
    def player(cls, game, rule_options, weights, settings):
        return lambda observation, mask: np.where(mask, weights["model.weight"][:, 0], -np.inf).argmax()


DESIGNS = {
    "network": Design("small", network=Small),
    "reward": Design("dealing", "ppo-mlp", reward=lambda step: step.actions == 16, settings={"layers": [8, 8]}),
    "masked class": Design("masked", MaskablePPO, settings={"n_steps": 16, "n_epochs": 1, "learning_rate": 1e-3}),
    "on-policy class": Design("a2c", A2C, observation="compact"),
    "off-policy class": Design(
        "dqn", DQN, settings={"buffer_size": 1500}, arguments={"policy_kwargs": {"net_arch": [8]}}
    ),
    "learner": Design("guessing", Guessing, settings={"noise": 0.1, "avoid_loops": True}),
}


def weights_in(folder):
    return load_tensors((folder / "weights.safetensors").read_bytes(), folder)[0]


def same(first, second):
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("case", DESIGNS)
def test_a_design_has_checkpoints_seeds_and_curves(case, device, tmp_path):
    def run(name, **more):
        return train("AcesUp-v0", tmp_path / name, algo=DESIGNS[case], steps=3000, device=device, **QUICK, **more)

    def crash(result):
        if result["steps"] > 1000:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", callback=crash)
    whole = run("whole")
    resumed = run("broken", resume=True)
    other = run("other", seed=1)
    assert same(weights_in(whole), weights_in(resumed))
    assert not same(weights_in(whole), weights_in(other))
    agent = load_agent(whole, "AcesUp-v0")
    played = evaluate(agent, "AcesUp-v0", 20, {"avoid_loops": True})
    assert agent.seed == 0
    assert agent.validation[-1]["deals"] == 10
    assert played.illegal_moves == 0
    assert played.truncated == 0
    assert json.loads((whole / "run.json").read_text())["request"]["design"] == DESIGNS[case].name


def test_a_shaped_reward_is_learned_from_but_the_games_own_score_is_reported(tmp_path):
    steps = []

    def for_dealing(step):
        steps.append(step)
        return 100.0 * (step.actions == 16)

    design = Design("eager", network=Small, reward=for_dealing, observation="compact", settings={"gamma": 0.0})
    agent = load_agent(train("AcesUp-v0", tmp_path, algo=design, steps=20_000, **QUICK), "AcesUp-v0")
    assert agent.probabilities(Position(["AC 2C", "3C", "AD AH", "AS"], "4C 5C 6C 7C"))[0, 16] > 0.8
    assert 0 < agent.validation[-1]["mean_score"] < 48
    goes_on = ~steps[0].terminated
    assert np.array_equal(steps[0].after[goes_on], steps[1].before[goes_on])
    assert all((step.after[step.terminated, 56] == 0).all() for step in steps)  # the stock of the game that ended
    assert any(step.terminated.any() for step in steps)
    assert 0 < agent.curve[-1]["entropy"] < agent.curve[0]["entropy"]
    assert {"approx_kl", "explained_variance"} <= agent.curve[-1].keys()
    module = as_module(agent)
    assert np.allclose(module(START).detach(), agent.probabilities(START), atol=1e-6)


@pytest.mark.slow
def test_a_design_goes_through_benchmark_and_sweep_on_workers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_designs.py").write_text(
        "import torch\nfrom patience_agents import Design\n"
        "class Net(torch.nn.Linear):\n"
        "    def forward(self, seen):\n        out = super().forward(seen)\n        return out, out.mean(1)\n"
        "design = Design('mine', network=Net)\n"
    )
    (tmp_path / "try.toml").write_text(
        'games = ["AcesUp-v0"]\nagents = ["my_designs:design", "random"]\nsteps = 500\ndeals = 20\nfirst_deal = 0\n'
        'baseline = "random"\n[settings]\nlearning_rate = [0.001, 0.01]\n'
    )

    status, output, errors = run_command("sweep", "try.toml", "--workers", 2, "--json")
    assert status == 0, errors
    rows = json.loads(output)
    assert [(row["settings"].get("learning_rate"), row["baseline"]) for row in rows] == [
        (0.001, "random"),
        (0.01, "random"),
        (None, "random"),
    ]

    monkeypatch.setattr("patience_agents.training.design._known_designs", {})  # This is what a new process knows.
    run = next(tmp_path.glob("results/try/trained/*"))
    command = ["benchmark", "AcesUp-v0", "--deals", 5, "--workers", 1, "--agents"]
    assert "whose code is not in its files" in run_command(*command, run).errors
    assert run_command(*command, f"{run}+my_designs:design").status == 0


def test_a_q_network_values_the_legal_moves_that_the_loop_mask_holds_back(tmp_path):
    game = "Klondike-v0"
    design = DESIGNS["off-policy class"]
    agent = load_agent(train(game, tmp_path, algo=design, steps=100, validation_deals=0), game, design=design)
    envs = gym.make_vec(game, 200, avoid_loops=False)
    observations, info = envs.reset(seed=0)
    for _ in range(20):
        observations, *_, info = envs.step(info["action_mask"].argmax(axis=1))
    may_resign = info["action_mask"][:, agent.game.moves.index("resign")]
    assert (may_resign & (info["action_mask"].sum(axis=1) > 1)).any()
    assert np.array_equal(np.isfinite(agent.action_values(observations)), info["action_mask"])


def test_training_leaves_a_designs_arguments_as_they_were(tmp_path):
    shared = {"net_arch": [4]}
    design = Design("narrow", A2C, arguments={"policy_kwargs": shared})
    train("AcesUp-v0", tmp_path, algo=design, steps=100, validation_deals=0, progress=False)
    assert shared == {"net_arch": [4]}


def test_benchmark_trains_a_design_for_each_seed(tmp_path):
    agents = {"mine": DESIGNS["learner"], "greedy": "greedy"}
    options = {"avoid_loops": True}
    outcome = benchmark(
        "AcesUp-v0",
        agents=agents,
        env_options=options,
        steps=600,
        seeds=2,
        deals=20,
        out=tmp_path,
        workers=1,
        progress=False,
    )
    assert [(row["agent"], row["seed"]) for row in outcome.rows] == [("mine", 0), ("mine", 1), ("greedy", None)]
    assert "Learning curves" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("design", "fault"),
    [
        (lambda: Design(Small), "starts with its name"),
        (lambda: Design("x", network=Small(1, 1)), "must be a function or a class"),
        (lambda: Design("x", "dqn"), "algo is"),
        (lambda: Design("x", DQN, network=Small), 'trained by "ppo-mlp"'),
        (lambda: Design("x", "planner", reward=abs), "takes no shaped reward"),
        (lambda: Design("x", DQN, settings={"policy": DQN}), "put the others in `arguments`"),
        (lambda: Design("x", DQN, settings={"clip_range": 0.1}), "unknown x setting 'clip_range'"),
        (lambda: Design("x", network=Small, settings={"layers": [1, 1]}), "unknown x setting 'layers'"),
        (lambda: Design("x", network=torch.nn.Linear), "must return logits of shape"),
        (lambda: Design("x", reward=lambda step: 1.0), "a finite number for each"),
        (lambda: RecurrentPPO, "cannot be trained one update at a time"),
    ],
)
def test_a_faulty_design_is_refused_with_the_cause(design, fault, tmp_path):
    with pytest.raises(ValueError, match=fault):
        train("AcesUp-v0", tmp_path, algo=design(), steps=100, **QUICK)


def test_weights_play_a_related_game_only_when_asked_by_name(tmp_path):
    run = train("Golf-v0", tmp_path, start_from="planner@Klondike-v0", steps=500, progress=False, validation_deals=0)
    assert evaluate("planner@Klondike-v0", "KlondikeDraw1-v0", 30).win_rate > 0.3
    shipped = weights_in(SHIPPED / "Klondike-v0/planner")
    assert np.allclose(weights_in(run)["value.4.weight"], shipped["value.4.weight"], rtol=0, atol=0.01)
    for name, game, fault in [
        (str(run), "Klondike-v0", "add @Golf-v0 to its name"),
        (f"{run}@Yukon-v0", "Klondike-v0", "trained for Golf-v0, not Yukon-v0"),
        ("ppo@AcesUp-v0", "UpAndUpStock-v0", "depend on its game"),
    ]:
        with pytest.raises(ValueError, match=fault):
            load_agent(name, game)


@pytest.mark.parametrize("algo", ["ppo", "planner"])
def test_one_run_learns_several_games(algo, tmp_path):
    games = ["Golf-v0", "FreeCell-v0"]
    plan = {"algo": algo, "steps": 3000, **QUICK}
    whole = train(games, tmp_path / "a", **plan)
    pieces = train(games, tmp_path / "b", checkpoint_every=1000, **plan)
    alone = train(games[0], tmp_path / "c", **plan)
    assert same(weights_in(whole), weights_in(pieces))
    rows_used = [weights_in(run)["cards.table"].any(axis=1).sum() for run in (alone, whole)]
    assert rows_used[1] > 1.5 * rows_used[0]
    assert [evaluate(whole, game, 3).illegal_moves for game in games] == [0, 0]
    with pytest.raises(ValueError, match="trained for Golf-v0 and FreeCell-v0, not AcesUp-v0"):
        load_agent(whole, "AcesUp-v0")
    with pytest.raises(ValueError, match=r"trained with the options .*4.*not .*3"):
        load_agent(whole, "FreeCell-v0", {"cells": 3})
    with pytest.raises(ValueError, match="generic features"):
        train(games, tmp_path / "d", algo="ppo-mlp")


def test_a_run_that_ends_below_random_says_so(tmp_path, recwarn):
    def run(name, reward):
        design = Design(name, reward=reward, settings={"gamma": 0.0})
        train("AcesUp-v0", tmp_path / name, algo=design, steps=20_000, validation_deals=100, progress=False)

    run("eager", lambda step: step.rewards)
    assert not [warning for warning in recwarn if "random" in str(warning.message)]
    with pytest.warns(UserWarning, match="idle with seed 0 ended worse than random play on AcesUp-v0"):
        run("idle", lambda step: -step.rewards)
    recwarn.clear()
    design = Design("once", reward=lambda step: -step.rewards, settings={"gamma": 0.0})
    train("AcesUp-v0", tmp_path / "once", algo=design, steps=3000, validation_deals=1, progress=False)
    assert not [warning for warning in recwarn if "random" in str(warning.message)], "one deal shows nothing"
