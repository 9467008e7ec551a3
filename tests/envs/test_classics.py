"""The seven classics: against a plain model, against PySolFC, and what they hide."""

import gzip
import json
import pickle
import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from helpers import legal, play, random_moments, with_unseen_reversed
from model import PACK
from model_classics import Classic
from patience_agents import evaluate, load_agent, pysol_deck
from patience_gym import GAMES, Position, Simulator, View, sample_legal
from patience_gym.games import CLASSICS

IDS = [game.id for game in CLASSICS]
BY_HAND = {"shortcuts": False}
CASES = [*((game, {}) for game in IDS), ("Klondike-v0", BY_HAND), ("KlondikeDraw1-v0", BY_HAND)]
EACH_CASE = pytest.mark.parametrize(("game", "options"), [*CASES, ("FreeCell-v0", {"cells": 1})], ids=str)


@EACH_CASE
def test_follows_the_plain_model(game, options):
    """Half the games are mostly greedy's, so that endgames are met too."""
    env = gym.make(game, avoid_loops=False, **options)
    greedy = load_agent("greedy", game, options)
    rng = np.random.default_rng(0)
    wins = 0
    for deal in range(24):
        (seen, info) = env.reset(options={"deal": deal})
        over = False
        model = Classic(game, env.unwrapped.position, **options)
        for _ in range(200):
            assert legal(env) == model.legal()
            if over:
                break
            action = (
                greedy.predict(seen)[0] if rng.random() < deal % 2 * 0.98 else sample_legal(info["action_mask"], rng)
            )
            move = env.unwrapped.action_names[action]
            before = model.score()
            model.play(move)
            seen, reward, over, _, info = play(env, move)
            position = env.unwrapped.position
            assert [list(pile) for pile in position.piles[: len(model.piles)]] == model.piles
            assert list(position.stock) == model.stock
            assert {
                card for card, code in zip(PACK, env.unwrapped.engine.records["under"][0], strict=False) if code == 53
            } == model.hidden
            assert (info["score"], reward, info["is_success"]) == (model.score(), model.score() - before, model.won())
            assert over == (model.legal() == {"end"})
        wins += info["is_success"]
    assert wins or options or game in ("Golf-v0", "FreeCell-v0")


@pytest.mark.parametrize("game", IDS)
def test_every_recorded_game_of_pysol_replays(reference, game):
    name = {"KlondikeDraw1-v0": "klondike-draw-1"}.get(game, game[:-3].lower())
    env = gym.make(game, avoid_loops=False, **BY_HAND if "Klondike" in game else {})
    groups = GAMES[game].rules.EXTRA_PLACES
    records = list(map(json.loads, gzip.decompress((reference / f"{name}-games.jsonl.gz").read_bytes()).splitlines()))
    assert len(records) == 40
    for record in records:
        assert " ".join(pysol_deck(record["deal"])) == record["deck"]
        _, info = env.reset(options={"deck": record["deck"]})
        for step in record["steps"]:
            position = env.unwrapped.position
            piles = len(step["piles"])
            others = list(zip(groups, position.piles[piles:], strict=True))
            assert [" ".join(pile) for pile in position.piles[:piles]] == step["piles"]
            assert list(position.down[:piles] or [0] * piles) == step["down"]
            assert (" ".join(position.stock), " ".join(dict(others).get("waste", ()))) == (step["stock"], step["waste"])
            for group in ("cell", "foundation"):
                assert {cards[-1] for its, cards in others if cards and its == group} == set(step[f"{group}s"].split())
            assert legal(env) - {"resign", "end"} == set(step["legal"])
            if step["move"] is not None:
                info = play(env, step["move"])[4]
        assert info["is_success"] == record["won"]


@pytest.mark.parametrize("game", ["Klondike-v0", "KlondikeDraw1-v0"])
def test_shortcuts_are_what_dealing_by_hand_gives(game):
    env = gym.make(game, avoid_loops=False)
    by_hand = gym.make(game, avoid_loops=False, **BY_HAND)
    for _ in random_moments(env, 4):
        position = env.unwrapped.position
        reached = {}
        by_hand.reset(options={"position": position})
        for _ in range(52):
            for move in legal(by_hand) - {"deal", "resign", "end"} - reached.keys():
                reached[move] = by_hand.unwrapped.save_state()
            if "deal" in legal(by_hand):
                play(by_hand, "deal")
        assert legal(env) - {"resign", "end"} == reached.keys()
        saved = env.unwrapped.save_state()
        for move, state in reached.items():
            by_hand.unwrapped.restore_state(state)
            play(by_hand, move)
            play(env.unwrapped, move)
            assert env.unwrapped.position == by_hand.unwrapped.position
            env.unwrapped.restore_state(saved)


@EACH_CASE
@pytest.mark.parametrize("observation", ["compact", "default"])
def test_nothing_that_is_shown_depends_on_the_unseen_cards(game, options, observation):
    env, twin = (gym.make(game, observation=observation, render_mode="ansi", **options) for _ in "12")
    rng = np.random.default_rng(0)
    differed = 0
    for _ in random_moments(env, 5):
        shown = [env.unwrapped.restore_state(env.unwrapped.save_state())]
        twin.reset(options={"position": with_unseen_reversed(env)})
        assert np.array_equal(twin.unwrapped.engine.masks, env.unwrapped.engine.masks)
        twin.unwrapped.restore_state(env.unwrapped.save_state())
        twin.unwrapped.reshuffle_unseen(rng)
        shown.append(twin.unwrapped.restore_state(twin.unwrapped.save_state()))
        assert pickle.dumps(shown[0]) == pickle.dumps(shown[1])
        assert env.render() == twin.render()
        positions = [one.unwrapped.position for one in (env, twin)]
        assert positions[0]._repr_svg_() == positions[1]._repr_svg_()
        differed += positions[0] != positions[1]
    assert bool(differed) == (game != "FreeCell-v0")


@EACH_CASE
def test_guesses_vary_every_unseen_card_and_nothing_else(game, options):
    env = gym.make(game, **options)
    sim = Simulator(game, **options)
    seen, _ = env.reset(options={"deal": 3})
    guesses = sim.from_observations(np.tile(seen, (600, 1)), seed=0)
    true = env.unwrapped.position
    assert (sim.observe(guesses) == seen).all()
    cards = np.array([position.cards for position in guesses.positions])
    unseen = set(sim.view(seen).unseen)
    assert [set(column) for column in cards.T] == [unseen if card in unseen else {card} for card in true.cards]


@EACH_CASE
def test_an_afterstate_is_the_next_observation_less_what_it_turns_up(game, options):
    env, sim = (make(game, observation="compact", **options) for make in (gym.make, Simulator))
    for seen in random_moments(env, 3):
        after = sim.afterstates(seen)
        before = sim.view(seen)
        states, rewards, _ = sim.step(env.unwrapped.states[np.zeros(len(after.rows), int)], after.actions)
        assert after.rewards.tolist() == rewards.tolist()
        for view, draws, real in zip(
            sim.views(after.observations), after.draws, sim.views(sim.observe(states)), strict=True
        ):
            drawn = set(before.unseen) - set(real.unseen)
            assert (view.unseen, draws) == (before.unseen, len(drawn))
            assert view.piles == tuple(tuple(card for card in pile if card not in drawn) for pile in real.piles)
            assert drawn or view == real


@EACH_CASE
def test_an_open_observation_gives_back_the_position(game, options):
    env, sim = (make(game, observation="open", **options) for make in (gym.make, Simulator))
    for seen in random_moments(env, 3):
        assert sim.from_observations(seen).positions == (env.unwrapped.position,)


@pytest.mark.parametrize("game", IDS)
def test_a_relabelled_position_has_the_same_moves(game):
    env, sim = (make(game, observation="compact") for make in (gym.make, Simulator))
    seen = np.array(list(random_moments(env, 10)))
    standard, actions = sim.relabel(seen)
    masks = [sim.legal(sim.from_observations(rows, 0)) for rows in (seen, standard)]
    assert np.array_equal(masks[0], np.take_along_axis(masks[1], actions, axis=1))
    assert not np.array_equal(seen, standard)


@pytest.mark.parametrize(("game", "options"), CASES, ids=str)
def test_hardly_a_game_is_cut_off(game, options):
    class First:
        def predict(self, observations, action_masks):
            return action_masks.argmax(axis=1), None

    assert evaluate(First(), game, 500, options).truncated == 0
    assert evaluate("greedy", game, 200, options).truncated == 0


def test_a_card_can_enter_a_cell_and_leave_it_but_not_go_round_again():
    env = gym.make("FreeCell-v0")
    env.reset(options={"deck": pysol_deck(1)})
    for move in ("9C>cell", "8S>cell", "9C>TD", "9C>cell"):
        assert move in legal(env)
        play(env, move)
    assert "9C>TD" not in legal(env)
    assert env.unwrapped.engine.masks[0, env.unwrapped.action_names.index("9C>TD")]


def test_a_view_names_the_places():
    seen, _ = gym.make("Klondike-v0", **BY_HAND).reset(options={"deck": pysol_deck(1)})
    view = Simulator("Klondike-v0", **BY_HAND).view(seen)
    assert isinstance(view, View)
    assert (view.piles[:2], view.down[:7], view.waste) == ((("QH",), ("TS",)), tuple(range(7)), ("4H", "AC", "4D"))
    assert (view.stock, len(view.unseen), view.foundations) == ((None,) * 21, 42, ())


def klondike(**changes):
    env = gym.make("Klondike-v0", **BY_HAND)
    env.reset(options={"deck": pysol_deck(1)})
    return replace(env.unwrapped.position, **changes)


def test_a_position_is_written_with_brackets_and_may_leave_out_empty_places():
    position = klondike()
    env = gym.make("Klondike-v0")
    piles = [f"<{' '.join(pile[:-1])}> {pile[-1]}" for pile in position.piles[:7]]
    env.reset(options={"position": Position(piles, position.piles[7] + position.stock)})
    assert env.unwrapped.position == replace(
        position, piles=(*position.piles[:7], *[()] * 5), stock=position.piles[7] + position.stock, seen=24
    )
    start = gym.make("Klondike-v0", starts=[position], **BY_HAND)
    again = gym.make(gym.envs.registration.EnvSpec.from_json(start.spec.to_json()))
    again.reset()
    assert again.unwrapped.position == position


@pytest.mark.parametrize(
    ("game", "options", "position", "cause"),
    [
        ("Klondike-v0", {}, lambda: klondike(passes=1), "does not count them"),
        ("Klondike-v0", {}, lambda: klondike(stock=()), "All 52 cards are in play"),
        ("Klondike-v0", {}, lambda: klondike(down=[0] * 7 + [1]), "only the piles"),
        (
            "Klondike-v0",
            {},
            lambda: Position(["AS"] + [""] * 8),
            "12 places, counting the waste and 4 foundations, not 9",
        ),
        ("Klondike-v0", {}, lambda: Position([PACK[2:], *[""] * 10, PACK[:2]]), "goes up in suit"),
        ("Klondike-v0", {}, lambda: Position(["AS <2S>"]), "come first"),
        ("Spider2Suits-v0", {}, lambda: Position(["3C <3C> KH"]), "come first"),
        (
            "FreeCell-v0",
            {},
            lambda: Position([PACK[2:], *[""] * 7, PACK[:2], *[""] * 7]),
            "a cell holds one card, not 2",
        ),
        ("FreeCell-v0", {"cells": 1}, lambda: Position([PACK[1:], *[""] * 8, "AC", *[""] * 6]), "with cells=1"),
        ("Pyramid-v0", {}, lambda: Position(["AS"] + [""] * 27, passes=3), "has 3 at most"),
        ("Golf-v0", {}, lambda: Position(["AS"] + [""] * 6), "the foundation has its top card"),
        ("AcesUp-v0", {}, lambda: Position(["<2C> AC", "AD", "AH", "AS"]), "cannot set down"),
    ],
)
def test_an_impossible_position_is_refused_with_its_cause(game, options, position, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        gym.make(game, **options).reset(options={"position": position()})


@pytest.mark.parametrize("game", ["Klondike-v0", "Pyramid-v0"])
def test_a_damaged_observation_is_refused_or_is_a_real_game(game):
    env, sim = (make(game, observation="compact") for make in (gym.make, Simulator))
    rng = np.random.default_rng(0)
    refusals = 0
    for seen in list(random_moments(env, 10))[:150]:
        seen[rng.integers(len(seen))] = rng.integers(60)
        try:
            states = sim.from_observations(seen, 0)
        except ValueError:
            refusals += 1
        else:
            assert np.array_equal(sim.observe(states)[0], seen)
            sim.play_out(states, 0)
    assert refusals > 50
