"""What agents say of a position, our search on a user's value, and trained agents as torch modules."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from helpers import FIXTURES
from model import PACK
from patience_agents import Player, RolloutAgent, SearchAgent, as_module, evaluate, load_agent, train
from patience_gym import Position, Simulator
from patience_gym.testing.blindness import with_unseen_reversed

ENDGAME = Position(["AC 2D", "AD KH", "AH AS 3S", ""])


def some_moments(game, games=12, steps=9):
    envs = gym.make_vec(game, games)
    rng = np.random.default_rng(0)
    seen, info = envs.reset(seed=0)
    for _ in range(steps):
        seen, *_, info = envs.step((info["action_mask"] * rng.random(info["action_mask"].shape)).argmax(axis=1))
    return seen, info["action_mask"] != 0


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    cases = {
        "tuned": ("AcesUp-v0", "ppo", {}),
        "generic": ("Golf-v0", "ppo", {}),
        "mlp": ("AcesUp-v0", "ppo-mlp", {}),
        "two trunks": ("AcesUp-v0", "ppo-mlp", {"shared_trunk": False}),
        "MlpPolicy": ("AcesUp-v0", "ppo-mlp", {"shared_trunk": False, "relabel": False}),
    }
    folder = tmp_path_factory.mktemp("runs")
    quick = {"steps": 4000, "validation_deals": 0, "progress": False}
    return {
        name: (game, train(game, folder / name, algo=algo, settings=settings, **quick))
        for name, (game, algo, settings) in cases.items()
    }


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("random", "AcesUp-v0"),
        ("greedy", "AcesUp-v0"),
        ("rollout", "AcesUp-v0"),
        ("ppo", "AcesUp-v0"),
        ("ppo-mlp", "AcesUp-v0"),
        ("planner", "AcesUp-v0"),
        ("ppo", "Klondike-v0"),
        ("planner", "Klondike-v0"),
    ],
)
def test_probabilities_are_of_legal_moves_and_favour_the_one_played(name, game):
    agent = load_agent(name, game)
    (seen, masks) = some_moments(game)
    chances = agent.probabilities(seen, action_masks=masks)
    assert chances.shape == masks.shape
    assert np.allclose(chances.sum(axis=1), 1)
    assert not chances[~masks].any()
    assert np.array_equal(agent.probabilities(seen[3], action_masks=masks[3]), chances[3:4])
    state = agent.initial_state(np.zeros(len(seen)))
    actions, _ = agent.predict(seen, state, action_masks=masks)
    assert np.array_equal(chances[np.arange(len(seen)), actions], chances.max(axis=1))


@pytest.mark.parametrize(
    ("name", "game"),
    [("rollout", "AcesUp-v0"), ("planner", "AcesUp-v0"), ("planner", "Klondike-v0"), ("ppo", "Klondike-v0")],
)
def test_every_legal_move_has_a_value_and_none_depends_on_unseen_cards(name, game):
    agent = load_agent(name, game)
    (seen, masks) = some_moments(game, 4)
    assert np.array_equal(np.isfinite(agent.action_values(seen, action_masks=masks)), masks)
    simulator = Simulator(game)
    legal = simulator.legal(simulator.from_observations(seen))
    assert np.array_equal(np.isfinite(agent.action_values(seen)), legal)
    assert agent.values(seen).shape == (len(seen),)
    env = gym.make(game).unwrapped
    observation, _ = env.reset(options={"deal": 1})
    other = with_unseen_reversed(env.position, False)
    assert other != env.position
    for ask in (agent.probabilities, agent.action_values, agent.values):
        assert np.array_equal(ask(other), ask(observation), equal_nan=True)


def test_values_are_exact_where_the_end_is_in_sight():
    """After 3>4, the move 1>4 wins and 2>4 does not."""
    planner = load_agent("planner", "AcesUp-v0")
    names = gym.make("AcesUp-v0").unwrapped.action_names
    assert planner.value_unit == "chance of winning"
    assert planner.values(ENDGAME).tolist() == [1]
    near = Position(["AC 2D", "AD KH", "AH AS", ""])
    values = dict(zip(names, planner.action_values(near)[0], strict=True))
    assert (values["3>4"], values["1>4"]) == (1, 0)
    assert load_agent("rollout", "AcesUp-v0").action_values(near)[0, names.index("3>4")] == 48


@pytest.mark.parametrize(
    ("name", "asked", "fault"),
    [
        ("greedy", "values", "GreedyAgent has no values"),
        ("random", "action_values", "RandomAgent has no action_values"),
        ("ppo-mlp", "action_values", "MlpAgent has no action_values"),
        (FIXTURES / "format-1/d8c8e32/fine-tuned", "values", "no values: these weights were saved without their"),
    ],
)
def test_an_agent_says_what_it_lacks(name, asked, fault):
    with pytest.raises(NotImplementedError, match=fault):
        getattr(load_agent(name, "AcesUp-v0"), asked)(ENDGAME)


@pytest.mark.parametrize("case", ["tuned", "generic", "mlp", "two trunks", "MlpPolicy"])
def test_the_critic_that_is_kept_is_the_one_that_was_trained(runs, case):
    from patience_agents.storage.checkpoint import Checkpoint
    from patience_agents.training.algorithms import ALGORITHMS
    from patience_agents.training.recipe import make_recipe

    game, folder = runs[case]
    stored = Checkpoint.from_bytes((folder / "checkpoint.safetensors").read_bytes(), folder)
    (seen, _) = some_moments(game)
    recipe = make_recipe(game, stored.recipe["algo"], 4000, settings=load_agent(folder, game).settings)
    learner = ALGORITHMS[recipe.algo].new_learner(recipe, "cpu")
    learner.restore(stored.state)
    trained = learner.model.predict_values(torch.as_tensor(seen)).detach().numpy().ravel()
    assert np.allclose(load_agent(folder, game).values(seen), trained, atol=1e-5)


@pytest.mark.parametrize("case", ["tuned", "generic", "mlp", "two trunks", "AcesUp-v0", "Klondike-v0"])
def test_a_module_gives_what_the_compiled_player_does_with_gradients(runs, case):
    game, source = runs.get(case, (case, "planner"))
    agent = load_agent(source, game)
    (seen, _) = some_moments(game)
    module = as_module(agent)
    before = agent.values(seen)
    assert np.allclose(module.values(seen).detach(), before, atol=1e-5)
    if source != "planner":
        assert np.allclose(module(torch.as_tensor(seen)).detach(), agent.probabilities(seen), atol=1e-4)
    (module(seen).square().sum() + module.values(seen).sum()).backward()
    assert all(parameter.grad.isfinite().all() and parameter.grad.any() for parameter in module.parameters())
    torch.optim.SGD(module.parameters(), 1e-3).step()
    assert not np.allclose(module.values(seen).detach(), before, atol=1e-7, rtol=0)
    assert np.array_equal(agent.values(seen), before)


def test_states_tell_a_win():
    simulator = Simulator("AcesUp-v0")
    envs = gym.make_vec("AcesUp-v0", 3)
    positions = [
        Position(["AC", "AD", "AH", "AS 2S"]),
        Position(["AC", "AD", "AH AS", ""]),
        Position(["AC 2D", "AD", "AH", "AS"]),
    ]
    envs.reset(options={"position": positions})
    states = envs.unwrapped.states
    after = simulator.step(states, [simulator.action_names.index(move) for move in ("end", "3>4", "1>x")])[0]
    assert not states.won.any()
    assert after.terminated.all()
    assert after.won.tolist() == [False, True, True]


def gained(afterstates):
    return afterstates.rewards


def test_the_search_finds_a_win_that_the_value_knows_nothing_of():
    agent = SearchAgent("AcesUp-v0", value=lambda afterstates: np.zeros(len(afterstates.rows)), beam=64)
    assert evaluate(agent, "AcesUp-v0", starts=[ENDGAME]).wins == 1


def test_a_wider_beam_plays_better_on_a_users_value():
    narrow, wide = (evaluate(SearchAgent("Golf-v0", value=gained, beam=beam), "Golf-v0", 200) for beam in (1, 8))
    assert wide.mean_score > narrow.mean_score + 0.5
    assert narrow.illegal_moves == wide.illegal_moves == wide.truncated == 0


def test_a_value_is_given_lines_ends_with_no_unseen_card():
    given = []
    env = gym.make("Klondike-v0").unwrapped
    observation, _ = env.reset(options={"deal": 2})
    hidden = {card for pile, down in zip(env.position.piles, env.position.down, strict=True) for card in pile[:down]}

    def value(afterstates):
        given.append(afterstates)
        return torch.as_tensor(afterstates.rewards + afterstates.draws)[:, None]

    agent = SearchAgent("Klondike-v0", value=value)
    assert agent.values(observation) >= 1
    for afterstates in given:
        assert all(set(view.unseen) == hidden for view in Simulator("Klondike-v0").views(afterstates.observations))
        assert np.array_equal(afterstates.scores, afterstates.rewards)
        assert env.action_masks()[afterstates.actions].all()
    assert max(afterstates.steps.max() for afterstates in given) > 1


def test_a_move_that_can_wait_is_put_off_until_the_card_has_been_seen():
    """The value would have the three go up first, but it can as well do so afterwards."""
    rest = " ".join(card for card in PACK if card not in "5C 7H 8S 3D AD 2D KC")
    piles = ["<5C> 7H", "8S", "3D", f"{rest} KC", "", "", "", "", "", "AD 2D", "", ""]
    agent = SearchAgent("Klondike-v0", value=lambda ends: ends.rewards + 10 * ends.draws - 0.01 * ends.steps)
    assert agent.game.moves[agent.probabilities(Position(piles)).argmax()] == "7H>8S"


@pytest.mark.parametrize(
    ("value", "fault"),
    [(lambda ends: 1.0, "a number for each of"), (lambda ends: ends.rewards * np.nan, "NaN"), (3, "a function")],
)
def test_a_faulty_value_is_named(value, fault):
    with pytest.raises(ValueError, match=fault):
        evaluate(SearchAgent("Golf-v0", value=value), "Golf-v0", 2)


def test_rollout_plays_out_with_any_agent():
    def first_legal(observation, mask):
        return mask.argmax()

    alone = evaluate(first_legal, "Golf-v0", 10)
    for agent in (first_legal, Player(first_legal, observation="compact")):
        helped = evaluate(RolloutAgent("Golf-v0", samples=8, agent=agent), "Golf-v0", 10)
        assert helped.mean_score > alone.mean_score
    dealer = RolloutAgent("Golf-v0", samples=2, agent=lambda view: view.moves[-1])  # it deals while it can
    seen, _ = some_moments("Golf-v0", 4, 0)
    assert (dealer.values(seen) < load_agent("rollout", "Golf-v0").values(seen) - 10).all()


def test_rollout_with_an_agent_that_goes_round_in_circles_still_ends():
    def never_discard_by_choice(observation, mask):
        return 4 + mask[4:].argmax() if mask[4:].any() else mask.argmax()

    agent = RolloutAgent("AcesUp-v0", samples=2, agent=never_discard_by_choice)
    assert evaluate(agent, "AcesUp-v0", starts=[Position(["AC", "AD 2H", "AH AS", ""], "3C 4C 5C 6C")]).truncated == 0


def test_rollout_reports_its_agents_illegal_moves():
    agent = RolloutAgent("AcesUp-v0", samples=1, agent=lambda observation, mask: 0)  # always 1>x
    with pytest.warns(UserWarning, match="illegal move"):
        agent.values(Position(["AC 2H", "AD KH", "AH AS 3S", ""]))
    with pytest.raises(ValueError, match="a move that its mask leaves out"):
        agent.values(Position(["AC", "AD KH", "AH AS 3S", ""]))
