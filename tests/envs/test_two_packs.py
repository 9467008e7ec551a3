"""Spider and Forty Thieves: against PySolFC's records, and what their copies of a card must not show."""

import gzip
import json
from collections import Counter
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from helpers import legal, play, with_unseen_reversed
from patience_gym import GAMES, Position, RulesError, Simulator, register, sample_legal
from patience_gym.cards import RANKS
from patience_gym.games import Spider
from patience_gym.rules import DEAL, RESIGN, SHIFT, SPADES, TO_PILE

THIEVES = "forty_thieves:FortyThieves-v0"
SPIDERS = ["Spider1Suit-v0", "Spider2Suits-v0", "Spider-v0"]
RECORDS = dict(zip([*SPIDERS, THIEVES], ["spider-1-suit", "spider-2-suits", "spider", "forty-thieves"], strict=True))
KING_TO_TWO = " ".join(f"{rank}C" for rank in RANKS[:0:-1])


def is_run(lower, upper):
    return lower[1] == upper[1] and RANKS.index(lower[0]) == RANKS.index(upper[0]) + 1


def spider_score(position):
    down = position.down or [0] * 10
    face_up = [pile[hidden:] for pile, hidden in zip(position.piles, down, strict=True)]
    return 104 - len(position.cards) + sum(is_run(*pair) for pile in face_up for pair in pairwise(pile))


def moments(env, deal, steps=150):
    rng = np.random.default_rng(deal)
    observation, info = env.reset(options={"deal": deal})
    for _ in range(steps):
        yield observation
        observation, _, is_over, _, info = env.step(sample_legal(info["action_mask"], rng))
        if is_over:
            break


def at(piles, stock="", game="Spider1Suit-v0", **options):
    """Spider at a position. The rest of as many whole suits as it needs lies face down under the last pile."""
    position = Position(piles, stock)
    used = Counter(position.cards)
    rest = Counter({f"{rank}C": max(used.values()) for rank in RANKS}) - used
    piles = [*piles[:-1], f"<{' '.join(rest.elements())}> {piles[-1]}"]
    env = gym.make(game, avoid_loops=False, **options)
    observation, _ = env.reset(options={"position": Position(piles, stock)})
    return env, observation


@pytest.mark.parametrize("game", RECORDS)
def test_every_recorded_game_of_pysol_replays(reference, game):
    env = gym.make(game, avoid_loops=False)
    lines = gzip.decompress((reference / f"{RECORDS[game]}-games.jsonl.gz").read_bytes()).splitlines()
    assert len(lines) == 14
    for record in map(json.loads, lines):
        _, info = env.reset(options={"deck": record["deck"]})
        for step, following in zip(record["steps"], [*record["steps"][1:], None], strict=True):
            position = env.unwrapped.position
            waste = position.piles[10] if game == THIEVES else ()
            assert [" ".join(pile) for pile in position.piles[:10]] == step["piles"]
            assert list(position.down[:10] or [0] * 10) == step["down"]
            assert (len(position.stock), " ".join(waste)) == (step["stock"], step["waste"])
            assert info["score"] == (step["home"] if game == THIEVES else spider_score(position))
            assert legal(env) - {"resign", "end"} == set(step["legal"])
            if following:
                is_progress = any(step[field] != following[field] for field in ("down", "home", "stock", "waste"))
                assert not (is_progress and "resign" in legal(env))
                info = play(env, step["move"])[4]
        assert info["is_success"] == record["won"]


@pytest.mark.parametrize("game", SPIDERS)
def test_spider_has_the_stated_actions_cards_and_step_limit(game):
    env = gym.make(game)
    env.reset(seed=0)
    names = env.unwrapped.action_names
    assert (len(names), names[0], names[90:92], names[-3:]) == (
        213,
        "1>2",
        ("1>gap", "1>gap:2"),
        ("deal", "resign", "end"),
    )
    suits = {"Spider1Suit-v0": "C", "Spider2Suits-v0": "CH", "Spider-v0": "CDHS"}[game]
    assert Counter(env.unwrapped.position.cards) == {rank + suit: 8 // len(suits) for rank in RANKS for suit in suits}
    assert env.spec.max_episode_steps == gym.make_vec(game, 1).engine.step_limit == 4000


def test_resigning_is_legal_exactly_when_no_move_deals_removes_a_suit_or_shows_a_card():
    env, twin = (gym.make("Spider1Suit-v0", avoid_loops=False) for _ in range(2))
    outcomes = set()
    for deal in range(3):
        for _ in moments(env, deal, 400):
            before = env.unwrapped.position
            makes_progress = False
            for move in legal(env) - {"resign"}:
                twin.unwrapped.restore_state(env.unwrapped.save_state())
                play(twin.unwrapped, move)
                after = twin.unwrapped.position
                makes_progress |= (after.stock, after.down, len(after.cards)) != (
                    before.stock,
                    before.down,
                    len(before.cards),
                )
            assert ("resign" in legal(env)) == (not makes_progress)
            outcomes.add(makes_progress)
    assert outcomes == {True, False}


def test_a_move_that_only_removes_a_suit_is_a_reason_not_to_resign():
    env, _ = at([KING_TO_TWO, "KC AC", "2C", *[""] * 6, "KC KC"])
    assert "resign" not in legal(env)
    play(env, "2>1")
    assert env.unwrapped.position.piles[0] == ()
    assert "resign" in legal(env)


@pytest.mark.parametrize("first", ["AC", "2C"])
def test_the_afterstate_of_a_deal_shows_nothing_that_the_cards_would_bring_about(first):
    """An agent's guess at the stock begins with an ace, which would finish the first pile, and score on the second."""
    piles = [KING_TO_TWO, "2C", *["KC"] * 3, *["QC"] * 4, "JC"]
    stock = f"{first} AC AC AC AC 3C 3C 3C 3C 4C"
    _, observation = at(piles, stock, observation="compact")
    simulator = Simulator("Spider1Suit-v0", observation="compact")
    after = simulator.afterstates(observation)
    (row,) = np.flatnonzero(after.actions == simulator.action_names.index("deal"))
    assert (after.draws[row], after.rewards[row]) == (10, 0)
    assert np.array_equal(after.observations[row], observation)


@pytest.mark.parametrize("game", ["Spider2Suits-v0", THIEVES])
@pytest.mark.parametrize("kind", ["compact", "default", "open"])
def test_nothing_shows_which_copy_of_a_card_lies_where(game, kind):
    """A position that is set by hand numbers its copies in another way than a deal does."""
    env, twin = (gym.make(game, observation=kind) for _ in range(2))
    simulator = Simulator(game, observation=kind)
    renumbered = 0
    for observation in moments(env, 1, 60):
        position = env.unwrapped.position if kind == "open" else with_unseen_reversed(env)
        assert np.array_equal(twin.reset(options={"position": position})[0], observation)
        assert observation in env.observation_space
        states = simulator.from_observations(observation, seed=0)
        assert np.array_equal(simulator.observe(states)[0], observation)
        assert (states.positions[0] == env.unwrapped.position) == (kind == "open")
        renumbered += not np.array_equal(*(one.unwrapped.engine.records["under"] for one in (env, twin)))
    assert renumbered


def test_the_loop_mask_does_not_tell_copies_apart():
    env, twin = (gym.make("Spider1Suit-v0") for _ in range(2))
    rng = np.random.default_rng(0)
    _, info = env.reset(options={"deal": 2})
    _, twin_info = twin.reset(options={"position": env.unwrapped.position})
    narrowed = 0
    while not info["action_mask"][-1]:
        assert np.array_equal(info["action_mask"], twin_info["action_mask"])
        assert env.unwrapped.save_state().memory == twin.unwrapped.save_state().memory
        narrowed += not np.array_equal(info["action_mask"][:-2], env.unwrapped.engine.masks[0, :-2])
        action = sample_legal(info["action_mask"], rng)
        info, twin_info = (one.step(action)[4] for one in (env, twin))
    assert narrowed


@pytest.mark.parametrize(
    ("game", "start", "fault"),
    [
        ("Spider-v0", {"deck": GAMES["Klondike-v0"].pack.names}, "a deck has 104 cards, but this has 52"),
        ("Spider1Suit-v0", {"deck": GAMES["Spider2Suits-v0"].pack.names}, "this game's pack has no AH"),
        ("Spider2Suits-v0", {"deck": GAMES["Spider1Suit-v0"].pack.names}, r"repeated card: AC .*has 4 of each"),
        ("Spider-v0", {"position": Position(["AC AC AC", *[""] * 9])}, "repeated card: AC"),
        ("Spider-v0", {"position": Position([f"{KING_TO_TWO} AC", *[""] * 9])}, "cannot arise"),
    ],
)
def test_cards_that_are_not_the_games_are_refused(game, start, fault):
    with pytest.raises(ValueError, match=fault):
        gym.make(game).reset(options=start)


@pytest.mark.parametrize(
    ("members", "fault"),
    [
        ({"packs": 3}, "`packs` is one of"),
        ({"pack_suits": "CH"}, "`pack_suits` is a tuple"),
        ({"pack_suits": (0, 1, 2)}, "one, two or four suits"),
        ({"moves": (*Spider.moves, TO_PILE)}, "TO_PILE names a card"),
        ({"moves": (SHIFT, *Spider.moves)}, "SHIFT and RUN_TO_PILE are both the move `1>2`"),
        ({"moves": (SHIFT, DEAL, RESIGN), "most_moved": 3}, "`most_moved`, but its `moves` lack RUN_TO_PILE"),
        ({"is_idle": lambda self, table, source, target, count: True}, "`is_idle`, but no move of a run asks"),
    ],
)
def test_a_class_that_misstates_its_pack_or_its_moves_is_refused(members, fault):
    with pytest.raises(RulesError, match=fault):
        register(type("Misstated", (Spider,), {"id": "Misstated-v0", **members}))


class Spiderette(Spider):
    """Spiderette has one pack, here of spades alone, which is laid out as in Klondike."""

    id = "Spiderette-v0"
    packs = 1
    pack_suits = (SPADES,)
    piles = 7
    perfect_score = 52

    def lay_out(self, table):
        for pile in range(self.piles):
            for _ in range(pile):
                table.deal_face_down(pile)
            table.deal(pile)


def test_a_game_of_spiders_kind_can_have_one_pack():
    env = gym.make(register(Spiderette).id, avoid_loops=False, observation="compact")
    observation, _ = env.reset(seed=0)
    assert Counter(env.unwrapped.position.cards) == {f"{rank}S": 4 for rank in RANKS}
    assert (len(observation), env.spec.max_episode_steps) == (7 + 52 + 2 + 7 + 2, 1000)
    env.reset(options={"position": Position([KING_TO_TWO.replace("C", "S"), "AS", *[""] * 5])})
    _, reward, is_over, _, info = play(env, "2>1")
    assert (reward, is_over, info["is_success"]) == (2, True, True)
