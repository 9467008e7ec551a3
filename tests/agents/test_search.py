"""Agents on the simulator, and what evaluation, training and datasets make of its options."""

import json
import re

import gymnasium as gym
import numpy as np
import pytest
from safetensors.numpy import load_file

from helpers import DECK, NARROW
from patience_agents import RolloutAgent, compare, evaluate, load_agent, record_dataset, sweep, train
from patience_agents.players.arena import play_deals
from patience_agents.practice.table import PracticeTable
from patience_gym import Position, Simulator

ACES = "AcesUp-v0"
STOCK = "UpAndUpStock-v0"
ONE_GAP = Position(["AC 2D", "AD KH", "AH AS 3S", ""])
LAST_DEAL = Position(["AC", "AD", "AH", ""], "AS 2C 2D 2H")
UNREPORTED = range(2**32, 2**32 + 50)


@pytest.mark.parametrize(
    ("env_id", "deals"), [(ACES, 800), ("UpAndUp-v0", 30), (STOCK, 80), ("KnottyNines-v0", 300), ("FiringSquad-v0", 60)]
)
@pytest.mark.slow
def test_rollout_beats_greedy(env_id, deals):
    """docs/results.md has every id: the other relatives need more deals than a test can play."""
    (row,) = compare({"rollout": "rollout"}, env_id, deals).rows
    assert row["score_diff_ci_low"] > 0
    assert row["truncated"] == row["illegal_moves"] == 0


def test_rollout_skips_only_play_outs_that_could_not_change_its_move(monkeypatch):
    """`predict` skips them, and `probabilities` does not, since it shares its work with the values."""
    agent = RolloutAgent("TriPeaks-v0", samples=16)
    greedy = load_agent("greedy", "TriPeaks-v0")
    envs = gym.make_vec("TriPeaks-v0", 64, observation="compact")
    seen, infos = envs.reset(seed=0)
    play_outs = []

    def counting(agent, config, deals, **options):
        play_outs[-1] += len(deals)
        return play_deals(agent, config, deals, **options)

    monkeypatch.setattr("patience_agents.players.rollout.play_deals", counting)
    departures = 0
    for _ in range(12):
        masks = infos["action_mask"]
        play_outs.append(0)
        actions, _ = agent.predict(seen, action_masks=masks)
        play_outs.append(0)
        assert np.array_equal(agent.probabilities(seen, action_masks=masks).argmax(axis=1), actions)
        own, _ = greedy.predict(seen, action_masks=masks)
        departures += np.count_nonzero(actions != own)
        seen, *_, infos = envs.step(own)
    assert departures
    assert sum(play_outs[::2]) < sum(play_outs[1::2])


@pytest.mark.parametrize("plays_out", ["greedy", "random"])
def test_rollout_plays_each_deal_alone(plays_out):
    agent = RolloutAgent(STOCK, samples=4, agent=load_agent(plays_out, STOCK))
    whole = evaluate(agent, STOCK, 10, batch_size=10)
    in_threes = evaluate(agent, STOCK, 10, batch_size=3)
    assert np.array_equal(whole.games, in_threes.games)


def test_the_number_of_samples_is_a_setting(tmp_path):
    assert load_agent("rollout", ACES, settings={"samples": 3}).samples == 3
    for settings, cause in (({"sample": 3}, "unknown rollout setting 'sample'"), ({"samples": 10**6}, "at most 1,024")):
        with pytest.raises(ValueError, match=cause):
            load_agent("rollout", ACES, settings=settings)
    plan = f'games = "{STOCK}"\nagents = "rollout"\ndeals = 9\nfirst_deal = 0\n[settings]\nsamples = [1, 2]'
    (tmp_path / "plan.toml").write_text(plan + "\n[options]\navoid_loops = [false, true]")
    (played,) = sweep(tmp_path / "plan.toml", tmp_path / "out", workers=1, progress=False).comparisons.values()
    assert {name: (one.player.samples, one.avoid_loops) for name, one in played.evaluations.items()} == {
        f"rollout samples={samples}{'' if guard else ' (avoid_loops off)'}": (samples, guard)
        for samples in (1, 2)
        for guard in (False, True)
    }


def test_a_function_of_a_view_is_an_agent():
    by_view = evaluate(lambda view: view.moves[0], ACES, 50, NARROW)
    assert np.array_equal(by_view.games, evaluate(lambda observation, mask: mask.argmax(), ACES, 50, NARROW).games)
    with pytest.raises(ValueError, match=r"returns a move's name, one of .*not 0"):
        evaluate(lambda view: 0, ACES, 1)


def test_the_plain_networks_weights_do_as_well_as_a_users_agent():
    shipped = load_agent("ppo-mlp", STOCK)
    simulator = Simulator(STOCK)

    class Plain:
        def predict(self, observation, action_masks):
            values, actions = simulator.relabel(observation)
            for index, layer in enumerate(shipped.network):
                values = (np.maximum(values, 0) if index else values) @ layer[1:] + layer[0]
            return np.where(action_masks, np.take_along_axis(values, actions, 1), -np.inf).argmax(axis=1), None

    plain = evaluate(Plain(), STOCK, 10_000, {"avoid_loops": True})
    assert plain.win_rate > evaluate(shipped, STOCK, 10_000).win_rate - 0.01
    assert plain.truncated < 50


def test_every_table_marks_an_agent_that_is_shown_the_stock():
    result = compare(
        {"mine": lambda seen, mask: mask.argmax(), "greedy": "greedy"}, ACES, 5, {"observation": "open", **NARROW}
    )
    assert [row["sees_all_cards"] for row in result.rows] == [True, False]
    assert all("mine (sees all cards)" in table for table in (str(result), result._repr_html_()))
    assert result.game("mine", 0).moments[-1].score == result.evaluations["mine"].games["score"][0]


def test_each_start_is_played_once():
    result = compare({"greedy": "greedy"}, ACES, starts=[ONE_GAP, DECK, 7], bound=True)
    greedy, solver = result.evaluations.values()
    assert greedy.games["deal"].tolist() == [0, 1, 2]
    assert greedy.games["score"][2] == evaluate("greedy", ACES, [7]).mean_score
    assert solver.games["won"][0]
    assert result.game("greedy", 0).moments[0].position == result.game("solver", 0).moments[0].position == ONE_GAP
    assert evaluate("greedy", ACES, env_options={"starts": [7, 9]}).games["deal"].tolist() == [7, 9]
    with pytest.raises(ValueError, match="only one of"):
        evaluate("greedy", ACES, 5, starts=[7])


def test_training_takes_both_options_and_resumes_with_them(tmp_path):
    def run(name, **given):
        folder = train(ACES, tmp_path / name, algo="ppo-mlp", steps=3000, progress=False, **given)
        return folder, load_file(folder / "weights.safetensors")["relabelled.4.weight"]

    options = {"avoid_loops": True, "starts": [ONE_GAP, LAST_DEAL]}
    (folder, whole) = run("a", env_options=options)
    (_, in_parts) = run("b", env_options=options, checkpoint_every=500)
    assert np.array_equal(whole, in_parts)
    assert not np.array_equal(whole, run("c", env_options=options | {"avoid_loops": False})[1])
    assert min(point["mean_score"] for point in load_agent(folder, ACES).curve) >= 45
    assert json.loads((folder / "run.json").read_text())["request"]["settings"]["avoid_loops"]
    assert np.array_equal(whole, run("a", resume=True)[1])
    with pytest.raises(ValueError, match="starts"):
        run("a", resume=True, env_options={"starts": UNREPORTED})


def test_the_solvers_games_can_be_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = record_dataset("solver", STOCK, "solver-v0", UNREPORTED[:8])
    best = compare({"greedy": "greedy"}, STOCK, UNREPORTED[:8], bound=True).evaluations["solver"].games["score"]
    assert [episode.infos["score"][-1] for episode in dataset] == best.tolist()
    assert "seeing all cards" in dataset.storage.metadata["description"]


@pytest.mark.parametrize(
    ("game", "start", "options", "words"),
    [
        (ACES, {"position": ONE_GAP}, {}, r"Hint: 3>4\. That is “3♠ to pile 4”\. That uncovers AS\..* 100%"),
        (ACES, {"position": ONE_GAP}, NARROW, r"to pile 4”.* a score of 48\.0, against"),
        ("UpAndUp-v0", {"deal": 0}, {}, r"That is “\S+ to \S+”\. That uncovers .*a way to a score of \d\d"),
        ("SweetSixteen-v0", {"deal": 0}, {}, r"empties its pile\. The planner puts the chance of winning at \d\d%"),
        (ACES, {"deal": 0}, NARROW, r"Played out greedily on 64 guesses"),
    ],
)
def test_a_hint_says_why_and_what_to_expect(game, start, options, words):
    table = PracticeTable(game, start, options)
    hint = table.respond("hint")
    assert re.search(words, hint), hint
    assert not any(card in hint for card in table.env.position.stock)
