"""Every setting of an agent or a learner takes effect, or is refused by name."""

import json

import numpy as np
import pytest
import torch
from stable_baselines3 import A2C

from patience_agents import Design, evaluate, load_agent, train
from patience_agents.loading import adjustable_settings
from patience_agents.storage.checkpoint import digest_of
from patience_agents.training import validation
from patience_agents.training.algorithms import training_settings
from patience_agents.training.recipe import make_recipe
from patience_agents.training.segments import train_segment
from patience_gym import GAMES

ACES = "AcesUp-v0"
STOCK = "UpAndUpStock-v0"
NO_STOCK = "UpAndUp-v0"
GENERIC = {"features": "generic"}
VALIDATION_DEALS = range(2**31, 2**31 + 60)

# For each setting that is not a flag, a value that is not the usual one.
OTHER_VALUES = {
    "steps": 20_000,
    "learning_rate": 0.02,
    "batch_size": 16,
    "layers": [8, 8],
    "n_envs": 3,
    "n_steps": 8,
    "n_epochs": 2,
    "gamma": 0.5,
    "gae_lambda": 0.1,
    "clip_range": 1e-6,
    "ent_coef": 0.5,
    "vf_coef": 0.01,
    "sharpness": 2.0,
    "win_share": 0.9,
    "near_miss_cards": 50.0,
    "most_idle": 1,
    "card_reward": 0.5,
    "games": 1,
    "td_lambda": 0.9,
    "shortfalls": [0, 20, 24, 28, 32, 36, 40, 44],
    "outcome_weights": [0, 0, 0, 0, 0, 0, 0, 1],
    "beam": 3,
    "determinizations": 16,
    "guide": 0.1,
    "move_cost": 1.0,
    "stall": 1,
    "line_share": 0.1,
    "features": "generic",
}
# These change no weight of a short run on that game, and have tests of their own below.
PLANNERS_GAMES = {"effort", "avoid_loops"}
ONLY_FOR_WINS = {"win_reward"}


class Small(torch.nn.Linear):
    def forward(self, observations):
        outputs = super().forward(observations)
        return outputs, outputs.mean(1)


def weights_after(steps, game, algo, settings, env_options=None):
    recipe = make_recipe(game, algo, env_options=env_options, settings={"steps": 16_384} | settings)
    return digest_of(train_segment(recipe, "cpu", None, steps).weights)


@pytest.mark.parametrize(
    ("algo", "base", "elsewhere"),
    [
        ("ppo", {"n_envs": 8, "batch_size": 64}, set()),
        ("ppo-mlp", {"n_envs": 8, "batch_size": 64}, ONLY_FOR_WINS),
        (Design("small", network=Small), {"n_envs": 8, "batch_size": 64}, ONLY_FOR_WINS),
        ("planner", {}, PLANNERS_GAMES),
        ("planner", GENERIC, PLANNERS_GAMES | {"features"}),
    ],
    ids=["ppo", "ppo-mlp", "network", "specialist", "general planner"],
)
def test_each_training_setting_changes_the_weights(algo, base, elsewhere):
    usual = weights_after(500, STOCK, algo, base)
    assert weights_after(500, STOCK, algo, base) == usual
    for name, value in training_settings(algo, GAMES[STOCK], base).items():
        if name not in elsewhere:
            other = not value if isinstance(value, bool) else OTHER_VALUES[name]
            assert weights_after(500, STOCK, algo, base | {name: other}) != usual, name


@pytest.mark.parametrize("algo", ["ppo-mlp", A2C])
def test_the_reward_for_a_win_changes_the_weights(algo):
    easy = {"cards": 11}
    assert weights_after(3000, NO_STOCK, algo, {"win_reward": 5.0}, easy) != weights_after(
        3000, NO_STOCK, algo, {}, easy
    )


def test_a_class_is_given_our_settings_and_its_own():
    usual = weights_after(400, STOCK, A2C, {})
    for name in ("n_envs", "card_reward", "learning_rate", "gamma"):
        assert weights_after(400, STOCK, A2C, {name: OTHER_VALUES[name]}) != usual, name


@pytest.mark.parametrize(
    ("agent", "game", "changes"),
    [
        ("planner", ACES, {"effort": 1e5, "held_discards": 0}),
        ("planner", STOCK, {"effort": 1e5}),
        ("planner", NO_STOCK, {"beam": 1}),
        ("planner@TrustyTwelve-v0", STOCK, {"effort": 0}),
        ("rollout", ACES, {"samples": 2}),
    ],
)
def test_each_setting_of_a_ready_agent_changes_its_games(agent, game, changes):
    def played(settings, deal):
        return evaluate(load_agent(agent, game, settings=settings), game, [deal]).games

    assert adjustable_settings(agent, GAMES[game]).keys() == changes.keys()
    for name, value in changes.items():
        assert any(played({name: value}, deal) != played({}, deal) for deal in VALIDATION_DEALS), name


@pytest.mark.parametrize(
    ("game", "settings", "cause"),
    [
        (ACES, {"beam": 4}, "'beam': in AcesUp-v0 it takes effort and held_discards"),
        (STOCK, {"beam": 4}, "'beam': in UpAndUpStock-v0 it takes effort"),
        (STOCK, {"held_discards": 1}, "'held_discards'"),
        (NO_STOCK, {"effort": 1e5}, "'effort': in UpAndUp-v0 it takes beam"),
        (ACES, {"effort": 10**9}, "0, or from 1,000 to 10,000,000, not 1,000,000,000"),
        (ACES, {"effort": 16}, "0, or from 1,000"),
        (ACES, {"held_discards": 4}, "held_discards must be at most 3"),
        ("TrustyTwelve-v0", {"effort": 10**9}, "effort must be a whole number from 0"),
        ("TrustyTwelve-v0", {"effort": 2.5}, "effort must be a whole number from 0"),
    ],
)
def test_a_planner_refuses_what_it_would_not_use(game, settings, cause):
    with pytest.raises(ValueError, match=cause):
        load_agent("planner", game, settings=settings)
    with pytest.raises(ValueError, match=next(iter(settings))):
        make_recipe(game, "planner", settings=settings)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"algo": "planner", "settings": {"worth": [1] * 8}}, "unknown planner setting 'worth'"),
        ({"algo": "planner", "settings": {"detailed": True}}, "`detailed` would change nothing"),
        ({"algo": "planner", "settings": {"determinizations": 16, "td_lambda": 0.9}}, "`td_lambda` would change"),
        ({"algo": "planner", "settings": {"determinizations": 5}}, "determinizations must be a multiple of 16"),
        ({"algo": "planner", "settings": {"held_discards": 2}, "env_options": {"forced_discards": True}}, "nothing"),
        ({"algo": "planner", "settings": {"features": "generic", "beam": 0}}, "beam must be a whole number from 1"),
        ({"algo": "planner", "steps": 10_240, "settings": {"games": 11}}, "games must be at most 10 in a run of"),
        ({"steps": 2560, "settings": {"n_envs": 11}}, "n_envs must be at most 10 in a run of 2,560 steps"),
        ({"steps": 100, "settings": {"steps": 200}}, "steps is given twice"),
        ({"env_options": {"avoid_loops": True}, "settings": {"avoid_loops": False}}, "avoid_loops is given twice"),
        ({"algo": Design("x", reward=abs, settings={"card_reward": 1})}, "`card_reward` would change nothing"),
        ({"algo": Design("x", "ppo", reward=abs), "settings": {"win_share": 1}}, "`win_share` would change nothing"),
        ({"algo": Design("x", A2C, arguments={"gamma": 0.5}), "settings": {"gamma": 0.9}}, "setting 'gamma'"),
        ({"algo": Design("x", A2C, arguments={"tensorboard_log": "logs"})}, "the argument tensorboard_log"),
        ({"algo": A2C, "settings": {"seed": 3}}, "unknown A2C setting 'seed'"),
    ],
)
def test_training_refuses_what_it_would_not_use(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        make_recipe(ACES, **arguments)


def test_a_design_refuses_what_it_would_not_use():
    with pytest.raises(ValueError, match="`observation` is what"):
        Design("x", "ppo", observation="compact")
    with pytest.raises(ValueError, match="gamma is in both"):
        Design("x", A2C, settings={"gamma": 0.5}, arguments={"gamma": 0.9})
    with pytest.raises(ValueError, match="a design goes with the folder of its run"):
        load_agent("ppo", ACES, design=Design("x"))


def test_a_planners_run_records_only_what_it_uses_and_plays_with_it(tmp_path):
    train(STOCK, tmp_path, algo="planner", steps=100, settings={"effort": 2000}, validation_deals=0, progress=False)
    stored = json.loads((tmp_path / "run.json").read_text())["request"]["settings"]
    agent = load_agent(tmp_path, STOCK)
    assert not {"beam", "held_discards"} & {*stored, *agent.settings}
    assert agent.evaluator.effort == 2000
    assert adjustable_settings(tmp_path, GAMES[STOCK]) == {"effort": 2000}


@pytest.mark.parametrize("algo", ["ppo", "ppo-mlp", "planner", A2C])
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [({}, True), ({"settings": {"avoid_loops": False}}, False), ({"env_options": {"avoid_loops": False}}, False)],
)
def test_a_run_avoids_loops_unless_told_otherwise_and_keeps_that(algo, arguments, expected, tmp_path, monkeypatch):
    validated_with = set()

    def play_deals(agent, config, deals):
        validated_with.add(config.avoid_loops)
        return np.zeros(len(deals), [("score", int), ("won", bool)])

    monkeypatch.setattr(validation, "play_deals", play_deals)
    train(STOCK, tmp_path, algo=algo, steps=50, progress=False, **arguments)
    train(STOCK, tmp_path, resume=True, progress=False)
    train(STOCK, tmp_path, more_steps=50, progress=False)
    assert validated_with == {expected}
    assert load_agent(tmp_path, STOCK).settings["avoid_loops"] is expected
