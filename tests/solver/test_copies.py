"""Solving games whose pack has copies of a card: their decks, boards, proofs and stored solutions."""

import gzip
import json
import re
from dataclasses import replace

import pytest

from command_line import run_command
from helpers import check_replay
from patience_agents import Budget, RecordedGame, find_losing_move, pysol_deck, read_board, read_decks, solve
from patience_agents.search import solver
from patience_agents.search.solver.strategies import GAPS_TO_FILL
from patience_agents.solving.boards import dealt_position, format_board
from patience_agents.solving.kernel import run_solver, workspace_for
from patience_agents.solving.search import engine_at
from patience_gym import Position
from patience_gym.cards import RANKS
from patience_gym.config import GameConfig

SPIDER = "Spider2Suits-v0"
THIEVES = "forty_thieves:FortyThieves-v0"
RECORDS = {"Spider1Suit-v0": "spider-1-suit", SPIDER: "spider-2-suits", "Spider-v0": "spider", THIEVES: "forty-thieves"}
DECK = pysol_deck(1, SPIDER)
KINGS_TO_THREES = [[rank + suit for rank in RANKS[:1:-1]] for suit in "CHCHC"]
FIVE_GAPS = Position(KINGS_TO_THREES + [[]] * 5, "AC 2H AH 2C 2C AC 2H AC AH 2C")


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "file.txt").write_text(text)
        return tmp_path / "file.txt"

    return write


@pytest.fixture
def dealt():
    return dealt_position(GameConfig.of(SPIDER), DECK)


def in_rows(piles):
    return "\n".join(" ".join(pile[row] if row < len(pile) else "--" for pile in piles) for row in range(6))


@pytest.mark.parametrize("game", RECORDS)
def test_pysol_numbers_give_the_recorded_decks(reference, game):
    lines = gzip.decompress((reference / f"{RECORDS[game]}-games.jsonl.gz").read_bytes()).splitlines()
    records = list(map(json.loads, lines))
    assert [" ".join(pysol_deck(record["deal"], game)) for record in records] == [record["deck"] for record in records]


def test_a_file_holds_decks_of_the_game_that_is_named(file):
    text = " ".join(DECK)
    for form in (f"{text}\n{text}", f"id,deck\n1,{text}\n2,{text}", json.dumps([DECK, DECK])):
        assert list(read_decks(file(form), SPIDER)) == [DECK, DECK]
    with pytest.raises(ValueError, match=r"line 1: this is 104 cards, not 52\. For a game of two packs, name the game"):
        list(read_decks(file(text)))
    with pytest.raises(ValueError, match="line 1: this is only 60 of a deck's 104 cards"):
        list(read_decks(file(f"{text[:179]}\n{text[180:]}"), SPIDER))
    with pytest.raises(ValueError, match="this JSON holds piles"):
        list(read_decks(file(json.dumps([DECK[:54], DECK[54:]])), SPIDER))


def test_a_board_of_spider_is_read_in_each_form(file, dealt):
    written = format_board(dealt, GameConfig.of(SPIDER))
    lower_case = [[*map(str.lower, pile[:-1]), pile[-1]] for pile in dealt.piles]
    forms = [
        written,
        written.replace("C", "S"),  # as Microsoft's suits are
        re.sub("[<>]", "", written),
        json.dumps({"tableau piles": lower_case, "stock": dealt.stock[::-1], "foundations": []}),
        f"{in_rows(dealt.piles)}\nStock: {' '.join(dealt.stock)}",
    ]
    for form in forms:
        assert read_board(file(form), SPIDER) == dealt


def test_a_new_deal_may_have_its_extra_cards_on_other_piles(file, dealt):
    piles = sorted(dealt.piles, key=len, reverse=True)
    rows = f"{in_rows(piles)}\nStock: {' '.join(dealt.stock)}"
    assert read_board(file(rows), SPIDER) == replace(dealt, piles=piles, down=[5] * 4 + [4] * 6)
    with pytest.raises(ValueError, match="line 6: programs deal this row to different piles"):
        read_board(file(rows.replace(" --", "")), SPIDER)


def test_a_board_may_list_finished_suits_and_with_one_suit_just_ranks(file):
    text = f"Foundations: {'S-K ' * 7}\nK Q J 10 9 8\n<2> 7 6 5 4 3\nA\n" + ":\n" * 7
    expected = Position(["KC QC JC TC 9C 8C", "<2C> 7C 6C 5C 4C 3C", "AC", *[""] * 7])
    assert read_board(file(text), "Spider1Suit-v0") == expected
    with pytest.raises(ValueError, match="line 4: AC is already on line 1 and line 4, and a deck has 8"):
        read_board(file(text.replace("S-K", "C-K").replace("\nA\n", "\nA A\n")), "Spider1Suit-v0")


def test_a_suit_may_be_on_two_foundations(file):
    hearts = [[rank + "H" for rank in RANKS[:count]] for count in (13, 11)]
    others = [[rank + suit for rank in RANKS] for suit in "CCDDSS"]
    text = "Foundations: H-K JH KC KC KD KD KS KS\nWaste: QH\nKH\n" + ":\n" * 9
    content = {"tableau piles": [["KH"], *[[]] * 9], "waste": ["QH"], "foundations": hearts + others}
    for form in (text, json.dumps(content)):
        assert sorted(read_board(file(form), THIEVES).piles[11:]) == sorted(map(tuple, hearts + others))


def test_small_positions_are_won_or_proved_lost():
    piles = ["<QC JC TC 9C 8C 7C 6C 5C 3C 2C AC> 4H", "<QH JH TH 9H 8H 7H 6H 3H 2H AH> 5H", "KC 4C", "KH"]
    start = {"position": Position([*piles, *[""] * 6])}
    found = solve(SPIDER, **start)
    assert found.status == "won"
    check_replay(SPIDER, start, found, avoid_loops=False)
    assert find_losing_move(RecordedGame(SPIDER, start, found.moves)).verdict == "never lost"

    suits = " ".join(rank + suit for rank in RANKS[1:-1] for suit in "CCCHH")
    stuck = Position([f"<{suits}> KC", "KC", "KC", "KH", "KH", "AC", "AC", "AC", "AH", "AH"])
    assert solve(SPIDER, position=stuck).status == "lost"
    assert solve(SPIDER, deal=0, budget=Budget(nodes=3000, megabytes=1)).status == "unknown"


def test_a_whole_deal_is_won_by_a_line_that_replays():
    found = solve(SPIDER, deck=DECK, budget=Budget(nodes=2_000_000))
    assert found.status == "won"
    check_replay(SPIDER, {"deck": DECK}, found, avoid_loops=False)


def test_runs_are_broken_up_to_fill_the_gaps_for_a_deal():
    assert solve(SPIDER, position=FIVE_GAPS, budget=Budget(nodes=300_000)).status == "won"


def test_a_beam_that_runs_dry_proves_nothing():
    config = GameConfig.of(SPIDER)
    space = workspace_for(config.game, solver, Budget().megabytes)
    never_filling = space.strategies.copy()
    never_filling["weights"][:, GAPS_TO_FILL] = 0  # so that every move is left out
    engine = engine_at(config, {"position": FIVE_GAPS})
    verdicts, _ = run_solver(engine, solver, space._replace(strategies=never_filling), 10_000, True)
    assert not verdicts["lost"][0]


@pytest.mark.slow
def test_three_in_four_deals_of_four_suits_are_won():
    solutions = [solve("Spider-v0", deal=2**32 + deal, budget=Budget(nodes=4_000_000)) for deal in range(12)]
    assert sum(found.status == "won" for found in solutions) >= 9


def test_solutions_of_spider_are_kept_and_resumed(tmp_path):
    command = "solve", SPIDER, "--pysol", 1, "--nodes", 3000, "--json", "--out", tmp_path
    status, output, _ = run_command(*command)
    solution = json.loads(output)
    assert (status, solution["deck"]) == (0, " ".join(DECK))
    assert RecordedGame(SPIDER, {"deck": DECK}, solution["moves"]).moments[-1].score == solution["best_score"]
    assert run_command(*command, "--resume")[:2] == (0, output)
