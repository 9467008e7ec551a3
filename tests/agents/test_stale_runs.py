"""Weights are not used in silence with rules or a design that have changed since they were trained."""

import json
import shutil

import numpy as np
import pytest
import torch
from stable_baselines3 import A2C

from helpers import FIXTURES
from patience_agents import Design, Learner, Tally, load_agent, train
from patience_agents.players.names import SHIPPED
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.storage.migrations import loop_memories
from patience_agents.training import design_changes
from patience_agents.training.recipe import make_recipe
from patience_gym.config import GameConfig
from patience_gym.engine.loops import MEMORY

GAME = "UpAndUpStock-v0"
QUICK = {"progress": False, "validation_deals": 0}


def network(activation):
    class Network(torch.nn.Sequential):
        def __init__(self, inputs, actions):
            super().__init__(torch.nn.Linear(inputs, 8), activation(), torch.nn.Linear(8, actions + 1))

        def forward(self, observations):
            outputs = super().forward(observations)
            return outputs[:, 1:], outputs[:, 0]

    return Network


def learner(noise=1.0, sign=1):
    class Wandering(Learner):
        def __init__(self, recipe, device):
            super().__init__(recipe)
            self.model = torch.nn.Linear(1, len(recipe.game.moves), bias=False)
            self.optimizer = torch.optim.SGD(self.model.parameters())

        def learn(self):
            self.model.weight.data += noise * torch.randn_like(self.model.weight)
            self.steps += 50
            return Tally()

        @classmethod
        def player(cls, game, rule_options, weights, settings):
            return lambda observation, mask: np.where(mask, sign * weights["model.weight"][:, 0], -np.inf).argmax()

    return Wandering


def a2c(**arguments):
    return {"algo": A2C, "arguments": arguments}


def paying(factor=1.0, for_a_win=0.0):
    return {"reward": lambda step: factor * step.rewards + for_a_win * step.won}


def pretend_that_the_rules_have_changed(folder):
    """As editing the game's class would, but with nothing to compile."""
    manifest = json.loads((folder / "run.json").read_text())
    manifest["rules"][GAME] = "0" * 16
    (folder / "run.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("algo", ["ppo", "ppo-mlp", "planner", Design("mine", network=network(torch.nn.Tanh))])
def test_weights_play_changed_rules_only_on_purpose(algo, tmp_path):
    run = train(GAME, tmp_path / "run", algo=algo, steps=100, **QUICK)
    pretend_that_the_rules_have_changed(run)
    with pytest.raises(ValueError, match=f"before its rules were changed.*add @{GAME} to its name.*start_from"):
        load_agent(run, GAME)
    for going_on in ({"resume": True}, {"more_steps": 100}):
        with pytest.raises(ValueError, match="its rules have changed"):
            train(GAME, run, **going_on, **QUICK)
    assert load_agent(f"{run}@{GAME}", GAME).curve == ()
    assert load_agent(train(GAME, tmp_path / "next", start_from=run, steps=100, **QUICK), GAME).curve


@pytest.mark.parametrize("game", sorted(path.name for path in SHIPPED.iterdir()))
def test_shipped_weights_state_todays_rules(game):
    for path in (SHIPPED / game).glob("*/run.json"):
        assert json.loads(path.read_text())["rules"] == {game: GameConfig.of(game).behaviour.digest}


@pytest.mark.parametrize(
    ("part", "before", "after"),
    [
        ("network", lambda: {"network": network(torch.nn.Tanh)}, {"network": network(torch.nn.ReLU)}),
        ("reward", paying, paying(-1.0)),
        ("reward", paying, paying(for_a_win=1.0)),
        ("reward", paying, {}),
        ("network", a2c, a2c(policy_kwargs={"activation_fn": torch.nn.ReLU})),
        ("update", a2c, a2c(vf_coef=0.1)),
        ("player", lambda: {"algo": learner()}, {"algo": learner(sign=-1)}),
        ("update", lambda: {"algo": learner()}, {"algo": learner(noise=2.0)}),
    ],
)
def test_a_design_that_behaves_otherwise_is_refused_and_one_that_was_only_rewritten_is_not(
    part, before, after, tmp_path
):
    def crash(result):
        raise KeyboardInterrupt

    changed = Design("mine", **after)
    refusal = f"the {part} of the design 'mine' no longer behaves as it did"
    with pytest.raises(KeyboardInterrupt):
        train(GAME, tmp_path, algo=Design("mine", **before()), steps=400, callback=crash, progress=False)
    with pytest.raises(ValueError, match=refusal):
        train(GAME, tmp_path, algo=changed, resume=True, **QUICK)

    train(GAME, tmp_path, algo=Design("mine", **before()), resume=True, **QUICK)
    with pytest.raises(ValueError, match=refusal):
        train(GAME, tmp_path, algo=changed, more_steps=100, **QUICK)
    train(GAME, tmp_path, algo=Design("mine", **before()), more_steps=100, **QUICK)

    (tmp_path / "checkpoint.safetensors").unlink()
    assert load_agent(tmp_path, GAME, design=Design("mine", **before())).seed == 0
    if part != "update":  # how it would go on learning makes no difference to how it plays
        with pytest.raises(ValueError, match=refusal):
            load_agent(tmp_path, GAME, design=changed)


def test_a_change_to_a_designs_settings_is_refused_but_one_that_overruled_them_is_kept(tmp_path):
    design = Design("mine", settings={"gamma": 0.5, "n_epochs": 2})
    train(GAME, tmp_path, algo=design, steps=100, settings={"gamma": 0.6}, **QUICK)
    train(GAME, tmp_path, algo=design, resume=True, **QUICK)
    with pytest.raises(ValueError, match="has n_epochs=2, but the design 'mine' now says 3"):
        train(GAME, tmp_path, algo=Design("mine", settings={"gamma": 0.5, "n_epochs": 3}), resume=True, **QUICK)


def test_another_processors_rounding_is_no_change(tmp_path, monkeypatch):
    class Rounded(torch.nn.Tanh):
        def forward(self, inputs):
            return super().forward(inputs) * (1 + 1e-5)

    train(GAME, tmp_path / "network", algo=Design("mine", network=network(torch.nn.Tanh)), steps=100, **QUICK)
    train(GAME, tmp_path / "learner", algo=Design("own", learner()), steps=100, **QUICK)
    monkeypatch.setattr(design_changes, "_platform", lambda: "another")
    train(GAME, tmp_path / "network", algo=Design("mine", network=network(Rounded)), more_steps=100, **QUICK)
    train(GAME, tmp_path / "learner", algo=Design("own", learner(noise=1 + 1e-5)), resume=True, **QUICK)
    with pytest.raises(ValueError, match="the player of the design 'own' no longer behaves"):
        load_agent(tmp_path / "learner", GAME, design=Design("own", learner(sign=-1)))


@pytest.mark.parametrize(("game", "total"), [(GAME, 7507940.65), ("Klondike-v0", 6677757.92)])
def test_the_games_on_which_a_design_is_tried_never_change(game, total):
    """Runs store what their designs gave on them, and would no longer resume."""
    design = Design("x", reward=lambda step: step.after.sum(axis=1) + step.actions + step.scores, observation="compact")
    record = design_changes.record_design(make_recipe(game, design), {}, {})
    assert sum(record["reward"]) == pytest.approx(total, abs=0.01)


def test_a_reward_that_never_repeats_itself_still_resumes(tmp_path):
    noise = np.random.default_rng(0)
    design = Design("noisy", reward=lambda step: noise.random(len(step.rewards)))
    train(GAME, tmp_path, algo=design, steps=100, **QUICK)
    train(GAME, tmp_path, algo=design, more_steps=100, **QUICK)
    assert load_agent(tmp_path, GAME, design=design).settings["steps"] >= 200


def test_a_loop_memory_of_an_earlier_layout_starts_afresh(tmp_path):
    run = shutil.copytree(FIXTURES / "format-1/55f5a86/unfinished-run-avoiding-loops", tmp_path / "run")
    state = Checkpoint.from_bytes((run / "checkpoint.safetensors").read_bytes(), run).state
    stored = {name.rpartition(".")[2]: array for name, array in state.items() if name.startswith("games.memory.")}
    games = len(state["games.streams"])
    assert any(array.any() for array in stored.values())
    assert not any(loop_memories(stored, MEMORY, games).tobytes())

    todays = {name: np.ones(games, MEMORY)[name] for name in MEMORY.names}
    assert all(loop_memories(todays, MEMORY, games)[name].all() for name in MEMORY.names)
