"""A torch module is an agent wherever agents go, and any agent's values can be searched on."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from sb3_contrib import MaskablePPO

from patience_agents import (
    Agent,
    Player,
    RolloutAgent,
    SearchAgent,
    benchmark,
    compare,
    evaluate,
    load_agent,
    open_table,
    review_game,
)
from patience_agents.players.names import SHIPPED
from patience_gym import GAMES, Position, Simulator, sample_legal

GAME = "AcesUp-v0"
INPUTS = 355
ACTIONS = 18


class Network(torch.nn.Module):
    def __init__(self, inputs=INPUTS):
        super().__init__()
        torch.manual_seed(0)
        self.layers = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(inputs, ACTIONS + 1))

    def forward(self, observations):
        outputs = self.layers(observations)
        return outputs[:, 1:], outputs[:, :1]


class Masked(Network):
    def forward(self, observations, masks):
        logits, values = super().forward(observations)
        return torch.distributions.Categorical(logits=logits.masked_fill(~masks, -torch.inf)), values[:, 0]


class Constant(torch.nn.Module):
    def __init__(self, logit=0.0, actions=ACTIONS):
        super().__init__()
        self.logits = torch.full((actions,), logit)

    def forward(self, observations, masks):
        return self.logits.expand(len(masks), -1), torch.zeros(len(masks))


def by_hand(module):
    linear = module.layers[1]
    weights, bias = (part.detach().numpy()[1:] for part in (linear.weight, linear.bias))
    return lambda observation, mask: np.where(mask, weights @ observation + bias, -np.inf).argmax()


@pytest.mark.parametrize("make", [Network, Masked, lambda: Masked().double()])
def test_a_module_plays_its_highest_legal_logit_and_keeps_its_mode(make):
    module = make()
    module.layers[1].eval()
    assert np.array_equal(evaluate(module, GAME, 20).games, evaluate(by_hand(module), GAME, 20).games)
    assert [layer.training for layer in module.layers] == [True, False]


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_module_plays_as_its_source_does():
    module = Network().eval()
    traced = torch.jit.trace(module, torch.zeros(1, INPUTS))
    assert np.array_equal(evaluate(traced, GAME, 5).games, evaluate(module, GAME, 5).games)


def test_a_module_samples_by_the_seed_and_takes_what_a_player_prepares():
    plays = [evaluate(Network(), GAME, 20, deterministic=False, seed=seed).games for seed in (0, 0, 1)]
    assert np.array_equal(plays[0], plays[1])
    assert not np.array_equal(plays[0], plays[2])
    assert not plays[0]["illegal"].any()

    module = Network(58)
    prepared = {"observation": "compact", "preprocess": lambda observations: observations / 64}
    played = [evaluate(Player(agent, **prepared), GAME, 20).games for agent in (module, by_hand(module))]
    assert np.array_equal(*played)


def test_a_module_goes_wherever_an_agent_does(tmp_path):
    module = Masked()
    result = compare({"mine": module}, GAME, 20)
    study = benchmark(GAME, agents={"mine": module}, deals=20, out=tmp_path, workers=1, progress=False)
    assert study.rows[0]["mean_score"] == result.rows[0]["mean_score"]
    assert evaluate(RolloutAgent(GAME, samples=2, agent=module), GAME, 1).illegal_moves == 0

    game = result.game("mine", 3)
    (opinions,) = review_game(game, {"mine": module}).opinions.values()
    assert [opinion.choice for opinion in opinions] == [*game.moves, None]
    observation, info = gym.make(GAME).reset(options={"deal": 3})
    choices, values = module.eval()(torch.tensor(observation[None]), torch.tensor(info["action_mask"][None] != 0))
    assert opinions[0].value == pytest.approx(values.item())
    assert opinions[0].probabilities[game.moves[0]] == pytest.approx(choices.probs.max().item())
    open_table(GAME, deal=3, agents={"mine": module}, hints=module).play(game.moves[0])


def test_a_module_that_cannot_play_is_refused():
    with pytest.raises(ValueError, match=r"Constant must return logits of shape \(1, 18\) .* not \(1, 5\) and \(1,\)"):
        evaluate(Constant(actions=5), GAME, 1)
    with pytest.raises(ValueError, match="Constant gave a logit that is NaN"):
        evaluate(Constant(np.nan), GAME, 2)
    assert evaluate(Constant(-np.inf), GAME, 2).illegal_moves == 0

    module = Constant()
    module.game = GAMES["Golf-v0"]
    with pytest.raises(ValueError, match="made for Golf-v0"):
        evaluate(module, GAME, 2)


def test_a_search_adds_the_score_that_a_line_gains_to_a_modules_values():
    position = Position(["AC 4H", "AD 9H", "AH", "AS"], "2C 3C 4C 5C")
    names = GAMES[GAME].moves
    for scale in (None, 0.25):
        values = SearchAgent(GAME, value=Constant(), reward_scale=scale).action_values(position)[0]
        assert values[names.index("1>x")] == pytest.approx(2 * (scale or 1), abs=1e-4)
        assert values[names.index("deal")] == pytest.approx(0, abs=1e-4)


def test_a_search_takes_a_users_subclass_of_agent_to_value_the_rewards_to_come():
    class Indifferent(Agent):
        def act(self, compact, masks, state, deterministic):
            return masks.argmax(axis=1)

        def values_of(self, decision):
            return np.zeros(len(decision.actions))

    position = Position(["AC 4H", "AD 9H", "AH", "AS"], "2C 3C 4C 5C")
    for scale in (None, 0.25):
        searcher = SearchAgent(GAME, value=Indifferent(GAME), reward_scale=scale)
        assert searcher.values(position) == pytest.approx(2 * (scale or 1), abs=1e-4)


def test_a_search_gives_a_player_the_kind_of_observation_that_is_asked_for():
    class Width(Constant):
        def forward(self, observations, masks):
            logits, values = super().forward(observations, masks)
            return logits, values + observations.shape[1]

    position = Position(["AC", "AD", "AH", "AS"], "2C 3C 4C 5C")
    (width,) = gym.make(GAME, observation="compact").observation_space.shape
    searcher = SearchAgent(GAME, value=Player(Width()), observation="compact")
    assert searcher.values(position) == pytest.approx(width)


def test_a_search_shows_a_critic_the_cards_that_a_line_would_turn_up():
    class ClubsOnShow(Agent):
        values_the_ending = True

        def act(self, compact, masks, state, deterministic):
            return masks.argmax(axis=1)

        def values_of(self, decision):
            tops = decision.compact[:, :4]
            return (tops[:, 0] % 4 == 0) + 10.0 * (tops < 4).sum(axis=1)

    # A deal covers the aces, and one of its four cards is a club.
    position = Position(["AD", "AC", "AH", "AS"], "2C 3D 4H 5S")
    critic = ClubsOnShow(GAME)
    for value in (critic, critic.values, lambda afterstates: critic.values(afterstates.observations)):
        assert SearchAgent(GAME, value=value).values(position) == pytest.approx(0.25)


def test_a_search_takes_a_stable_baselines_model_and_a_run_at_their_reward_scales():
    model = MaskablePPO("MlpPolicy", gym.make(GAME), seed=0)
    position = Position(["AC 4H", "AD 9H", "AH", "AS"], "")  # Two discards win.
    for agent, scale in ((model, 1), (model.policy, 1), (load_agent("ppo-mlp", GAME), 0.1)):
        assert SearchAgent(GAME, value=agent).values(position) == pytest.approx(1 + 2 * scale, abs=1e-4)


def test_every_shipped_policy_has_its_critic():
    paths = list(SHIPPED.glob("*/ppo*/weights.safetensors"))
    assert paths
    assert [path for path in paths if "critic.4.weight" not in load_file(path)] == []


def test_a_module_of_afterstates_is_still_a_function_of_them():
    class Gained(torch.nn.Module):
        def forward(self, afterstates):
            return torch.tensor(afterstates.rewards)

    played = [evaluate(SearchAgent(GAME, value=value), GAME, 3).games for value in (Gained(), lambda a: a.rewards)]
    assert np.array_equal(*played)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda: {"value": "ppo"}, "a loaded agent, not str"),
        (lambda: {"value": load_agent("greedy", GAME)}, "GreedyAgent has no values"),
        (lambda: {"value": torch.nn.Linear(INPUTS, ACTIONS)}, "has no values"),
        (lambda: {"value": load_agent("ppo", "Golf-v0")}, "this agent plays Golf-v0"),
        (lambda: {"value": Player(Constant(), observation="open")}, "sees the stock"),
        (lambda: {"value": load_agent("planner", GAME), "reward_scale": 1}, "takes no reward_scale"),
        (lambda: {"value": len, "reward_scale": 1}, "reward_scale is for an agent's values"),
        (lambda: {"value": Constant(), "reward_scale": -1}, "reward_scale must be"),
    ],
)
def test_a_search_refuses_what_it_cannot_use(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate(SearchAgent(GAME, **arguments()), GAME, 1)


@pytest.mark.parametrize(
    ("game", "name"),
    [("Klondike-v0", "ppo"), ("Golf-v0", "planner"), ("TrustyTwelve-v0", "planner"), ("UpAndUpStock-v0", "planner")],
)
def test_values_take_the_observations_of_afterstates(game, name):
    agent = load_agent(name, game, settings={"effort": 0} if name == "planner" else None)
    envs = gym.make_vec(game, 8)
    _, infos = envs.reset(seed=0)
    observations, *_ = envs.step(sample_legal(infos["action_mask"], np.random.default_rng(0)))
    simulator = Simulator(game)
    after = simulator.afterstates(observations)
    assert after.draws.any()
    values = agent.values(after.observations)
    assert ((values >= 0) & (values <= 1)).all()
    assert values[-1] == pytest.approx(agent.values(after.observations[-1]))
    if name == "ppo":  # Its critic also values the moves that lead to them.
        of_moves = agent.action_values(observations)[after.rows, after.actions]
        assert np.corrcoef(values, of_moves)[0, 1] > 0.9


def test_an_afterstate_is_worth_the_mean_of_the_positions_that_can_follow():
    game = "UpAndUpStock-v0"
    agent = load_agent("planner", game)
    piles = ["AC", "5D", "9H", "QC", "QD", "QH", "QS", "7C", "7D", "7H"]
    observation, _ = gym.make(game).reset(options={"position": Position(piles, "2C 3C KD")})
    after = Simulator(game).afterstates(observation)
    waiting = after.observations[after.actions == GAMES[game].moves.index("s>1")]
    following = [Position(["AC 2C", *piles[1:]], stock) for stock in ("3C KD", "KD 3C")]
    assert agent.values(waiting) == pytest.approx(agent.values(following).mean())


def test_a_search_on_the_shipped_critic_is_ahead_of_its_policy():
    game = "Klondike-v0"
    ppo = load_agent("ppo", game)
    result = compare({"search": SearchAgent(game, value=ppo.values, beam=4), "ppo": ppo}, game, 200, baseline="ppo")
    assert result.rows[0]["score_diff_ci_low"] > 0
