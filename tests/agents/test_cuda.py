"""What only a GPU can show. Tests elsewhere that take `device` run on one too."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from patience_agents import (
    CardNetwork,
    CardPolicy,
    Design,
    MovePolicy,
    PlainPolicy,
    SearchAgent,
    benchmark,
    collect_games,
    compare,
    evaluate,
    load_agent,
    make_vec_env,
    train,
)
from patience_agents.storage.files import read_json

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU"),
    pytest.mark.filterwarnings("ignore:.*worse than random"),
]
GAME = "AcesUp-v0"
QUIET = {"progress": False, "validation_deals": 10}
RUNS = {
    "tuned": {"env_id": GAME, "algo": "ppo"},
    "generic": {"env_id": "Klondike-v0", "algo": "ppo"},
    "two games": {"env_id": [GAME, "Fortunes-v0"], "algo": "ppo"},
    "mlp": {"env_id": GAME, "algo": "ppo-mlp"},
    "cards": {"env_id": "Klondike-v0", "algo": Design("cards", network=CardNetwork)},
    "specialist": {"env_id": GAME, "algo": "planner"},
    "looking ahead": {"env_id": "UpAndUpStock-v0", "algo": "planner", "settings": {"determinizations": 16}},
    "general planner": {"env_id": "Klondike-v0", "algo": "planner"},
    "card value": {"env_id": GAME, "algo": Design("card value", "planner", network=CardNetwork)},
}


def crash(result):
    if result["steps"] > 2000:
        raise KeyboardInterrupt


@pytest.mark.parametrize("case", RUNS)
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_goes_on_from_another_device(case, first, second, tmp_path):
    arguments = {"out": tmp_path, "steps": 8000, **RUNS[case], **QUIET}
    with pytest.raises(KeyboardInterrupt):
        train(callback=crash, device=first, **arguments)
    folder = train(resume=True, device=second, **arguments)
    game = np.atleast_1d(RUNS[case]["env_id"])[0].item()
    assert evaluate(load_agent(folder, game), game, 3).illegal_moves == 0


@pytest.mark.parametrize("game", ["UpAndUpStock-v0", "Klondike-v0", "Spider2Suits-v0"])
def test_a_card_network_gives_the_same_on_cuda(game):
    played = collect_games("random", game, 2)
    inputs = torch.as_tensor(played.observations), torch.as_tensor(played.masks != 0)
    network = CardNetwork(game)
    expected = network(*inputs)
    given = network.cuda()(*(tensor.cuda() for tensor in inputs))
    torch.testing.assert_close(given, expected, check_device=False, atol=1e-4, rtol=1e-4)
    with torch.device("cuda"):
        assert evaluate(CardNetwork(game), game, 2).illegal_moves == 0
    assert evaluate(SearchAgent(game, value=network, beam=1), game, 1).illegal_moves == 0


@pytest.mark.parametrize("policy", ["MlpPolicy", MovePolicy, PlainPolicy, CardPolicy])
def test_maskable_ppo_takes_cuda_by_default_and_its_model_plays(policy, tmp_path):
    known = {} if policy == "MlpPolicy" else {"env_id": GAME}
    model = MaskablePPO(policy, make_vec_env(GAME, 16, reward="win"), policy_kwargs=known, n_steps=8, n_epochs=1)
    model.learn(256).save(tmp_path / "model.zip")
    assert model.device.type == "cuda"
    copy = MaskablePPO.load(tmp_path / "model.zip", device="cpu")
    rows = compare({"cuda": model, "cpu": copy}, GAME, 20).rows
    assert rows[0]["mean_score"] == pytest.approx(rows[1]["mean_score"], abs=0.5)
    assert evaluate(SearchAgent(GAME, value=model, beam=1), GAME, 1).illegal_moves == 0


def test_workers_train_on_cuda(tmp_path):
    result = benchmark(GAME, out=tmp_path, agents=["ppo"], seeds=2, steps=4000, deals=20, workers=2, device="cuda")
    assert not result.failures
    assert [read_json(path)["device"] for path in tmp_path.glob("trained/*/run.json")] == ["cuda", "cuda"]
