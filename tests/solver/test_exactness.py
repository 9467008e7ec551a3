"""The solver against a search that prunes nothing, and against outside answers."""

import random

import numpy as np
import pytest
from scipy import stats

from command_line import run_command
from helpers import NARROW, check_replay, rows
from model import PACK, RANKS, best_score, model_of
from patience_agents import Budget, RecordedGame, find_losing_move, solve, solve_many
from patience_agents.search import solver as general_solver
from patience_agents.solving.bound import solve_deals
from patience_agents.solving.solutions import find_win
from patience_gym import Position
from patience_gym.config import GameConfig


def check_against_brute_force(env_id, position, **options):
    solution = solve(env_id, position=position, env_options=options)
    assert solution.best_score == best_score(model_of(env_id, position, **options)), position
    assert solution.proven, position
    check_replay(env_id, {"position": position}, solution, **options)
    verdict = solve(env_id, position=position, env_options=options, wins_only=True)
    assert verdict.status == solution.status, position
    assert verdict.ceiling >= solution.best_score, position
    check_replay(env_id, {"position": position}, verdict, **options)
    win = find_win(GameConfig.of(env_id, options), position, Budget())
    assert win.status == verdict.status, position
    assert win.status != "won" or win.moves == verdict.moves, position
    return solution


def scatter(rng, cards, piles):
    places = [rng.randrange(piles) for _ in cards]
    return [[card for card, place in zip(cards, places, strict=True) if place == pile] for pile in range(piles)]


@pytest.mark.parametrize("lone_moves", [True, False])
@pytest.mark.parametrize("forced_discards", [True, False])
def test_aces_up_pruning_loses_nothing(lone_moves, forced_discards):
    rng = random.Random(0)
    statuses = set()
    for _ in range(150):
        deals = rng.choice([0, 1, 2, 2, 3])
        position = small_position(rng, 4 + 4 * deals + rng.randint(0, 8 - 2 * deals), deals)
        found = check_against_brute_force("AcesUp-v0", position, lone_moves=lone_moves, forced_discards=forced_discards)
        statuses.add(found.status)
    assert statuses == {"won", "lost"}


def small_position(rng, cards, deals):
    chosen = PACK[:4] + rng.sample(PACK[4:], cards - 4)
    rng.shuffle(chosen)
    return Position(scatter(rng, chosen[4 * deals :], 4), chosen[: 4 * deals])


def test_held_discards_are_found_wherever_they_pay():
    """Holding rarely matters, so these positions are picked from many, by a search that compares none."""
    rng = random.Random(1)
    checked = 0
    for _ in range(100_000):
        position = small_position(rng, 16, 3)
        eager, holding = (
            solve("AcesUp-v0", position=position, env_options=options).best_score
            for options in ({"forced_discards": True}, {"lone_moves": False})
        )
        if holding > eager:
            assert check_against_brute_force("AcesUp-v0", position).best_score > eager
            checked += 1
            if checked == 12:
                break
    assert checked == 12


@pytest.mark.parametrize("game", ["UpAndUp-v0", "UpAndUpStock-v0"])
def test_up_and_up_pruning_loses_nothing(game):
    """Few ranks, laid partly in runs, give many hops and many ways to break a block."""
    rng = random.Random(0)
    scores = set()
    for _ in range(60):
        first = rng.randrange(13 if "Stock" in game else 8)
        cards = [RANKS[(first + step) % 13] + suit for step in range(6) for suit in "CDHS"]
        cards = rng.sample(cards, 13)
        stock = cards[:4] if "Stock" in game else []
        cards = cards[len(stock) :]
        cards.sort(key=lambda card: (RANKS.index(card[0]) - first) % 13 + rng.uniform(0, 3))
        piles = [[card] for card in cards[:5]]
        for card in cards[5:]:
            rng.choice(piles).append(card)
        dead = [RANKS[(first + step) % 13] + suit for step in (8, 10) for suit in "CDHS"][:5]
        solution = check_against_brute_force(
            game, Position(piles + ([[card] for card in dead] if stock else [[]] * 5), stock)
        )
        scores.add((solution.status, solution.best_score))
    assert len(scores) > 3


def test_best_scores_under_the_narrow_rules(reference):
    expected = rows(reference, "aces-up-best-scores.csv")
    solutions = solve_many("AcesUp-v0", decks=[row["deck"] for row in expected], env_options=NARROW, workers=1)
    assert [(found.best_score, found.proven) for found in solutions] == [
        (int(row["best_score"]), True) for row in expected
    ]


def test_the_published_distribution_under_the_narrow_rules(reference):
    published = np.array([int(row["count"]) for row in rows(reference, "aces-up-score-counts.csv")])
    left = 48 - solve_deals(GameConfig.of("AcesUp-v0", NARROW), np.arange(30_000, dtype=np.uint64), Budget())["score"]
    shares = np.append(published[:28], published[28:].sum()) / published.sum()
    assert stats.chisquare(np.bincount(np.minimum(left, 28)), shares * len(left)).pvalue > 1e-3


def test_subtle_wins_need_their_freedom(reference):
    for row in rows(reference, "aces-up-subtle-wins.csv"):
        solution = solve("AcesUp-v0", deck=row["deck"])
        assert solution.status == "won"
        check_replay("AcesUp-v0", {"deck": row["deck"]}, solution)
        narrower = NARROW if row["needs"] == "lone_move" else {"forced_discards": True}
        assert solve("AcesUp-v0", deck=row["deck"], env_options=narrower).status == "lost"


def test_up_and_up_winnability(reference):
    for row in rows(reference, "up-and-up-winnable.csv"):
        solution = solve("UpAndUp-v0", deck=row["deck"], env_options={"cards": int(row["cards"])})
        assert solution.status == ("won" if row["winnable"] == "1" else "lost")


@pytest.mark.parametrize("cards", [10, 11, 19, 33, 52])
def test_winnable_deals_are_won(cards):
    config = GameConfig.of("UpAndUpWinnable-v0", {"cards": cards})
    assert solve_deals(config, np.arange(200, dtype=np.uint64), Budget())["won"].all()


def test_wins_only_gives_the_same_verdicts_on_whole_deals(main_id):
    full, quick = (solve_many(main_id, deals=range(30), wins_only=only, workers=1) for only in (False, True))
    assert [found.status for found in quick] == [found.status for found in full]


def test_wins_only_claims_no_best_score_and_is_not_mixed_with_a_full_run(tmp_path):
    command = "solve", "UpAndUp-v0", "--deals", "0:3", "--workers", 1, "--out", tmp_path
    status, output, _ = run_command(*command, "--wins-only")
    assert (status, "deal 2: lost" in output, "score" in output) == (0, True, False)
    status, _, errors = run_command(*command, "--resume")
    assert (status, "wins_only" in errors) == (2, True)


def test_whole_deals_replay_from_their_decks(main_id):
    for solution in solve_many(main_id, deals=range(15), workers=1):
        check_replay(main_id, {"deck": solution.deck}, solution)


@pytest.mark.parametrize("budget", [Budget(nodes=1), Budget(nodes=300), Budget(megabytes=1)])
def test_a_small_budget_gives_unknown_and_never_a_wrong_answer(main_id, budget):
    deals = np.arange(40, dtype=np.uint64)
    full = solve_deals(GameConfig.of(main_id), deals, Budget())
    capped = solve_deals(GameConfig.of(main_id), deals, budget)
    assert ((capped["score"] <= full["ceiling"]) & (full["score"] <= capped["ceiling"])).all()
    assert (capped["won"] | capped["unknown"])[full["won"]].all()
    assert budget.nodes > 1 or (capped["score"] < capped["ceiling"]).any()


def test_the_losing_move_is_found():
    start = {"position": Position(["AC 2D", "AD KH", "AH AS 3S", ""])}
    winning = solve("AcesUp-v0", **start).moves
    assert find_losing_move(RecordedGame("AcesUp-v0", start, winning)).verdict == "never lost"
    found = find_losing_move(RecordedGame("AcesUp-v0", start, ["3>4", "4>x", "1>4"]))
    assert (found.verdict, found.index, found.move) == ("thrown away", 2, "1>4")
    assert RecordedGame("AcesUp-v0", {"position": found.position}, found.winning_moves).moments[-1].won
    hopeless = {"position": Position(["AC 2D", "AD 2H", "AH 2S", "AS 2C"])}
    assert find_losing_move(RecordedGame("AcesUp-v0", hopeless, ["end"])).verdict == "never winnable"


@pytest.mark.parametrize("game", ["AcesUp-v0", "UpAndUp-v0", "UpAndUpStock-v0"])
def test_the_specialists_agree_with_the_general_solver(game, monkeypatch):
    rng = random.Random(2)
    if game == "AcesUp-v0":
        rules = [{"lone_moves": lone, "forced_discards": forced} for lone in (True, False) for forced in (True, False)]
        cases = [{"position": small_position(rng, 22, 4), "env_options": rng.choice(rules)} for _ in range(300)]
    else:
        options = {"cards": 26} if game == "UpAndUp-v0" else {}
        cases = [{"deal": deal, "env_options": options} for deal in range(40)]
    by_specialist = [solve(game, **case) for case in cases]

    monkeypatch.setattr("patience_agents.solving.search.tactics_for", lambda game, protocol: general_solver)
    by_general = [solve(game, **case, budget=Budget(nodes=500_000)) for case in cases]
    assert by_general != by_specialist
    for case, special, general in zip(cases, by_specialist, by_general, strict=True):
        assert general.best_score <= special.best_score == special.ceiling <= general.ceiling, case
    assert sum(general.proven for general in by_general) > 0.7 * len(cases)


@pytest.mark.parametrize("game", ["Fortunes-v0", "RussianAces-v0", "FiringSquad-v0"])
def test_the_general_solver_loses_nothing_in_the_relatives_of_aces_up(game):
    rng = random.Random(0)
    scores = set()
    for _ in range(25):
        position = small_position(rng, *rng.choice([(11, 1), (18, 0)]))
        if game == "FiringSquad-v0":
            position = Position([*position.piles, ""], position.stock)
        scores.add(check_against_brute_force(game, position).best_score)
    assert len(scores) > 1


@pytest.mark.parametrize(("game", "piles"), [("KnottyNines-v0", 9), ("SweetSixteen-v0", 16)])
def test_the_general_solver_loses_nothing_by_its_symmetries(game, piles):
    rng = random.Random(0)
    statuses = set()
    for _ in range(25):
        live = rng.sample(PACK[:20], 9)
        dead = [rank + suit for rank in "79JK" for suit in "CDHS"][: piles - 5]
        statuses.add(check_against_brute_force(game, Position(live[:5] + dead, live[5:])).status)
    assert statuses == {"won", "lost"}


@pytest.mark.parametrize("budget", [Budget(nodes=300), Budget(nodes=500_000, megabytes=1)])
def test_the_general_solver_is_honest_about_its_budget(budget):
    deals = np.arange(60, dtype=np.uint64)
    full, capped = (solve_deals(GameConfig.of("TrustyTwelve-v0"), deals, limit) for limit in (Budget(), budget))
    assert not full["unknown"].any()
    assert capped["unknown"].any()
    assert ((capped["score"] <= full["score"]) & (full["score"] <= capped["ceiling"])).all()
    for solution in solve_many("TrustyTwelve-v0", deals=range(20), budget=budget, workers=1):
        check_replay("TrustyTwelve-v0", {"deck": solution.deck}, solution)
