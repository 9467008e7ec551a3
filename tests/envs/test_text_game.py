"""`TextGame`, and the reading of replies in prose. The replies here were written by a model, as examples."""

import pickle

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import with_unseen_reversed
from patience_gym import Position
from patience_gym.wrappers import TextGame

REST = [rank + suit for rank in "A23456789TJQK" for suit in "CDHS" if rank + suit not in "KD 9S 8H 7S"]

# The top cards are 5D QC QD 5C 4H 7C 7S, and the waste shows AH. The legal moves are AC>f, AH>f, AS>f, 3C>4H, 3S>4H and
# 4H>5C.
KLONDIKE = "Klondike-v0", {"deal": 2}
ACES_UP = "AcesUp-v0", {"position": Position(["AC 4H", "AD 9H", "AH 2S", ""], "AS 2C 3C 4C")}
GOLF = "Golf-v0", {"deal": 2}  # 4S goes on the foundation's 3H
FREE_CELL = "FreeCell-v0", {"deal": 2}
A_RUN_AND_A_GAP = "FreeCell-v0", {"position": Position(["KD 9S 8H 7S", "", " ".join(REST), *[""] * 5])}
WITH_A_STOCK = "UpAndUpStock-v0", {"deal": 2}  # AD KC 6D KH JD QH KD 9S TH QS, and the stock shows 2S


def answer(game, reply, **options):
    """The first line of the prompt that follows a reply, and whether the reply was refused."""
    env_id, start = game
    env = TextGame(gym.make(env_id, **options))
    env.reset(options=start)
    prompt, *_, info = env.step(reply)
    return prompt.splitlines()[0], info["illegal"]


@pytest.mark.parametrize(
    "reply",
    [
        "4H>5C",
        "I will play 4h > 5c",
        "**Move:** `4H>5C`",
        "### Final answer\n\n**4♥️ → 5♣️**",
        "Move:\n```text\n4H>5C\n```",
        "Move: 4h 5c",
        '```json\n{"reasoning": "AH>f can wait", "move": "4H>5C"}\n```',
        "So the answer is $\\boxed{\\text{4H} \\to \\text{5C}}$",
        "AH>f is tempting. <answer>4H&gt;5C</answer>",
        "<think>AH>f? I'll play AH>f. Hmm, no.</think>\n4H>5C",
        "Move the four of hearts onto the five of clubs.",
        "I'll move the **4 of Hearts** from pile 5 onto the **5 of Clubs** in pile 4.",
        "Put the 4♥ (column 5) on top of the 5♣ (column 4).",
        "Move the 4H to pile 4.",
        "Move the top card of pile 5 to pile 4.",
        "I play the 4♥.",
        "The 4H on pile 5 hides four cards, and the 5C on pile 4 is free. 4H to 5C it is.",
        "Options:\n1. AH>f - safe\n2. 4H>5C - shows a card\n3. 3C>4H\n\nI choose 4H>5C.",
        "* AH>f\n* 4H>5C\n* AS>f\n\n**4H>5C**",
        "4H>5C\n\nThis shows a card, and keeps AH>f in hand.",
        "Move: 4H>5C (which is better than AH>f)",
        "Instead of AH>f, let's go with 4H>5C.",
        "I won't play AH>f or AS>f yet. 4H>5C shows a card.",
        "I'll play 4H>5C, then AH>f.",
        "First, I will play 4H>5C. Next, I will play AH>f.",
        "4H>5C so that I can play 3C>4H",
        "I would play AH>f, but 4H>5C shows a card.",
        "AH>f shows nothing. Therefore, my move is: 4H-5C",
        "Let's look at AH>f first. I think 4H>5C is the best move.",
        "Between AH>f and 4H>5C, the best move is 4H>5C.",
        "AH>f is possible, but 4H>5C is better.",
        "I could resign, but 4H>5C gains a great deal.",
        "Move: AH>f\n\nWait, that blocks a card. I'll play 4H>5C.",
        "Move: 4H>5C\n\nActually, AH>f would also be good.",
        "Legal moves: AC>f, AH>f, 4H>5C\nLast move: AS>f\nMove: 4H>5C",
        "Move: 4H>5C\nNext move: AH>f",
        "Next move: 4H>5C",
        "AH>f doesn't help, and AS>f is a mistake. That leaves 4H>5C.",
    ],
)
def test_a_reply_in_prose_gives_the_move_that_it_means(reply):
    assert answer(KLONDIKE, reply) == ("You played 4H>5C.", False)


@pytest.mark.parametrize(
    ("game", "reply", "move"),
    [
        (KLONDIKE, "Send the Ace of Spades up to the spades foundation!", "AS>f"),
        (KLONDIKE, "As a start, I'll play as>f.", "AS>f"),
        (KLONDIKE, "Move the top card of the waste to the foundation.", "AH>f"),
        (ACES_UP, "Discard the 4♥, since the 9♥ is higher.", "1>x"),
        (ACES_UP, "I'll discard from pile 1.", "1>x"),
        (ACES_UP, "Move the two of spades to the empty pile.", "3>4"),
        (ACES_UP, "There are from 3 to 4 cards left. I would play 2>4.", "2>4"),
        (ACES_UP, "I can't do much here, so I'll deal.", "deal"),
        (ACES_UP, "Before the next deal, 1>x.", "1>x"),
        (GOLF, "Play the 4♠ on the 3♥.", "4S>f"),
        (GOLF, "Take the 4S to the waste", "4S>f"),
        (GOLF, "Draw a card from the stock.", "deal"),
        (FREE_CELL, "Move the 10♠ to a free cell.", "TS>cell"),
        (FREE_CELL, "I'll put the 9 of hearts on the 10 of spades", "9H>TS"),
        (A_RUN_AND_A_GAP, "Move three cards from pile 1 to the empty pile.", "9S>gap"),
        (A_RUN_AND_A_GAP, "Move the top card of pile 1 to the empty pile.", "7S>gap"),
        (WITH_A_STOCK, "Play the 2♠ from the stock onto the A♦.", "s>1"),
        (WITH_A_STOCK, "I'll move pile 10 onto pile 5.", "10>5"),
    ],
)
def test_cards_and_piles_are_put_into_the_games_notation(game, reply, move):
    assert answer(game, reply) == (f"You played {move}.", False)


def test_a_pair_is_read_only_where_the_two_cards_pair():
    pyramid = "Pyramid-v0", {"position": Position([*[""] * 25, "6S", "7H", "9C"], "")}
    assert answer(pyramid, "The 9C and 6S are free. Remove the 7♥ and the 6♠.") == ("You played 6S+7H.", False)


@pytest.mark.parametrize(
    ("game", "reply", "reason"),
    [
        (KLONDIKE, "", "chooses no move"),
        (KLONDIKE, "I am not sure what to do in the end.", "chooses no move"),
        (KLONDIKE, "The aim is to play as many cards as possible.", "chooses no move"),
        (KLONDIKE, "If I play 4H>5C, I'll play 3C>4H.", "chooses no move"),
        (KLONDIKE, "Move the A♥ onto a black two.", "chooses no move"),
        (ACES_UP, "There is no need to deal yet.", "chooses no move"),
        (KLONDIKE, "Do not play AH>f.", "chooses no move"),
        (KLONDIKE, "AH>f looks fine.\nMove: pass", "chooses no move"),
        (KLONDIKE, "<think>I'll play AH>f, unless", "chooses no move"),
        (KLONDIKE, "AH>f and 4H>5C both look good.", "ambiguous: it could mean AH>f or 4H>5C."),
        (KLONDIKE, "Move: AH>f or 4H>5C", "ambiguous: it could mean AH>f or 4H>5C."),
        (KLONDIKE, "I'll play AH>f, AS>f, AC>f.", "ambiguous: it could mean AH>f or AS>f or AC>f."),
        (KLONDIKE, "AH>f\n4H>5C", "ambiguous"),
        (KLONDIKE, "7C>8H looks good, as does 4H>5C", "ambiguous"),
        (FREE_CELL, "Move the ace of clubs.", "ambiguous: it could mean AC>f or AC>2H or AC>cell."),
        (KLONDIKE, "4H>5C is possible, but I will play 5D on QC.", "5D cannot go on QC."),
        (KLONDIKE, "Move the 5♦ to pile 2.", "5D cannot go on QC."),
        (KLONDIKE, "AH>f won't work.", "chooses no move"),
        (KLONDIKE, "AH>f is a bad idea.", "chooses no move"),
        (ACES_UP, "No deal.", "chooses no move"),
        (KLONDIKE, "Move the 4H atop the QC.", "chooses no move"),
        (KLONDIKE, "Move the 4H to pile 5.", "4H cannot go on 4H."),
        (KLONDIKE, "Move 3 cards from pile 5 to pile 4.", "is not legal"),
        (A_RUN_AND_A_GAP, "Move from pile 1 to the empty pile.", "could mean 7S>gap or 8H>gap or 9S>gap."),
        (ACES_UP, "Move: 1>4:2", "Cards move one at a time"),
        (KLONDIKE, "I give up.", "You cannot resign"),
        (ACES_UP, "Discard the nine of hearts.", "9H cannot be discarded."),
    ],
)
def test_a_reply_that_is_unclear_or_illegal_gets_the_reason(game, reply, reason):
    said, is_refused = answer(game, reply)
    assert is_refused
    assert reason in said


WORDS = "move: I'll play discard 4H 5C AH as pile 0 5 99 to on and > + : f x s r gap waste stock cell \n ( ♥ ten of"


@settings(max_examples=50)
@given(st.sampled_from([KLONDIKE, ACES_UP]), st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=3)))
def test_any_text_is_played_or_refused(game, words):
    said, is_refused = answer(game, " ".join(words))
    assert said.startswith("You played") != is_refused


def test_prompts_have_the_rules_the_board_and_the_moves_and_no_unseen_card():
    env = TextGame(gym.make("Klondike-v0", shortcuts=False), retries=1)
    prompt, _ = env.reset(options={"deal": 2})
    assert "build four foundations" in prompt
    assert "`shortcuts` is False" in prompt
    assert "2 times in a row" in prompt
    assert "pile 5: ## ## ## ## 4H\n" in prompt
    assert prompt.endswith("Legal moves: AH>f, 4H>5C, deal")
    assert env.reset(options={"position": with_unseen_reversed(env)})[0] == prompt


def test_a_refused_reply_changes_nothing_until_the_tries_run_out():
    env = TextGame(gym.make("AcesUp-v0"), retries=2)
    env.reset(options=ACES_UP[1])
    env.step("pass")
    prompt, reward, *_ = env.step("1>x")
    assert reward == 1
    assert "Tries left" not in prompt

    position = env.unwrapped.position
    steps = [pickle.loads(pickle.dumps(env)).step("pass"), *map(env.step, ["pass", "2>x", "1>2 or 2>1"])]
    assert [step[1:4] for step in steps] == [(0, False, False)] * 3 + [(0, False, True)]
    assert [step[0].splitlines()[-1] for step in steps[1:3]] == ["Tries left: 2", "Tries left: 1"]
    assert steps[3][0].endswith("the game is lost.")
    assert env.unwrapped.position == position


def test_a_reply_is_about_the_position_that_the_game_is_in():
    game = gym.make("AcesUp-v0")
    game.reset(options=ACES_UP[1])
    saved = game.unwrapped.save_state()
    env = TextGame(game)
    assert env.step("discard 4H")[0].startswith("You played 1>x.")
    game.unwrapped.restore_state(saved)
    assert env.step("4H to the gap")[0].startswith("You played 1>4.")


def test_a_win_ends_the_game_and_any_reply_ends_a_game_that_starts_finished():
    env = TextGame(gym.make("AcesUp-v0"))
    env.reset(options={"position": Position(["AC", "AD", "AH 2H", "AS"], "")})
    _, _, terminated, _, info = env.step("Oh dear.")
    assert (terminated, info["illegal"], info["is_success"]) == (True, False, False)
    env.reset(options={"position": Position(["AC 2H", "AD", "AH", "AS"], "")})
    prompt, _, terminated, _, info = env.step("discard 2h")
    assert (terminated, info["is_success"]) == (True, True)
    assert prompt.endswith("The game is won.")


@pytest.mark.filterwarnings("ignore:.*unwrapped version")
def test_it_follows_gymnasiums_conventions():
    env = TextGame(gym.make("AcesUp-v0"), retries=1)
    assert gym.make(env.spec).retries == 1
    env.action_space = gym.spaces.Text(20)  # whose samples are short
    check_env(env, skip_render_check=True, skip_close_check=True)


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="one patience game"):
        TextGame(gym.make_vec("AcesUp-v0", 2))
    with pytest.raises(ValueError, match="retries"):
        TextGame(gym.make("AcesUp-v0"), retries=-1)
    with pytest.raises(ValueError, match="no open observation"):
        TextGame(gym.make("AcesUp-v0", observation="open"))
    with pytest.raises(gym.error.ResetNeeded):
        TextGame(gym.make("AcesUp-v0")).step("deal")
    with pytest.raises(ValueError, match="a reply is text"):
        answer(ACES_UP, 3)
    with pytest.raises(ValueError, match="9H cannot be discarded"):
        answer(ACES_UP, "2>x", on_illegal="raise")
