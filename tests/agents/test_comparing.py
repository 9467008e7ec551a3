"""`evaluate`, `compare` and `record_dataset`, and the intervals that they give."""

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image

from patience_agents import Agent, Budget, compare, evaluate, load_agent, record_dataset
from patience_agents.evaluation import statistics

GAME = "UpAndUpStock-v0"


@pytest.fixture(scope="module")
def comparison():
    rng = np.random.default_rng(0)
    agents = {
        "_mine $^$ <b>": lambda observation, mask: rng.choice(np.flatnonzero(mask)),
        "greedy": "greedy",
        "ppo": "ppo",
    }
    return compare(agents, GAME, 60, bound=True)


def test_intervals_match_published_examples():
    assert statistics.proportion(81, 263)[1:] == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe, 1998
    assert statistics.proportion(0, 20)[1:] == pytest.approx((0, 0.1611), abs=1e-4)
    assert statistics.mean(np.array([1, 2, 3, 4, 5])) == pytest.approx((3, 1.0368, 4.9632), abs=1e-4)
    assert statistics.mean(np.array([7])) == (7, None, None)


def test_paired_intervals_cover_the_truth_95_times_in_100():
    outcomes = np.random.default_rng(0).choice(4, (2000, 800), p=[0.95, 0.02, 0.01, 0.02])
    intervals = [statistics.paired_proportions(row & 1 > 0, row & 2 > 0) for row in outcomes]
    assert np.mean([low <= 0.01 <= high for _, low, high in intervals]) == pytest.approx(0.95, abs=0.015)


def test_rows_follow_from_the_games(comparison):
    frame = comparison.to_frame()
    games = {name: played.games for name, played in comparison.evaluations.items()}
    assert frame.loc["ppo", "win_diff"] == pytest.approx(games["ppo"]["won"].mean() - games["greedy"]["won"].mean())
    assert frame.loc["ppo", "winnable_won"] == games["ppo"]["won"].sum() / games["solver"]["won"].sum()
    assert frame.loc["ppo", "score_gap"] == pytest.approx(
        frame.loc["solver", "mean_score"] - frame.loc["ppo", "mean_score"]
    )
    assert all((its_games["score"] <= games["solver"]["score"]).all() for its_games in games.values())
    assert "bound: sees all cards" in repr(comparison)


def test_an_agent_named_greedy_is_not_taken_for_it():
    (row,) = compare({"greedy": "random"}, GAME, 200).rows
    assert row["win_diff_ci_high"] < 0


def test_names_stay_text(comparison):
    assert "&lt;b&gt;" in comparison._repr_html_()
    assert "<b>" not in comparison._repr_html_()
    for plot in ("headline", "win_rates", "scores", "differences", "learning_curves"):
        chart = getattr(comparison, f"plot_{plot}")()
        assert chart.png().startswith(b"\x89PNG")
        texts = [text.get_text() for text in chart.findobj(lambda artist: hasattr(artist, "get_text"))]
        assert "_mine $^$ <b>" in texts or plot == "learning_curves"


def test_parting_deals_replay_to_the_same_results(comparison, tmp_path):
    parted = comparison.parting_deals("ppo", "greedy")
    assert len(parted)
    assert (parted["ppo won"] != parted["greedy won"]).all()
    deal = parted.index[0]
    for name, played in comparison.evaluations.items():
        last = comparison.game(name, deal).moments[-1]
        assert (last.won, last.score) == (played.games["won"][deal], played.games["score"][deal])
    replay = comparison.replay(deal, "ppo", "greedy")
    with Image.open(replay.save_gif(tmp_path / "replay.gif")) as gif:
        assert gif.n_frames == 1 + max(len(game.moves) for game in replay.games.values())


def test_illegal_moves_are_reported_and_cut_off_games_are_lost():
    with pytest.warns(UserWarning, match="tried 3,000 illegal moves in 3 of 3 games"):
        (row,) = compare({"stuck": lambda observation, mask: 17}, "AcesUp-v0", 3).rows
    assert (row["illegal_moves"], row["truncated"], row["wins"]) == (3000, 3, 0)


def last_offered(observation, mask):
    """It has no memory, and in Aces Up it prefers sliding a card to dealing."""
    return np.flatnonzero(mask[:16])[-1] if mask[:16].any() else mask.argmax()


def test_loops_are_avoided_unless_that_is_turned_off_and_then_the_table_says_so():
    usual = compare({"mine": last_offered}, "AcesUp-v0", 20)
    with pytest.warns(UserWarning, match="cut off.*avoid_loops=False"):
        unusual = compare({"mine": last_offered}, "AcesUp-v0", 20, {"avoid_loops": False})
    assert (usual.rows[0]["avoid_loops"], usual.rows[0]["truncated"]) == (True, 0)
    assert (unusual.rows[0]["avoid_loops"], unusual.rows[0]["truncated"] > 0) == (False, True)
    assert "avoid_loops" not in repr(usual)
    assert "mine (avoid_loops off)" in repr(unusual)
    assert [greedy.avoid_loops for greedy in usual.references["AcesUp-v0"]] == [True]
    assert [greedy.avoid_loops for greedy in unusual.references["AcesUp-v0"]] == [False]
    joined = compare({"mine": unusual.evaluations["mine"], "greedy": "greedy"})
    assert [row["avoid_loops"] for row in joined.rows] == [False, False]


def test_an_agents_first_mask_is_the_one_that_the_environment_offers():
    first_masks = []

    class Watcher:
        def predict(self, observations, episode_start, action_masks):
            first_masks.extend(action_masks[episode_start].tolist())
            return action_masks.argmax(axis=1), None

    evaluate(Watcher(), "FreeCell-v0", 8, batch_size=1)
    offered, legal = (
        [gym.make("FreeCell-v0", avoid_loops=on).reset(options={"deal": deal})[1]["action_mask"] for deal in range(8)]
        for on in (True, False)
    )
    assert np.array_equal(first_masks, offered)
    assert not np.array_equal(offered, legal)


def test_a_guest_keeps_its_state_and_hears_of_new_games():
    class Counter:
        starts = 0

        def predict(self, observation, state, episode_start, action_masks):
            self.starts += episode_start.sum()
            return greedy.predict(observation, state, episode_start, action_masks=action_masks)

    greedy = load_agent("greedy", GAME)
    guest = Counter()
    assert np.array_equal(evaluate(guest, GAME, 25, batch_size=4).games, evaluate(greedy, GAME, 25).games)
    assert guest.starts == 25


@pytest.mark.parametrize("deals", [0, [], [1, 1], [-1], 2.5, "10", 10**12])
def test_bad_deals_are_refused(deals):
    with pytest.raises(ValueError, match="deal"):
        evaluate("random", GAME, deals)


def test_an_agent_plays_only_its_own_game():
    with pytest.raises(ValueError, match="this agent plays AcesUp-v0"):
        evaluate(load_agent("greedy", "AcesUp-v0"), GAME, 5)


def test_a_minari_dataset_loads_back_and_replays(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari", reason="the minari extra is not installed")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    with pytest.warns(UserWarning, match="overlap"):
        record_dataset("greedy", "UpAndUp-v0", "patience/greedy-v0", [3, 9, 4], {"cards": 30, "observation": "compact"})
    assert list(minari.list_local_datasets()) == ["patience/greedy-v0"]
    dataset = minari.load_dataset("patience/greedy-v0")
    env = dataset.recover_environment()
    assert [episode.infos["deal"][0] for episode in dataset] == [3, 9, 4]
    for episode in dataset:
        steps = [env.reset(options={"deal": episode.infos["deal"][0]}), *map(env.step, episode.actions)]
        assert np.array_equal([step[0] for step in steps], episode.observations)
        assert np.array_equal([step[-1]["action_mask"] for step in steps], episode.infos["action_mask"])
        assert [step[1:3] for step in steps[1:]] == list(zip(episode.rewards, episode.terminations, strict=True))


def test_a_count_of_deals_records_training_deals_with_the_mask_that_was_played(tmp_path, monkeypatch):
    pytest.importorskip("minari", reason="the minari extra is not installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "relative")
    for agent, deals, count in (("random", None, 100), ("solver", 3, 3)):
        dataset = record_dataset(agent, GAME, f"{agent}-v0", deals, {"observation": "compact"})
        assert [episode.infos["deal"][0] for episode in dataset] == list(range(2**32, 2**32 + count))
        assert dataset.env_spec.kwargs["avoid_loops"] == (agent != "solver")
        for episode in dataset:
            assert episode.infos["action_mask"][np.arange(len(episode.actions)), episode.actions].all()


def test_a_failed_recording_leaves_no_folder(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari", reason="the minari extra is not installed")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    for name in ("mydata", "../mine-v0", "data/mine-v0"):
        with pytest.raises(ValueError, match="data"):
            record_dataset(lambda observation, mask: pytest.fail("it played"), GAME, name, [2**32])

    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("minari.dataset._storages.hdf5_storage.HDF5Storage.update_episodes", full_disk)
    with pytest.raises(OSError, match=r"No space.*mine-v0"):
        record_dataset("greedy", GAME, "patience/mine-v0", [2**32])
    assert (minari.list_local_datasets(), list(tmp_path.iterdir())) == ({}, [])


def test_the_solvers_paired_intervals_count_undecided_deals_both_ways():
    capped, full = (
        compare({"greedy": "greedy"}, GAME, 200, bound=True, budget=budget).rows[1]
        for budget in (Budget(nodes=20), Budget())
    )
    assert (capped["unknown"] > 50, full["unknown"]) == (True, 0)
    for figure in ("win_diff", "score_diff"):
        assert capped[f"{figure}_ci_low"] < capped[figure] < full[figure] < capped[f"{figure}_ci_high"]


def test_intervals_stay_within_what_is_possible():
    random, _, solver = compare({"random": "random", "greedy": "greedy"}, "AcesUp-v0", [0, 2], bound=True).rows
    assert (random["score_ci_low"], solver["score_ci_high"]) == (0, 48)
    assert -48 <= random["score_diff_ci_low"] < random["score_diff_ci_high"] <= 48
    assert 0 <= random["score_gap_ci_low"] < random["score_gap_ci_high"] <= 48


def test_a_replay_is_the_game_that_was_scored_or_an_error():
    class Whimsical(Agent):
        def act(self, compact, masks, state, deterministic):
            return np.array([self.rng.choice(np.flatnonzero(mask)) for mask in masks])

    sampled = compare({"mine": evaluate("ppo-mlp", GAME, 12, deterministic=False)})
    for result in (compare({"mine": Whimsical(GAME)}, GAME, 12), sampled):
        replayed = [result.game("mine", deal) for deal in range(12)]
        games = result.evaluations["mine"].games
        assert [(len(game.moves), game.moments[-1].score) for game in replayed] == games[["steps", "score"]].tolist()
    unkept = compare({"mine": evaluate(Whimsical(GAME), GAME, 12)})
    with pytest.raises(ValueError, match="does not repeat"):
        [unkept.game("mine", deal) for deal in range(12)]
