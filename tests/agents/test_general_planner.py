"""The planner that any game has."""

import gymnasium as gym
import numpy as np
import pytest

from patience_agents import SearchAgent, benchmark, compare, evaluate, load_agent, sweep, train
from patience_agents.training.recipe import make_recipe
from patience_gym.games import CLASSICS, RELATIVES, SPIDERS

VALIDATION = range(2**31, 2**31 + 200)


@pytest.mark.parametrize("game", ["black_hole:BlackHole-v0", pytest.param("TrustyTwelve-v0", marks=pytest.mark.slow)])
def test_it_learns_a_game_from_the_class_alone(game, tmp_path):
    def trained(steps):
        run = train(game, tmp_path / str(steps), algo="planner", steps=steps, validation_deals=0, progress=False)
        return load_agent(run, game, settings={"effort": 1})  # A wider search is slower, and hides the value's part.

    result = compare({"before": trained(1), "after": trained(60_000)}, game, VALIDATION)
    assert result.difference("after", "before").mean_score.low > 0
    assert [row["truncated"] + row["illegal_moves"] for row in result.rows] == [0, 0]


def test_a_training_game_in_which_the_search_finds_no_end_is_cut_off_at_once(monkeypatch):
    """With lines of one move, that is so wherever no move turns up a card, and hops could go on for ever."""
    monkeypatch.setattr("patience_agents.search.beam.LONGEST_LINE", 1)
    monkeypatch.setattr("patience_gym.game.STEP_LIMIT", 100)
    recipe = make_recipe("TrustyTwelve-v0", "planner", settings={"games": 16})
    learner = recipe.algorithm.new_learner(recipe, "cpu")
    assert learner.update().truncated > 0
    assert learner.engine.records["steps"].max() <= 41  # a move for each card of the stock, and one more


def test_its_games_do_not_depend_on_the_batch_and_keep_to_a_narrowed_mask():
    agent = load_agent("planner", "Klondike-v0", settings={"effort": 21})
    together = evaluate(agent, "Klondike-v0", 6, batch_size=6, keep_moves=True)
    apart = evaluate(agent, "Klondike-v0", 6, batch_size=1, keep_moves=True)
    assert together.moves == apart.moves
    guarded = evaluate(agent, "Klondike-v0", 6, {"avoid_loops": True})
    assert guarded.illegal_moves == guarded.truncated == 0


def test_it_plays_another_klondike_as_dealt_by_hand():
    played = evaluate("planner@Klondike-v0", "KlondikeDraw1-v0", 8, {"shortcuts": False})
    assert played.illegal_moves == played.truncated == 0
    assert played.wins > 0


@pytest.mark.slow
def test_effort_buys_strength():
    agents = {str(effort): load_agent("planner", "Klondike-v0", settings={"effort": effort}) for effort in (0, 7)}
    result = compare({**agents, "ppo": "ppo"}, "Klondike-v0", range(2**31, 2**31 + 1000))
    assert min(result.difference("7", other).win_rate.low for other in ("0", "ppo")) > 0


def test_its_chance_of_winning_is_about_right():
    agent = load_agent("planner", "Klondike-v0", settings={"effort": 1})
    deals = np.arange(2**31, 2**31 + 600)
    observations, _ = gym.make_vec("Klondike-v0", 600).reset(options={"deal": deals})
    told = agent.values(observations)
    won = evaluate(agent, "Klondike-v0", deals).games["won"]
    for half in np.split(told.argsort(), 2):
        assert abs(told[half].mean() - won[half].mean()) < 0.08


def test_a_last_beam_wins_more_where_nothing_is_unseen():
    def won(game, **settings):
        agent = SearchAgent(game, value=lambda afterstates: afterstates.scores, beam=2, **settings)
        return evaluate(agent, game, 20, keep_moves=True)

    narrow = won("black_hole:BlackHole-v0").games["score"]
    wide = won("black_hole:BlackHole-v0", last_beam=200).games["score"]
    assert (wide >= narrow).all()
    assert wide.mean() > narrow.mean() + 5
    assert won("Klondike-v0").moves[0][:10] == won("Klondike-v0", last_beam=200).moves[0][:10]


@pytest.mark.parametrize("game", [game.id for game in (*RELATIVES, *CLASSICS, *SPIDERS)])
def test_a_planner_ships_for_every_game(game):
    assert load_agent("planner", game).settings["features"] == "generic"


@pytest.mark.parametrize("setting", ["beam", "held_discards"])
def test_a_setting_that_would_not_change_its_play_is_refused(setting):
    with pytest.raises(ValueError, match=f"unknown planner setting '{setting}'"):
        load_agent("planner", "Klondike-v0", settings={setting: 8})


def test_it_reports_the_beam_that_it_was_trained_with():
    assert load_agent("planner", "RussianAces-v0").settings["beam"] == 1


def test_in_a_study_a_specialists_setting_goes_to_the_specialist_alone(tmp_path):
    games = ["Klondike-v0", "UpAndUp-v0"]
    quick = {"workers": 1, "progress": False}
    plan = tmp_path / "plan.toml"
    plan.write_text(
        f'games = {games}\nagents = "planner"\npretrained = true\ndeals = 1\nfirst_deal = 0\n[settings]\nbeam = [3, 4]'
    )
    swept = sweep(plan, out=tmp_path / "sweep", **quick)
    assert [row["agent"] for row in swept.rows] == ["planner", "planner beam=3", "planner beam=4"]
    played = benchmark(
        games, agents="planner", pretrained=True, deals=1, settings={"beam": 3}, out=tmp_path / "benchmark", **quick
    )
    assert [row["settings"]["beam"] for row in played.rows] == [2, 3]


@pytest.mark.slow
@pytest.mark.parametrize(("game", "deals"), [("FreeCell-v0", 60), ("Pyramid-v0", 500)])
def test_a_shipped_planner_wins_more_than_ppo(game, deals):
    result = compare({"planner": "planner", "ppo": "ppo"}, game, range(2**31, 2**31 + deals))
    assert result.difference("planner", "ppo").win_rate.low > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "deals", "figure"), [("KnottyNines-v0", 4000, "mean_score"), ("RussianAces-v0", 20_000, "win_rate")]
)
def test_a_shipped_planner_leads_ppo_where_luck_decides_most_games(game, deals, figure):
    agents = {"planner": load_agent("planner", game, settings={"effort": 3}), "ppo": "ppo"}
    result = compare(agents, game, range(2**31 + 10**6, 2**31 + 10**6 + deals))
    assert getattr(result.difference("planner", "ppo"), figure).low > 0


def test_it_keeps_to_the_mask_where_a_shortened_line_would_leave_it():
    """In this deal it once took one card off a foundation and put it back until it was cut off."""
    agent = load_agent("planner", "Klondike-v0", settings={"effort": 0})
    assert evaluate(agent, "Klondike-v0", [7166]).truncated == 0
