"""Language agents, with scripts in place of a model."""

import re

import gymnasium as gym
import numpy as np
import pytest

from patience_agents import LanguageAgent, Player, benchmark, compare, evaluate, review_game
from patience_gym.wrappers import TextGame

GAME = "AcesUp-v0"


def first_move(conversation):
    return re.search(r"Legal moves: ([^,\n]+)", conversation[-1]["content"])[1]


def plays_first(conversations):
    return [f"Let me see. I'll play **{first_move(conversation)}**." for conversation in conversations]


def stumbles_once(conversations):
    return ["Hello!" if len(conversation) == 1 else first_move(conversation) for conversation in conversations]


def test_it_stands_in_one_table_with_greedy_and_the_solver(tmp_path):
    agents = {"model": LanguageAgent(plays_first, batch_size=4), "view": lambda view: view.moves[0], "greedy": "greedy"}
    result = compare(agents, GAME, 10, bound=True)
    assert np.array_equal(result.evaluations["model"].games, result.evaluations["view"].games)
    assert result.game("model", 3) == result.game("view", 3)
    assert [row["agent"] for row in result.rows] == ["model", "view", "greedy", "solver"]
    assert result.rows[0]["settings"] == {"retries": 3, "history": None}

    study = benchmark(GAME, agents={"model": agents["model"]}, deals=2, out=tmp_path, workers=1, progress=False)
    assert np.array_equal(study.played[0].games, result.evaluations["view"].games[:2])


def test_each_game_has_its_own_history_which_is_that_of_the_wrapper():
    batches = []

    def respond(conversations):
        batches.append(conversations)
        return stumbles_once(conversations)

    with pytest.warns(UserWarning, match="5 illegal moves in 5 of 5 games"):
        games = evaluate(LanguageAgent(respond, batch_size=3), GAME, 5).games
    assert max(map(len, batches)) == 3
    assert sum(map(len, batches)) == games["steps"].sum()  # so no finished game was asked about

    env = TextGame(gym.make(GAME))
    for game in games:
        prompt, _ = env.reset(options={"deal": game["deal"]})
        conversation = []
        for _ in range(game["steps"]):
            conversation.append({"role": "user", "content": prompt})
            assert any(conversation in batch for batch in batches)
            (reply,) = stumbles_once([conversation])
            conversation.append({"role": "assistant", "content": reply})
            prompt, _, terminated, _, info = env.step(reply)
        assert terminated
        assert info["score"] == game["score"]


@pytest.mark.parametrize("history", [0, 2])
def test_a_short_history_keeps_the_rules(history):
    seen = []

    def respond(conversations):
        seen.extend(conversations)
        return plays_first(conversations)

    evaluate(LanguageAgent(respond, history=history), GAME, 1)
    assert max(map(len, seen)) == 2 * history + 1
    assert all("discard every card but the four aces" in conversation[0]["content"] for conversation in seen)


def test_a_game_is_lost_when_the_tries_run_out_and_the_others_go_on():
    def fails_on_deal_2(conversations):
        replies = zip(conversations, plays_first(conversations), strict=True)
        return ["?" if "pile 1: AD\npile 2: KC\n" in asked[0]["content"] else reply for asked, reply in replies]

    with pytest.warns(UserWarning, match="2 illegal moves in 1 of 4 games"):
        games = evaluate(LanguageAgent(fails_on_deal_2, retries=1), GAME, 4).games
    clean = evaluate(LanguageAgent(plays_first), GAME, 4).games
    assert games[2].tolist() == (2, False, 0, 2, True, 2)
    assert np.array_equal(games[[0, 1, 3]], clean[[0, 1, 3]])


def test_it_gets_its_tries_as_an_adviser_too():
    game = compare({"model": LanguageAgent(plays_first)}, GAME, 1).game("model", 0)
    (opinions,) = review_game(game, {"model": LanguageAgent(stumbles_once)}).opinions.values()
    assert [opinion.choice for opinion in opinions] == [*game.moves, None]
    with pytest.raises(ValueError, match="no legal move in 1 tries"):
        review_game(game, {"model": LanguageAgent(stumbles_once, retries=0)})


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: LanguageAgent("gpt"), {}, "respond is a function"),
        (lambda: LanguageAgent(plays_first, history=-1), {}, "history"),
        (lambda: LanguageAgent(lambda conversations: "ok"), {}, "a reply for each of 2 conversations"),
        (lambda: LanguageAgent(lambda conversations: [None, None]), {}, "a reply is text, not None"),
        (lambda: LanguageAgent(stumbles_once), {"on_illegal": "raise"}, "chooses no move"),
        (lambda: Player(LanguageAgent(plays_first), observation="open"), {}, "order of the stock"),
    ],
)
def test_bad_input_is_refused(make, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(make(), GAME, 2, options)
