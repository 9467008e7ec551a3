"""The general solver with its dominances, against outside answers and the search that prunes nothing."""

import json

import pytest

from command_line import run_command
from helpers import check_replay, rows
from patience_agents import Budget, RecordedGame, pysol_deck, solve, solve_many
from patience_agents.solving.claims import claims_digest, proofs_stand
from patience_agents.solving.dominance_check import check_dominances
from patience_gym import Position, register
from patience_gym.game import find_game
from patience_gym.games import (
    SHIPPED,
    AcesUp,
    Fortunes,
    FreeCell,
    Golf,
    Klondike,
    Pyramid,
    RussianAces,
    TriPeaks,
    Yukon,
)
from patience_gym.games.dominances import too_few_neighbours
from patience_gym.rules import ACE, KING, QUEEN, RulesError, Unseen, card_named, hopeless, hopeless_start, rank, safe
from patience_gym.rules.inheritance import claimed
from patience_gym.rules.objections import at_position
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
        ("Klondike-v0", {}),
        ("KlondikeDraw1-v0", {}),
        ("Yukon-v0", {}),
        ("Golf-v0", {}),
        ("TriPeaks-v0", {}),
        ("Pyramid-v0", {}),
        ("Fortunes-v0", {}),
        ("RussianAces-v0", {}),
        ("black_hole:BlackHole-v0", {}),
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
    return register(type(f"Claiming{base.__name__}", (base,), {"id": f"Claiming{base.id}", "dominances": dominances}))


def test_a_false_dominance_is_named_with_a_win_that_it_loses():
    game = claiming(Klondike, *Klondike.dominances[1:], always_up)
    with pytest.raises(
        RulesError, match=r"with the dominance always_up, the solver finds no win at Position"
    ) as raised:
        check_dominances(find_game(game.id), {"shortcuts": True}, 20)
    position, moves = str(raised.value).partition(" at ")[2].split(", but this wins: ")
    assert RecordedGame("Klondike-v0", {"position": eval(position)}, moves.split()).moments[-1].won


def false_dominance():
    """It is local, so that it is pickled whole for a process that cannot import this file."""

    @hopeless
    def king_with_no_queen(rules, table, unseen):
        """It is true of Golf, but not where a king can go on an ace."""
        has_king = any(table.has_cards(pile) and rank(table.top(pile)) == KING for pile in range(rules.piles))
        return has_king and not any(table.is_in_play(card) for card in range(4 * QUEEN, 4 * KING))

    return king_with_no_queen


def wrapping_golf(name, *dominances):
    members = {"id": f"{name}-v0", "can_follow": TriPeaks.can_follow, "piles_alike": True, "suits": "ignored"}
    return register(type(name, (Golf,), members | {"dominances": dominances}))


def test_the_solver_tests_a_users_dominance_before_it_trusts_it():
    game = wrapping_golf("MistakenGolf", false_dominance())
    with pytest.raises(RulesError, match="with the dominance king_with_no_queen, the solver finds no win"):
        solve(game.id, deal=0, wins_only=True)


@pytest.mark.slow
def test_check_game_tests_the_dominances():
    with pytest.raises(RulesError, match="the dominance king_with_no_queen"):
        check_game(wrapping_golf("MistakenGolf", false_dominance()).id, deals=10)


def test_golfs_dominance_is_not_used_where_ranks_wrap_round():
    with pytest.warns(UserWarning, match="without the dominance too_few_neighbours_in_line, which assumes"):
        game = wrapping_golf("WrappingGolf", *Golf.dominances)
    found = solve(game.id, position=Position(["KC", *[""] * 6, "AC"]), wins_only=True)
    assert (found.status, found.moves) == ("won", ("KC>f",))


@pytest.mark.parametrize(
    ("base", "changes", "dropped"),
    [
        (Klondike, {"can_stack": lambda self, card, onto: abs(rank(card) - rank(onto)) == 1}, "card_that_none_needs"),
        (Klondike, {"can_start_foundation": lambda self, card: rank(card) == KING}, "card_that_can_never_leave"),
        (Klondike, {"longest_run": lambda self, table, to_gap: 1}, "splitting_a_run"),
        (Klondike, {"can_fill_gap": lambda self, card: True}, "any_parent"),
        (FreeCell, {"dominances": Klondike.dominances}, "card_that_can_never_leave"),
        (Yukon, {"dominances": FreeCell.dominances}, "card_that_none_needs"),
        (Yukon, {"can_take_back": lambda self, card: True}, "card_that_nothing_fits"),
        (TriPeaks, {"foundations": 2}, "too_few_neighbours"),
        (Pyramid, {"cards_drawn": 3}, "card_with_no_choice"),
        (Pyramid, {"layout": TriPeaks.layout}, "pyramid_that_blocks_itself"),
        (Pyramid, {"can_go_alone": lambda self, card: rank(card) == ACE}, "pyramid_that_blocks_itself"),
        (RussianAces, {"dominances": Fortunes.dominances}, "discard_of_the_lowest"),
        (Fortunes, {"beats": lambda self, card, other: card > other}, "discard_after_the_last_deal"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_shipped_dominance_is_left_out_where_its_preconditions_fail(base, changes, dropped):
    variant = type("Variant", (base,), {"id": "Variant-v0", "dominances": base.dominances, **changes})
    with pytest.warns(UserWarning, match="without the dominance") as caught:
        register(variant)
    assert any(f"dominance {dropped}," in str(warning.message) for warning in caught)
    assert dropped not in [one.__name__ for one in find_game(variant.id).rules.DOMINANCES]


@pytest.mark.parametrize("game", [*(cls.id for cls in SHIPPED), "trigon:Trigon-v0", "bakers_game:BakersGame-v0"])
def test_our_games_meet_the_preconditions_of_all_their_dominances(game):
    game = find_game(game)
    assert claimed(game.definition, "dominances") == game.rules.DOMINANCES


@pytest.mark.parametrize(("foundation", "is_hopeless"), [("", False), ("2D 9C", False), ("9C", True)])
def test_counting_neighbours_needs_one_card_on_the_foundation(foundation, is_hopeless):
    position = Position(["5C", *[""] * 6, foundation])
    with at_position(Golf, find_game(Golf.id).rules.RELATIONS, {}, position) as (rules, table):
        assert too_few_neighbours(rules, table, Unseen(None, 0, [])) == is_hopeless


FIRST_DEAL = 2**31
ITS_STOCK = ()


@hopeless_start
def one_deal_in_particular(rules, table, unseen):
    """Too rarely false for any test to notice."""
    return len(unseen.stock) == len(ITS_STOCK) and all(
        unseen.stock[at] == ITS_STOCK[at] for at in range(len(ITS_STOCK))
    )


def test_proofs_are_not_served_again_once_their_claim_is_withdrawn(tmp_path, monkeypatch):
    def solved(*flags):
        deals = f"{FIRST_DEAL}:{FIRST_DEAL + len(truth)}"
        command = "solve", "ClaimingGolf-v0", "--deals", deals, "--wins-only", "--workers", "1", "--json"
        status, output, notices = run_command(*command, "--out", str(tmp_path), *flags)
        assert status == 0, notices
        return [json.loads(line)["status"] for line in output.splitlines()], "solved again" in notices

    solutions = list(solve_many(Golf.id, deals=range(FIRST_DEAL, FIRST_DEAL + 6), wins_only=True, workers=1))
    truth = [solution.status for solution in solutions]
    wronged = truth.index("won")
    monkeypatch.setitem(globals(), "ITS_STOCK", tuple(map(card_named, solutions[wronged].deck[36:])))

    claiming(Golf, *Golf.dominances, one_deal_in_particular)
    mistaken = [*truth[:wronged], "lost", *truth[wronged + 1 :]]
    assert solved() == (mistaken, False)
    assert solved("--resume") == (mistaken, False)
    with pytest.raises(RulesError, match="`dominances` rule out every win"):  # a search for the best score notices
        solve("ClaimingGolf-v0", deal=FIRST_DEAL + wronged, budget=Budget(10**7))

    claiming(Golf, *Golf.dominances)
    assert solved("--resume") == (truth, True)
    assert solved("--resume") == (truth, False)


def test_which_stored_proofs_stand():
    def digest(**members):
        register(type("ThreePiles", (AcesUp,), {"id": "ThreePiles-v0", "piles": 3, **members}))
        return claims_digest(find_game("ThreePiles-v0"))

    unclaimed = digest()
    alike = digest(piles_alike=True)
    assert digest(piles_alike=True, title="Renamed") == alike != digest(piles_alike=True, suits="alike")
    game = find_game("ThreePiles-v0")
    assert [proofs_stand(stored, game) for stored in (unclaimed, alike, None)] == [True, False, False]
    assert proofs_stand(None, find_game(Golf.id))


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


def test_a_hash_set_that_fills_up_is_cleared_and_the_verdict_stands():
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
