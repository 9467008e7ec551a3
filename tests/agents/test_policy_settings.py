"""Our Stable-Baselines3 policies honour what they are given, or refuse it by name."""

import subprocess
import sys

import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import NatureCNN

from helpers import ROOT
from patience_agents import MovePolicy, PlainPolicy, make_vec_env

POLICIES = pytest.mark.parametrize("policy", [MovePolicy, PlainPolicy])


def model_of(policy, game="AcesUp-v0", **settings):
    return MaskablePPO(policy, make_vec_env(game), policy_kwargs={"env_id": game, **settings})


@POLICIES
@pytest.mark.parametrize(
    "setting", [{"net_arch": [256, 256]}, {"activation_fn": torch.nn.Tanh}, {"features_extractor_class": NatureCNN}]
)
def test_a_setting_that_would_be_ignored_is_refused(policy, setting):
    with pytest.raises(ValueError, match=f"{policy.__name__} cannot take {next(iter(setting))}="):
        model_of(policy, **setting)


@POLICIES
def test_a_setting_that_is_true_of_the_network_is_taken(policy):
    network = model_of(policy, layers=(5, 3), net_arch=[5, 3], activation_fn=torch.nn.ReLU).policy.network
    assert [network[0].out_features, network[2].out_features] == [5, 3]
    assert isinstance(network[1], torch.nn.ReLU)


@POLICIES
@pytest.mark.filterwarnings("ignore")
def test_tracing_is_refused(policy):
    model = model_of(policy)
    with pytest.raises(ValueError, match="cannot be traced for TorchScript or ONNX"):
        torch.jit.trace(model.policy, torch.as_tensor(model.env.reset()))


def test_a_saved_policy_brings_a_users_game_to_another_process(tmp_path):
    save = """
from sb3_contrib import MaskablePPO
from patience_agents import PlainPolicy, make_vec_env
MaskablePPO(PlainPolicy, make_vec_env("BlackHole-v0"), policy_kwargs={"env_id": "BlackHole-v0"}).policy.save("mine")
"""
    (tmp_path / "script.py").write_text((ROOT / "examples/black_hole.py").read_text() + save)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    load = "from patience_agents import PlainPolicy; print(len(PlainPolicy.load('mine').game.moves))"
    assert subprocess.run([sys.executable, "-c", load], cwd=tmp_path, capture_output=True, check=True).stdout == b"18\n"
