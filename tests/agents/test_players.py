"""What must hold for every shipped agent, and greedy's own choices."""

import gymnasium as gym
import numpy as np
import pytest

from helpers import NARROW, random_moments, set_up
from model import PACK
from patience_agents import Agent, compare, evaluate, load_agent
from patience_agents.specialists import tactics_for
from patience_gym import GAMES, Position, register
from patience_gym.games import MAIN, AcesUp


def some_moments(env_id, games=4):
    env = gym.make(env_id, avoid_loops=False)
    moments = [(seen, env.unwrapped.action_masks()) for seen in random_moments(env, games)]
    return map(np.array, zip(*moments[:60], strict=True))


@pytest.fixture(params=["AcesUp-v0", "UpAndUp-v0", "UpAndUpStock-v0"])
def played_id(request):
    """The main games, apart from the one that differs only in its deals."""
    return request.param


def test_one_observation_or_a_batch_gives_the_same_legal_moves(name, played_id):
    agent = load_agent(name, played_id)
    (seen, masks) = some_moments(played_id)
    state = agent.initial_state(np.arange(len(seen)))
    actions, _ = agent.predict(seen, state, action_masks=masks)
    assert masks[np.arange(len(masks)), actions].all()
    for slot in range(0, len(seen), 7):
        action, _ = agent.predict(seen[slot], tuple(part[slot : slot + 1] for part in state))
        assert action.shape == ()
        assert action == actions[slot]


def test_a_narrowed_mask_is_obeyed_but_an_illegal_move_is_not_hidden():
    class Stubborn(Agent):
        def act(self, compact, masks, state, deterministic):
            return np.full(len(compact), self.move)

    agent = Stubborn("AcesUp-v0")
    position = Position(["AC 4H", "AD 9H", "AH 2S", "AS 3D"], "2C 3C 4C 5C")
    seen, info = gym.make("AcesUp-v0").reset(options={"position": position})
    narrowed = info["action_mask"].copy()
    narrowed[0] = 0
    agent.move = 0
    assert agent.predict(seen, action_masks=narrowed)[0] == 16
    agent.move = 3
    assert agent.predict(seen, action_masks=narrowed)[0] == 3


def test_a_finished_slot_gets_end(name, played_id):
    seen, info = gym.make(played_id).reset(seed=0)
    only_end = np.arange(len(info["action_mask"])) == len(info["action_mask"]) - 1
    assert load_agent(name, played_id).predict(seen, action_masks=only_end)[0] == only_end.argmax()


def test_results_do_not_depend_on_the_batch_and_match_a_plain_loop(name, played_id):
    games = evaluate(name, played_id, 30).games
    assert np.array_equal(games, evaluate(name, played_id, 30, batch_size=7).games)
    assert np.array_equal(games[::-1], evaluate(name, played_id, range(29, -1, -1)).games)
    assert not games["illegal"].any()
    if name != "random":
        agent = load_agent(name, played_id)
        env = gym.make(played_id)
        state = None
        for game in games[:4]:
            (seen, info) = env.reset(options={"deal": int(game["deal"])})
            starting = True
            over = False
            while not over:
                action, state = agent.predict(seen, state, starting, action_masks=info["action_mask"])
                seen, _, over, starting, info = env.step(action)
            assert info["score"] == game["score"]


@pytest.mark.parametrize("deterministic", [True, False])
@pytest.mark.parametrize("learned", ["greedy", "ppo", "ppo-mlp"])
def test_no_agent_loops(learned, main_id, deterministic):
    assert evaluate(learned, main_id, 1000, deterministic=deterministic).truncated == 0


@pytest.mark.parametrize("stateless", ["greedy", "planner"])
def test_greedy_and_the_planner_need_no_memory_to_finish(stateless, played_id):
    agent = load_agent(stateless, played_id)
    env = gym.make(played_id)
    for deal in range(8):
        (seen, _) = env.reset(options={"deal": deal})
        over = False
        cut_off = False
        while not (over or cut_off):
            seen, _, over, cut_off, _ = env.step(agent.predict(seen)[0])
        assert over


def test_random_ignores_deterministic_and_follows_its_seed():
    agent = load_agent("random", "UpAndUp-v0")
    (seen, _) = gym.make("UpAndUp-v0").reset(options={"deal": 1})
    assert len({int(agent.predict(seen, deterministic=True)[0]) for _ in range(50)}) > 1
    first, again, other = (evaluate("random", "UpAndUp-v0", 50, seed=seed).games for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("game", "deals", "figure", "least"),
    [
        ("AcesUp-v0", 200_000, "win_rate", 0.024),
        ("UpAndUpStock-v0", 10_000, "win_rate", 0.29),
        ("UpAndUp-v0", 10_000, "mean_score", 34.7),
    ],
)
def test_greedy_is_an_honest_opponent(game, deals, figure, least):
    assert getattr(evaluate("greedy", game, deals), figure) >= least


def test_greedy_uncovers_a_discard():
    env = set_up("AcesUp-v0", ["AD AH KD", "AS 5C", "AC QC 6S", ""]).unwrapped
    assert env.action_names[load_agent("greedy", "AcesUp-v0").predict(env.engine.observe()[0])[0]] == "3>4"


def register_with_moves(tmp_path, monkeypatch, name, source):
    """Aces Up under another id, with a `tactics` package whose `moves` module has this source."""
    (tmp_path / name).mkdir()
    (tmp_path / name / "__init__.py").write_text("")
    (tmp_path / name / "moves.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    return register(type(name, (AcesUp,), {"id": f"{name}-v0", "tactics": name})).id


def test_greedy_follows_a_games_own_rating(tmp_path, monkeypatch):
    source = """
from patience_gym.lowlevel import inlined

DEPTH = 1

@inlined
def rate_move(rules, before, move, after, depth):
    return after.dealt
"""
    game = register_with_moves(tmp_path, monkeypatch, "DealsFirst", source)
    seen, _ = gym.make("AcesUp-v0").reset(options={"position": Position(["AC 2C", "AD", "AH", "AS 3C"], "4C 5C 6C 7C")})
    moves = GAMES[game].moves
    assert moves[load_agent("greedy", "AcesUp-v0").predict(seen)[0]] == "1>x"
    assert moves[load_agent("greedy", game).predict(seen)[0]] == "deal"


def test_a_moves_module_without_a_rating_is_refused(tmp_path, monkeypatch):
    game = register_with_moves(tmp_path, monkeypatch, "Unrated", "def greedy_move(rules, record, mask, turn): ...")
    with pytest.raises(ValueError, match=r"Unrated\.moves must define rate_move and DEPTH"):
        tactics_for(GAMES[game], "moves")


def test_greedy_keeps_to_narrower_rules():
    assert evaluate("greedy", "AcesUp-v0", 500, NARROW).illegal_moves == 0


@pytest.mark.parametrize(("game", "deals"), [("AcesUp-v0", 15_000), *((game.id, 300) for game in MAIN[1:])])
def test_shipped_weights_beat_greedy(game, deals):
    rows = compare({"ppo": "ppo", "planner": "planner"}, game, deals).rows
    figure = "win_diff_ci_low" if GAMES[game].headline == "win_rate" else "score_diff_ci_low"
    assert len(rows) == 2
    for row in rows:
        assert row[figure] > 0
        assert row["truncated"] == 0


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUpStock-v0"])
def test_ppo_treats_suits_and_piles_alike(game):
    agent = load_agent("ppo", game)
    env = gym.make(game, observation="compact")
    twin = gym.make(game, observation="compact")
    swap = str.maketrans("CDHS", "HSDC")
    for seen in random_moments(env, 3):
        position = env.unwrapped.position
        mask = env.unwrapped.engine.masks
        piles = [[card.translate(swap) for card in pile] for pile in position.piles]
        mirrored, _ = twin.reset(
            options={"position": Position(piles[::-1], [card.translate(swap) for card in position.stock])}
        )
        ours = agent.logits(seen[None], mask)[0]
        theirs = agent.logits(mirrored[None], twin.unwrapped.engine.masks)[0]
        assert np.allclose(np.sort(ours), np.sort(theirs), atol=1e-2)


def test_what_is_not_an_observation_is_refused():
    agent = load_agent("greedy", "AcesUp-v0")
    (seen, info) = gym.make("AcesUp-v0").reset(options={"deck": PACK})
    cycle = seen.copy()
    cycle[-54] = 0  # the ace of clubs lies on itself
    for bad in (seen[:-1], seen * 3.3, seen * np.nan, -seen, np.ones_like(seen), cycle):
        with pytest.raises(ValueError, match="observation"):
            agent.predict(bad)
    with pytest.raises(ValueError, match="action_masks must have shape"):
        agent.predict(seen, action_masks=info["action_mask"][1:])
    with pytest.raises(ValueError, match="state must be"):
        agent.predict(seen, state=(np.zeros(2), np.zeros(2)))
