"""`CardNetwork` reads positions rightly, and goes wherever a torch module does."""

import re
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from helpers import turns
from patience_agents import CardEncoder, CardNetwork, CardPolicy, Design, evaluate, load_agent, make_vec_env, train
from patience_gym import Position, Simulator, sample_legal
from patience_gym.cards import CODES
from patience_gym.rules.record import NONE

SPIDER = "Spider2Suits-v0"
THIEVES = "forty_thieves:FortyThieves-v0"
GAMES = [
    "AcesUp-v0",
    "UpAndUpStock-v0",
    "Klondike-v0",
    "FreeCell-v0",
    "Golf-v0",
    "Pyramid-v0",
    "black_hole:BlackHole-v0",
    SPIDER,
    THIEVES,
]
IS_TOP, IS_FREE, IS_BUILT, IS_IN_REACH, IS_UNSEEN = range(5)  # the first facts of a card


def batch(game, rows=12, steps=12, **options):
    """Observations and masks after some random moves."""
    envs = gym.make_vec(game, rows, autoreset_mode="SameStep", **options)
    rng = np.random.default_rng(0)
    observations, infos = envs.reset(seed=0)
    for _ in range(steps):
        observations, _, _, _, infos = envs.step(sample_legal(infos["action_mask"], rng))
    return torch.as_tensor(observations), torch.as_tensor(infos["action_mask"] != 0)


def at(game, position):
    observation, info = gym.make(game).reset(options={"position": position})
    return torch.as_tensor(observation)[None], torch.as_tensor(info["action_mask"] != 0)[None]


def named_logits(network, position):
    observations, masks = at(network.game.id, position)
    logits, _ = network(observations, masks)
    return {network.game.moves[action]: logits[0, action].item() for action in masks[0].nonzero()}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("game", GAMES)
def test_it_scores_the_mask_of_each_row_alone_and_every_weight_learns(game):
    network = CardNetwork(game)
    observations, masks = batch(game, steps=3)
    logits, values = network(observations, masks)
    assert torch.equal(logits > -1e8, masks)
    assert values.shape == (len(masks),)
    for row in (0, 7):
        alone = network(observations[row : row + 1], masks[row : row + 1])
        torch.testing.assert_close(alone, (logits[row : row + 1], values[row : row + 1]))

    (logits[masks].square().sum() + values.square().sum()).backward()
    assert all(weights.grad.isfinite().all() and weights.grad.any() for weights in network.parameters())


@pytest.mark.parametrize("game", ["Klondike-v0", "FreeCell-v0", "Pyramid-v0", SPIDER, THIEVES])
def test_its_facts_agree_with_those_of_the_engine(game):
    observations, _ = batch(game, rows=40, steps=25)
    read = CardEncoder(game).read
    facts = read(observations).of_cards
    by_card = observations[:, : read.code_count * 9].unflatten(1, (-1, 9))[:, read.codes]
    in_pile, in_cell, _, is_built, in_stock, _, is_top = by_card.unbind(2)[:7]
    assert torch.equal(facts[IS_TOP], is_top * (in_pile + is_built))
    assert torch.equal(facts[IS_BUILT], is_built)
    assert (facts[IS_FREE] >= in_cell + in_pile * is_top).all()
    assert not (facts[IS_UNSEEN] * (in_pile + in_stock)).any()


def test_klondikes_mask_offers_just_the_cards_that_are_free_or_in_reach():
    network = CardNetwork("Klondike-v0")
    observations, masks = batch("Klondike-v0", rows=200, steps=15, avoid_loops=False)
    facts = network.encoder.read(observations).of_cards
    can_move = facts[IS_FREE] + facts[IS_IN_REACH] + facts[IS_TOP] > 0
    is_target = facts[IS_TOP] > facts[IS_BUILT]
    for action, move in enumerate(network.game.actions):
        if len(move.cards) == 2:
            card, onto = move.cards
            assert torch.equal(masks[:, action], can_move[:, card] & is_target[:, onto]), move.name


def test_it_finds_the_top_of_a_pile_of_any_height():
    pile = " ".join(name for name in CODES if name != "2C")
    observations, _ = at("UpAndUp-v0", Position([pile, "2C", *[""] * 8], ""))
    facts = CardEncoder("UpAndUp-v0").read(observations)
    assert facts.holds.sum(2)[0, :3].tolist() == [51, 1, 0]
    assert facts.of_cards[IS_TOP, 0].nonzero().flatten().tolist() == [CODES["2C"], CODES["KS"]]
    assert facts.uncovers[0, [CODES["KS"], CODES["2C"]]].tolist() == [CODES["KH"], NONE]


def test_a_move_keeps_its_logit_when_the_piles_and_suits_are_renamed():
    network = CardNetwork("UpAndUpStock-v0")
    piles = ["9C 5H", "4S", "6D", "KC", "KD", "KH", "KS", "JC", "JD", "JH"]
    first = named_logits(network, Position(piles, "7C 2D"))
    second = named_logits(network, Position(["6H", "9S 5C", "4D", *piles[3:]], "7D 2S"))
    renamed = {"1>2": "2>3", "3>1": "1>2", "s>3": "s>1"}
    assert {renamed[move]: logit for move, logit in first.items()} == pytest.approx(second, abs=1e-5)
    assert len({round(logit, 4) for logit in first.values()}) == 3


def test_a_move_of_several_cards_is_scored_from_the_lowest():
    network = CardNetwork("Fortunes-v0")
    logits = named_logits(network, Position(["AC 9D 5H 3S", "AD AH", "AS", ""], ""))
    assert len({round(logits[move], 5) for move in ("1>4:2", "1>4:3", "1>4:4")}) == 3


def test_the_card_of_a_move_that_names_piles_is_the_one_that_the_engine_moves():
    network = CardNetwork(SPIDER)
    pack = network.game.pack
    env = gym.make(SPIDER).unwrapped
    longest = 0
    for observation, _, action in turns(load_agent("greedy", SPIDER), SPIDER, {"deal": 0}):
        move = network.game.actions[action]
        if move.source is None:
            continue
        facts = network.encoder.read(torch.as_tensor(observation)[None])
        (mover,), _, _ = network._read_actions(facts, torch.tensor([0]), torch.tensor([action]))
        env.reset(options={"position": Simulator(SPIDER).from_observations(observation, seed=0).positions[0]})
        before = env.position.piles[move.source]
        env.step(action)
        count = len(before) - len(env.position.piles[move.source])
        assert pack.names[mover] == before[-count]
        assert facts.holds[0, move.source, mover] == 1
        assert facts.heights[0, mover] == facts.holds[0, move.source].sum() - count
        longest = max(longest, count)
    assert longest > 3


def test_a_move_keeps_its_logit_when_the_copies_are_numbered_in_another_way():
    network = CardNetwork(SPIDER)
    env = gym.make(SPIDER)
    env.reset(options={"deal": 1})
    position = env.unwrapped.position
    first = named_logits(network, position)
    second = named_logits(network, replace(position, piles=position.piles[::-1], down=position.down[::-1]))
    mirrored = {re.sub(r"\d+", lambda pile: str(11 - int(pile[0])), move): logit for move, logit in first.items()}
    assert mirrored == pytest.approx(second, abs=1e-4)
    assert len(first) > 2


def test_the_second_copy_of_a_card_waits_for_a_foundation_of_its_own():
    position = Position(["2C", "3C", "2H", *[""] * 8, "AC 2C", *[""] * 7])
    observations, _ = at(THIEVES, position)
    read = CardEncoder(THIEVES).read
    facts = read(observations)
    to_build_first = read._to_build_first(facts.of_cards[IS_BUILT])
    assert to_build_first[0, facts.tops[0, :3]].tolist() == [1, 0, 1]


def test_the_encoder_gives_each_card_a_vector_whichever_pile_holds_it():
    env = gym.make("FreeCell-v0", cells=2)
    observation, _ = env.reset(seed=0)
    position = env.unwrapped.position
    swapped, _ = env.reset(options={"position": replace(position, piles=position.piles[7::-1] + position.piles[8:])})
    vectors = CardEncoder("FreeCell-v0", {"cells": 2}, width=8)(torch.as_tensor(np.stack([observation, swapped])))
    assert vectors.shape == (2, 52, 8)
    torch.testing.assert_close(vectors[0], vectors[1])


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
def test_it_runs_in_another_precision(dtype):
    network = CardNetwork("Klondike-v0")
    observations, masks = batch("Klondike-v0")
    logits, values = network(observations, masks)
    other_logits, other_values = network.to(dtype)(observations.to(dtype), masks)
    assert other_values.dtype == dtype
    torch.testing.assert_close(other_logits.float().softmax(1), logits.softmax(1), atol=0.02, rtol=0)
    torch.testing.assert_close(other_values.float(), values, atol=0.02, rtol=0)


def test_it_keeps_to_its_device():
    """Fake tensors claim to be on another device, and refuse to mix with those on the CPU."""
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    network = CardNetwork("Klondike-v0").to("meta")
    observations, masks = (tensor.to("meta") for tensor in batch("Klondike-v0"))
    with FakeTensorMode(allow_non_fake_inputs=True, shape_env=ShapeEnv()):
        logits, values = network(observations, masks)
    assert (logits.device.type, logits.shape, values.device.type) == ("meta", masks.shape, "meta")


@pytest.mark.slow
@pytest.mark.parametrize("game", ["Klondike-v0", "AcesUp-v0", SPIDER, THIEVES])
def test_onnx_gives_the_same_outputs_for_other_batches(game, tmp_path):
    import onnxruntime

    network = CardNetwork(game).eval()
    path = tmp_path / "network.onnx"
    names = ["observations", "masks"]
    rows = {0: torch.export.Dim.DYNAMIC}
    torch.onnx.export(network, batch(game, rows=2, steps=0), path, input_names=names, dynamic_shapes=[rows, rows])
    session = onnxruntime.InferenceSession(path)
    for size in (1, 50):
        observations, masks = batch(game, rows=size, steps=20)
        exported = session.run(None, {"observations": observations.numpy(), "masks": masks.numpy()})
        torch.testing.assert_close(tuple(map(torch.as_tensor, exported)), network(observations, masks))


def test_wrong_inputs_are_refused_with_the_cause():
    network = CardNetwork("AcesUp-v0")
    observations, masks = batch("AcesUp-v0")
    for inputs, cause in [
        ((observations[0], masks[0]), r"has shape \(rows, 355\), not \(355,\)"),
        (batch("AcesUp-v0", observation="compact"), r"default observations of AcesUp-v0 .* not \(12, 58\)"),
        ((observations - observations.mean(0), masks), "unscaled"),
        ((observations, masks[:, 1:]), r"masks of shape \(12, 18\)"),
    ]:
        with pytest.raises(ValueError, match=cause):
            network(*inputs)
    with pytest.raises(ValueError, match="width must be"):
        CardNetwork("AcesUp-v0", width=0)
    with pytest.raises(ValueError, match="cannot take net_arch"):
        MaskablePPO(CardPolicy, make_vec_env("AcesUp-v0"), policy_kwargs={"env_id": "AcesUp-v0", "net_arch": [8]})


@pytest.mark.parametrize("game", ["AcesUp-v0", SPIDER])
def test_maskable_ppo_trains_saves_and_loads_it(game, tmp_path):
    arguments = {"n_steps": 8, "n_epochs": 1, "policy_kwargs": {"env_id": game, "width": 8}}
    model = MaskablePPO(CardPolicy, make_vec_env(game, 8), **arguments)
    inputs = batch(game)
    _, untrained = model.policy.network(*inputs)
    trained = model.learn(64).policy.network(*inputs)
    assert not torch.equal(trained[1], untrained)

    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    for policy in (MaskablePPO.load(tmp_path / "model").policy, CardPolicy.load(tmp_path / "policy")):
        torch.testing.assert_close(policy.network(*inputs), trained)
    assert np.array_equal(*(evaluate(agent, game, 4).games["score"] for agent in (model, model.policy.network)))


def test_maskable_ppo_ends_a_rollout_with_the_value_that_play_would_give():
    game = "FreeCell-v0"
    policy = MaskablePPO(CardPolicy, make_vec_env(game, 8), policy_kwargs={"env_id": game, "width": 8}).policy
    observations, masks = batch(game, steps=0)
    _, legal = batch(game, steps=0, avoid_loops=False)
    assert not torch.equal(masks, legal)
    _, values, _ = policy(observations, action_masks=masks.numpy())
    assert torch.equal(policy.predict_values(observations), values)


def test_a_design_trains_it(tmp_path):
    design = Design("cards", network=partial(CardNetwork, width=8))
    run = train("AcesUp-v0", tmp_path, algo=design, steps=200, validation_deals=0, progress=False)
    agent = load_agent(run, "AcesUp-v0", design=design)
    assert agent.policy.network.encoder.width == 8
    assert evaluate(agent, "AcesUp-v0", 2).illegal_moves == 0
