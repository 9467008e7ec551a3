"""What networks read: the generic features, the weights of their older version, and relabelled positions."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

from helpers import ROOT, random_moments, with_unseen_reversed
from patience_agents import MovePolicy, evaluate, load_agent, make_vec_env, train
from patience_agents.features import card_rows
from patience_agents.features.card_relations import relations_of
from patience_agents.features.row_sums import summing_kernel
from patience_agents.search.generic_features import CardFeatures, FeatureInputs
from patience_agents.storage.checkpoint import Checkpoint
from patience_agents.training.learners.move_features import GenericFeatures
from patience_gym import GAMES, Position, Simulator
from patience_gym.lowlevel import GameConfig

STOCK = "UpAndUpStock-v0"
TWELVE = "TrustyTwelve-v0"  # its shipped weights read version 1
KLONDIKE = "Klondike-v0"
QUICK = {"validation_deals": 0, "progress": False}
SUIT_SWAPS = {"FiringSquad-v0": "HSDC", "SweetSixteen-v0": "SHDC", STOCK: "HSDC"}


def shipped(game, algo):
    return load_file(ROOT / "agents/patience_agents/weights" / game / algo / "weights.safetensors")


def stored(run):
    return load_file(run / "weights.safetensors")


def layer_of(game, **arguments):
    torch.manual_seed(0)
    return GenericFeatures(GameConfig.of(game), **arguments)


def first_moves(game, size):
    """The observations and masks at the start of some games."""
    observations, infos = gym.make_vec(game, size, observation="compact").reset(seed=0)
    return observations, infos["action_mask"]


def mirror(env):
    """The piles in reverse and the suits exchanged, as far as the game allows, and the unseen cards reversed."""
    position = with_unseen_reversed(env)
    swap = str.maketrans("CDHS", SUIT_SWAPS[env.spec.id])
    *places, stock = ([card.translate(swap) for card in cards] for cards in (*position.piles, position.stock))
    alike = GAMES[env.spec.id].rules.ALIKE_PILES
    return Position(places[:alike][::-1] + places[alike:], stock)


@pytest.mark.parametrize("game", SUIT_SWAPS)
def test_they_ignore_what_the_game_declares_alike_and_nothing_else(game):
    env = gym.make(game, observation="compact")
    twin = gym.make(game, observation="compact")
    layer = layer_of(game)
    positions = set()
    descriptions = set()
    for seen in random_moments(env, 2):
        mirrored, info = twin.reset(options={"position": mirror(env)})
        ours = layer(seen[None], env.unwrapped.engine.masks)[0].sum(0)
        assert torch.allclose(ours, layer(mirrored[None], info["action_mask"][None])[0].sum(0), atol=1e-3)
        positions.add(str(sorted([card[0] for card in pile] for pile in env.unwrapped.position.piles)))
        descriptions.add(round(ours.sum().item(), 2))
    assert len(descriptions) > 0.9 * len(positions) > 5


@pytest.mark.parametrize("game", SUIT_SWAPS)
def test_relabelling_keeps_each_moves_meaning_and_is_the_same_for_a_mirror_image(game):
    env = gym.make(game)
    twin = gym.make(game)
    simulator = Simulator(game)

    def ranks(observation):
        return sorted([card[0] for card in pile] for pile in simulator.view(observation).piles)

    mirrors_checked = 0
    for seen in random_moments(env, 2):
        (standard,), (actions,) = simulator.relabel(seen)
        before = simulator.afterstates(seen)
        after = simulator.afterstates(standard)
        expected = dict(zip(actions[before.actions], map(ranks, before.observations), strict=True))
        assert dict(zip(after.actions, map(ranks, after.observations), strict=True)) == expected
        assert ranks(standard) == ranks(seen)
        if len(set(map(tuple, ranks(seen)))) == len(ranks(seen)):  # else piles of the same ranks tie
            mirrored, _ = twin.reset(options={"position": mirror(env)})
            assert simulator.view(simulator.relabel(mirrored)[0][0]).piles == simulator.view(standard).piles
            mirrors_checked += 1
    assert mirrors_checked


def test_what_cannot_be_relabelled_is_refused():
    seen, _ = gym.make(STOCK, observation="open").reset(seed=0)
    for bad, cause in ((seen, "open observations"), (np.zeros(64, np.uint8), "row 0 is not an observation")):
        with pytest.raises(ValueError, match=cause):
            Simulator(STOCK).relabel(bad)


@pytest.mark.parametrize(("row", "other_piles"), [("reads_pile", ["3C", "2C"]), ("reads_suit", ["2S", "3S"])])
def test_they_can_tell_piles_and_suits_apart(row, other_piles):
    env = gym.make("AcesUp-v0", observation="compact")
    positions = [Position([*piles, "AC AD", "AH AS"]) for piles in (["2C", "3C"], other_piles)]
    compact = np.array([env.reset(options={"position": position})[0] for position in positions])
    embeddings = layer_of("AcesUp-v0").table.detach().numpy().ravel()
    # With no relations among the cards, only that row can tell the two positions apart.
    plain = relations_of(GAMES["AcesUp-v0"], {})._replace(related=np.zeros(52, np.int64))

    def are_alike(relations):
        features = np.empty((2, 64), np.float32)
        zeros = np.zeros(2, np.float32)
        summing_kernel(card_rows)(relations, False, compact, zeros, zeros.astype(np.int64), embeddings, features)
        return np.allclose(*features, atol=1e-5)

    assert are_alike(plain)
    assert not are_alike(plain._replace(**{row: True}))


@pytest.mark.parametrize("version", [1, 2])
def test_their_gradient_is_their_slope(version):
    layer = layer_of(STOCK)
    if version == 1:
        layer.load_state_dict({"table": 0.1 * torch.randn(1805, 64)})
    observations, masks = first_moves(STOCK, 8)

    def loss():
        features = layer(observations, masks)[0].double()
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


@pytest.mark.parametrize(
    ("game", "algo", "total"),
    [
        ("FiringSquad-v0", "ppo", 1398.538),
        (TWELVE, "planner", 756.7505),
        (KLONDIKE, "ppo", 1993.4564),
        ("Yukon-v0", "planner", 1999.1414),
    ],
)
def test_shipped_weights_read_what_they_were_trained_on(game, algo, total):
    """The totals are those of version 0.1.0's code."""
    compact = np.array(list(random_moments(gym.make(game, observation="compact", avoid_loops=False), 1))[:40])
    inputs = FeatureInputs(compact, np.ones(len(compact), np.float32), np.ones(len(compact), np.int64))
    features = CardFeatures.read(GameConfig.of(game), shipped(game, algo))(inputs)
    assert features.sum(dtype=np.float64) == pytest.approx(total, rel=1e-6)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"cards.version": np.array(4)}, "version 4 of the generic features"),
        ({"cards.version": np.array(2)}, "wrong shape"),
        ({"cards.table": np.zeros((1804, 64))}, "wrong shape"),
        ({"cards.table": np.full((1805, 64), np.nan)}, "not finite"),
    ],
)
def test_embeddings_that_do_not_fit_are_refused(change, fault):
    with pytest.raises(ValueError, match=fault):
        CardFeatures.read(GameConfig.of(TWELVE), shipped(TWELVE, "ppo") | change)


@pytest.mark.parametrize("algo", ["ppo", "planner"])
def test_one_run_learns_games_of_both_kinds_and_says_what_it_reads(algo, tmp_path):
    run = train([TWELVE, KLONDIKE], tmp_path, algo=algo, steps=1000, **QUICK)
    assert stored(run)["cards.version"] == 2
    effort = {"effort": 0} if algo == "planner" else {}
    for name, game in [(run, TWELVE), (run, KLONDIKE), (f"{run}@{TWELVE}", STOCK)]:
        assert evaluate(load_agent(name, game, settings=effort), game, 2).illegal_moves == 0


@pytest.mark.parametrize("algo", ["ppo", "planner"])
@pytest.mark.parametrize(("origin", "version"), [(TWELVE, 1), (KLONDIKE, 2)])
def test_a_run_keeps_all_the_rows_that_it_starts_from(algo, origin, version, tmp_path):
    """Even those that its own game never picks."""
    frozen = {"learning_rate": 0}
    run = train(STOCK, tmp_path, start_from=f"{algo}@{origin}", steps=200, settings=frozen, **QUICK)
    weights = stored(run)
    assert weights["cards.version"] == version
    for name, array in shipped(origin, algo).items():
        assert np.allclose(weights[name], array, atol=1e-4), name


def test_older_weights_are_refused_for_a_game_that_hides_cards(tmp_path):
    fault = f"these weights cannot play {KLONDIKE}"
    with pytest.raises(ValueError, match=fault):
        load_agent(f"ppo@{TWELVE}", KLONDIKE)
    with pytest.raises(ValueError, match=fault):
        train([TWELVE, KLONDIKE], tmp_path / "run", start_from="planner", steps=100, **QUICK)
    assert not (tmp_path / "run").exists()


def test_an_older_run_that_does_not_state_its_version_resumes_to_the_same_weights(tmp_path):
    plan = {"start_from": "ppo", "steps": 500, "progress": False}
    whole = train(TWELVE, tmp_path / "whole", validation_deals=0, **plan)
    with pytest.raises(ZeroDivisionError):
        train(TWELVE, tmp_path / "broken", validation_deals=1, callback=lambda point: 1 / 0, **plan)

    path = tmp_path / "broken/checkpoint.safetensors"
    checkpoint = Checkpoint.from_bytes(path.read_bytes(), path)
    state = dict(checkpoint.state)
    del state["model.cards.version"]
    path.write_bytes(replace(checkpoint, state=state).to_bytes())

    resumed = train(TWELVE, tmp_path / "broken", resume=True, **QUICK)
    assert (whole / "weights.safetensors").read_bytes() == (resumed / "weights.safetensors").read_bytes()


def test_an_older_stable_baselines_model_opens_and_trains(tmp_path):
    env = make_vec_env(TWELVE, 4, observation="compact", reward="win")
    model = MaskablePPO(MovePolicy, env, n_steps=16, n_epochs=1, policy_kwargs={"env_id": TWELVE}, seed=0)
    model.policy.cards.load_state_dict({"table": torch.tensor(shipped(TWELVE, "ppo")["cards.table"])})
    model.learn(64)
    observations, _ = first_moves(TWELVE, 20)
    chosen, _ = model.predict(observations, deterministic=True)
    del model.policy.cards.version
    model.save(tmp_path / "model")

    loaded = MaskablePPO.load(tmp_path / "model", env)
    assert np.array_equal(loaded.predict(observations, deterministic=True)[0], chosen)
    assert not torch.equal(loaded.learn(64).policy.cards.table, model.policy.cards.table)
