"""Positions that other implementations have got wrong."""

import gymnasium as gym
import pytest

from helpers import legal, play, set_up
from patience_agents import evaluate
from patience_gym import Position


def test_an_ace_beats_a_king_and_is_never_discarded():
    assert legal(set_up("AcesUp-v0", ["AC", "AD KC", "AH", "AS"])) == {"2>x"}


def test_the_game_goes_on_while_a_gap_could_uncover_a_card():
    env = set_up("AcesUp-v0", ["AC KD", "AD 9H", "AH AS 3S", "2S"])
    assert not play(env, "4>x")[2]
    assert legal(env) == {"1>4", "2>4", "3>4"}


def test_four_aces_on_buried_cards_lose():
    _, _, terminated, _, info = play(set_up("AcesUp-v0", ["2C AC", "AD", "5S AH", "AS"], reward="win"), "end")
    assert (terminated, info["is_success"]) == (True, False)
    _, reward, terminated, _, info = play(set_up("AcesUp-v0", ["2C AC", "AD", "AH", "AS 5D"], reward="win"), "4>x")
    assert (reward, terminated, info["is_success"], info["score"]) == (0, True, False, 47)


def test_two_aces_beside_a_gap_are_not_yet_a_win():
    env = set_up("AcesUp-v0", ["AC AD", "AH", "AS", "2S"], reward="win")
    assert play(env, "4>x")[1:3] == (0, False)
    assert play(env, "2>4")[1:3] == (0, False)
    _, reward, terminated, _, info = play(env, "1>2")
    assert (reward, terminated, info["is_success"]) == (1, True, True)
    assert play(env, "end")[1:3] == (0, True)


def test_a_dead_deal_is_played_and_not_redealt():
    tops = ["2C", "2D", "4C", "4D", "6C", "6D", "8C", "8D", "TC", "TD"]
    rest = [rank + suit for rank in "QK3579JA2468T" for suit in "CDHS" if rank + suit not in tops]
    env = gym.make("UpAndUpStock-v0")
    env.reset(options={"deck": tops + rest})
    assert env.unwrapped.position.piles == tuple((card,) for card in tops)
    assert legal(env) == {"end"}
    _, reward, terminated, _, info = play(env, "end")
    assert (reward, terminated, info["is_success"], info["score"]) == (0, True, False, 10)


def test_a_position_that_starts_won_is_paid_on_end():
    assert play(set_up("UpAndUp-v0", ["2C 9D", "KH"], reward="win"), "end")[1:3] == (1, True)


def test_only_hops_left_is_over():
    assert legal(set_up("UpAndUp-v0", ["KC 6C 7C", "QC 6D"])) == {"end"}


def test_hops_that_lead_to_progress_keep_the_game_going():
    env = set_up("UpAndUp-v0", ["KC 6C 7C 8C", "7D", "TC 5D 6D", "QC 5H"])
    assert "1>2" in legal(env)
    assert legal(set_up("UpAndUp-v0", ["KC 5C 6C 7C", "QC 5D 6D", "TC 5H"])) == {"end"}


def test_ranks_wrap_only_with_a_stock():
    piles = ["AC", "KC", "3C", "3D", "5C", "5D", "7C", "7D", "9C", "9D"]
    assert legal(set_up("UpAndUp-v0", piles)) == {"end"}
    env = set_up("UpAndUpStock-v0", piles, "2H JH")
    assert legal(env) == {"1>2", "s>1"}
    play(env, "1>2")
    assert env.unwrapped.position == Position(["2H", "KC AC", *piles[2:]], "JH")


@pytest.mark.parametrize(
    ("env_id", "figure", "low", "high"),
    [
        ("UpAndUp-v0", "mean_score", 33.6, 34.0),
        ("UpAndUpStock-v0", "win_rate", 0.04, 0.05),
        ("UpAndUpWinnable-v0", "win_rate", 0, 0.2),
    ],
)
def test_random_play_gives_the_specified_figures(env_id, figure, low, high):
    assert low < getattr(evaluate("random", env_id, 20_000), figure) < high


def test_winnable_deals_are_varied():
    envs = gym.make_vec("UpAndUpWinnable-v0", 2000)
    envs.reset(seed=0)
    shapes = {
        tuple(sorted("".join(card[0] for card in pile) for pile in position.piles)) for position in envs.positions
    }
    assert len(shapes) == 2000
    assert len({position.piles[0][-1] for position in envs.positions}) >= 44
