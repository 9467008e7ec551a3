"""The relaxed planning graph, and the general planner that reads it."""

import gymnasium as gym
import numpy as np
import pytest

from patience_agents import as_module, load_agent, train
from patience_agents.features import card_rows
from patience_agents.features.card_locations import LOCATION, locate_piles, locate_stock
from patience_agents.features.card_relations import relations_of
from patience_agents.features.relaxed_plan import DELAY, NEVER, WITH_LUCK, find_delays
from patience_gym import Position
from patience_gym.cards import NAMES
from patience_gym.game import GAMES
from patience_gym.jit.compiler import kernel


@kernel
def write_delays(relations, compact, locations, delays):
    gaps, cells, _ = locate_piles(relations, compact, locations)
    locate_stock(relations, compact, locations)
    find_delays(relations, compact[: len(relations.groups)], locations, gaps > 0, cells > 0, delays)


def delays_of(game, compact):
    """For each card, when it is free and when it moves."""
    delays = np.zeros(52, DELAY)
    relations = relations_of(GAMES[game], GAMES[game].rule_options())
    write_delays(relations, compact, np.zeros(52, LOCATION), delays)
    return dict(zip(NAMES, delays.tolist(), strict=False))


def yukon(*piles):
    """The other cards are face down under the piles that start with `?`."""
    rest = [f"<{card}>" for card in NAMES[:52] if card not in " ".join(piles)]
    shares = iter(np.array_split(rest, sum(pile.startswith("?") for pile in piles)))
    piles = [pile.replace("?", " ".join(next(shares))) if "?" in pile else pile for pile in piles]
    seen, _ = gym.make("Yukon-v0", observation="compact").reset(options={"position": Position([*piles, *[""] * 4], "")})
    return delays_of("Yukon-v0", seen)


def test_each_round_builds_on_those_before():
    delays = yukon("? 7H 2C", "8S 4D", "? 5C", "? KD", "? QD 2H AH", "? TC JH", "? 9S")
    assert delays["4D"] == (0, 1)  # onto 5C
    assert delays["8S"][0] == 1
    assert delays["7H"] == (WITH_LUCK, 2)  # onto 8S, with 2C, which waits for a red three
    assert delays["AH"] == (0, 1)
    assert delays["2H"] == (1, 2)
    assert delays["QD"][0] == 2
    assert delays["TC"][1] >= WITH_LUCK  # the jack that it fits is on it
    assert delays["8S"][1] == WITH_LUCK


def test_a_parent_on_a_card_serves_it_once_lifted_off():
    delays = yukon("? TC JH", "? QS", "? KD KC", "? 4C", "? 4S", "? 7C", "? 7S")
    assert delays["JH"] == (0, 1)
    assert delays["TC"] == (1, 2)


def test_a_king_on_its_queen_waits_for_a_gap():
    piles = "? QD KD", "? 4C", "? 4S", "? 7C", "? 7S", "? 9C"
    assert yukon(*piles, "? 9S")["KD"] == (0, NEVER)
    assert yukon(*piles, "")["KD"] == (0, 1)


@pytest.mark.parametrize("game", ["Yukon-v0", "Klondike-v0", "FreeCell-v0"])
def test_a_card_that_can_leave_the_piles_or_the_stock_moves_in_the_first_round(game):
    env = gym.make(game, observation="compact")
    greedy = load_agent("greedy", game)
    seen, info = env.reset(seed=1)
    checked = 0
    over = False
    while not over:
        delays = delays_of(game, seen)
        on_foundations = sum(env.unwrapped.position.piles[-4:], ())
        for move in (GAMES[game].moves[action] for action in np.flatnonzero(info["action_mask"])):
            if ">" in move and move[:2] not in on_foundations and not move.endswith("gap"):
                assert delays[move[:2]][1] == 1, move
                checked += 1
        seen, _, over, _, info = env.step(greedy.predict(seen)[0])
    assert checked > 10


def test_a_detailed_planner_trains_and_opens_in_torch(tmp_path):
    quick = {"algo": "planner", "steps": 3000, "validation_deals": 0, "progress": False}
    run = train("Yukon-v0", tmp_path / "run", settings={"detailed": True}, **quick)
    agent = load_agent(run, "Yukon-v0", settings={"effort": 1})
    assert agent.value.predictor.cards.embeddings[card_rows.ROWS :].any()
    seen = gym.make_vec("Yukon-v0", 8).reset(seed=0)[0]
    assert as_module(agent)(seen).detach().numpy() == pytest.approx(agent.values(seen), abs=1e-4)

    with pytest.raises(ValueError, match="they were trained with detailed=True"):
        train("Yukon-v0", tmp_path / "refused", start_from=run, settings={"detailed": False}, **quick)
    assert not (tmp_path / "refused").exists()
