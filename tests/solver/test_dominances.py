"""The general solver with its dominances, against outside answers and the search that prunes nothing."""

import pytest

from helpers import check_replay, rows
from patience_agents import Budget, RecordedGame, pysol_deck, solve, solve_many
from patience_agents.solving.dominance_check import check_dominances
from patience_gym import Position, register
from patience_gym.game import find_game
from patience_gym.games import FreeCell, Golf, Klondike
from patience_gym.rules import RulesError, hopeless, rank, safe
from patience_gym.testing import check_game


@pytest.mark.parametrize(
    ("name", "game", "options"),
    [("klondike", "Klondike-v0", {}), ("freecell-1-cell", "FreeCell-v0", {"cells": 1})],
)
def test_no_verdict_disagrees_with_solvitaire(reference, name, game, options):
    known = [row for row in rows(reference, f"{name}-winnable.csv") if row["status"] != "unknown"][:120]
    found = solve_many(
        game,
        decks=[row["deck"] for row in known],
        env_options=options,
        budget=Budget(300_000),
        wins_only=True,
        workers=1,
    )
    pairs = [(row["status"], solution) for row, solution in zip(known, found, strict=True)]
    assert [solution.deck for status, solution in pairs if solution.status not in (status, "unknown")] == []
    assert sum(solution.status == "unknown" for _, solution in pairs) < 0.08 * len(pairs)
    for _, solution in pairs[:20]:
        check_replay(game, {"deck": solution.deck}, solution, **options)


def test_microsofts_deal_11982_is_lost_and_its_neighbours_won():
    found = solve_many("FreeCell-v0", decks=map(pysol_deck, range(11981, 11984)), wins_only=True, workers=1)
    assert [solution.status for solution in found] == ["won", "lost", "won"]


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *((f"{name}-v0", {}) for name in ("Klondike", "KlondikeDraw1", "Yukon", "Golf", "TriPeaks", "Pyramid")),
        *((f"{name}-v0", {}) for name in ("Fortunes", "RussianAces", "black_hole:BlackHole")),
        ("Klondike-v0", {"shortcuts": False}),
        ("FreeCell-v0", {"cells": 1}),
        pytest.param("trigon:Trigon-v0", {}, marks=pytest.mark.slow),
        pytest.param("bakers_game:BakersGame-v0", {"cells": 2}, marks=pytest.mark.slow),
    ],
)
def test_our_dominances_lose_no_win(game, options):
    game = find_game(game)
    assert game.rules.DOMINANCES
    assert all(one.__doc__ for one in game.rules.DOMINANCES)
    check_dominances(game, game.rule_options(options), 6)


@safe
def always_up(rules, table, card, source, target):
    return target >= rules.the_foundation


def claiming(base, *dominances):
    return register(type("Claiming", (base,), {"id": f"Claiming{base.id}", "dominances": dominances}))


def test_a_false_dominance_is_named_with_a_win_that_it_loses():
    game = claiming(Klondike, *Klondike.dominances[1:], always_up)
    with pytest.raises(
        RulesError, match=r"with the dominance always_up, the solver finds no win at Position"
    ) as raised:
        check_dominances(find_game(game.id), {"shortcuts": True}, 20)
    position, moves = str(raised.value).partition(" at ")[2].split(", but this wins: ")
    assert RecordedGame("Klondike-v0", {"position": eval(position)}, moves.split()).moments[-1].won


@pytest.mark.slow
def test_check_game_tests_the_dominances_and_a_full_solve_notices_too():
    @hopeless
    def high_card_comes_last(rules, table, unseen):
        return len(unseen.stock) > 0 and rank(unseen.stock[-1]) > 6

    game = claiming(Golf, high_card_comes_last)
    with pytest.raises(RulesError, match="the dominance high_card_comes_last"):
        check_game(game.id, deals=10)
    with pytest.raises(RulesError, match="`dominances` rule out every win"):
        solve(game.id, position=Position(["2C", *[""] * 6, "3C"], "KH"))


def test_a_subclass_that_changes_a_rule_loses_the_dominances():
    renamed = register(type("Renamed", (FreeCell,), {"id": "RenamedFreeCell-v0"}))
    changed = register(type("Changed", (FreeCell,), {"id": "ChangedFreeCell-v0", "piles": 7}))
    assert [find_game(game.id).rules.DOMINANCES for game in (renamed, changed)] == [FreeCell.dominances, ()]


@pytest.mark.parametrize(
    ("dominances", "fault"),
    [
        (always_up, "is a tuple"),
        ((rank,), "the dominance rank must be a function under @safe"),
        ((safe(lambda rules, table: True),), r"must take \(rules, table, card, source, target\)"),
    ],
)
def test_a_malformed_dominance_is_refused(dominances, fault):
    with pytest.raises(RulesError, match=fault):
        register(type("Malformed", (Golf,), {"id": "Malformed-v0", "dominances": dominances}))


def test_a_pyramid_with_cards_left_out_is_not_given_up():
    """The eight could go with the waste's five, but the pyramid's five needs it."""
    position = Position([*[""] * 26, "5C", "8C", "5D"])
    assert solve("Pyramid-v0", position=position, wins_only=True).moves == ("5C+8C",)


def test_a_lost_game_still_gets_its_best_score():
    """The dominances give this up at once, as no card is left for the king to go on."""
    position = Position(["KC 3C 2C", *[""] * 6, "AC"])
    quick, full = (solve("Golf-v0", position=position, wins_only=only) for only in (True, False))
    assert (quick.status, full.status, full.best_score, full.proven) == ("lost", "lost", 34, True)


@pytest.mark.parametrize("game", ["Klondike-v0", "FreeCell-v0", "Fortunes-v0"])
def test_no_move_of_a_winning_line_can_be_left_out(game):
    found = next(
        one
        for one in solve_many(game, deals=range(9), budget=Budget(10**5), wins_only=True, workers=1)
        if one.status == "won"
    )
    for step in range(len(found.moves)):
        shorter = RecordedGame(game, {"deal": found.deal}, found.moves[:step] + found.moves[step + 1 :])
        assert not shorter.moments[-1].won or any(moment.illegal for moment in shorter.moments)


def test_a_table_that_fills_up_is_cleared_and_the_verdict_stands():
    deals = range(20)
    roomy, tight = (
        [
            one.status
            for one in solve_many("Golf-v0", deals=deals, budget=Budget(10**6, size), wins_only=True, workers=1)
        ]
        for size in (256, 1)
    )
    assert all(theirs in (ours, "unknown") for ours, theirs in zip(roomy, tight, strict=True))
    assert tight.count("lost") > 3
