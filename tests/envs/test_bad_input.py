import itertools
import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import DECK
from model import PACK
from patience_gym import Position, parse_cards, parse_deck, sample_legal

SYMBOLS = str.maketrans("CDHS", "♣♦♥♠")


@pytest.mark.parametrize(
    "typed",
    [
        DECK.lower(),
        DECK.replace("T", "10"),
        DECK.translate(SYMBOLS),
        " ".join(card.translate(SYMBOLS) + "\ufe0f" for card in PACK),
        ",".join(PACK),
        "; ".join(PACK),
        "\r\n".join(PACK) + "\r\n",
        "\xa0".join(PACK),
        repr(PACK),
        json.dumps(PACK),
        "\ufeff" + DECK,
        tuple(PACK),
        np.array(PACK),
    ],
)
def test_cards_are_read_as_people_type_them(typed):
    assert parse_deck(typed) == tuple(PACK)


@given(st.text() | st.text("AT10KQCDHS♥\ufe0f ,[]'") | st.lists(st.text(max_size=3) | st.integers() | st.none()))
def test_any_text_gives_cards_or_a_value_error(typed):
    try:
        cards = parse_cards(typed)
    except ValueError as error:
        message = str(error)
    else:
        message = "unknown card" if set(cards) <= set(PACK) else ""
    assert message.startswith("unknown card")


@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("AcesUp-v0", {"deck": PACK[:-1]}, "missing KS"),
        ("AcesUp-v0", {"deck": [*PACK[:-1], "2c"]}, "repeated card: 2C"),
        ("AcesUp-v0", {"deck": [*PACK, "1X"]}, "unknown card '1X'"),
        ("AcesUp-v0", {"deck": 7}, "cards must be text"),
        ("AcesUp-v0", {"deal": -1}, "a deal is"),
        ("AcesUp-v0", {"deal": 1.5}, "a deal is"),
        ("AcesUp-v0", {"deal": 2**63}, "a deal is"),
        ("AcesUp-v0", {"deal": [1, 2]}, "one number"),
        ("AcesUp-v0", {"dael": 1}, "did you mean 'deal'"),
        ("AcesUp-v0", {"deal": 1, "deck": DECK}, "only one"),
        ("AcesUp-v0", {"position": ["AC", "AD", "AH", "AS"]}, "must be a patience_gym.Position"),
        ("AcesUp-v0", {"position": Position(["AC", "AD", "AH AS"])}, "4 piles, not 3"),
        ("AcesUp-v0", {"position": Position(["AC", "AD", "AH", "2S"])}, "lacks AS"),
        ("AcesUp-v0", {"position": Position(["AC", "AD", "AH", "AS"], "2C")}, "multiple of four"),
        ("UpAndUp-v0", {"position": Position(PACK[:10], "KS")}, "no stock"),
        ("UpAndUpStock-v0", {"position": Position([*PACK[:9], ""], "KS")}, "pile 10 is empty"),
    ],
)
def test_a_bad_reset_names_its_cause_and_changes_nothing(game, options, cause):
    env = gym.make(game)
    twin = gym.make(game)
    env.reset(seed=1)
    twin.reset(seed=1)
    with pytest.raises(ValueError, match=cause):
        env.reset(seed=2, options=options)
    assert env.unwrapped.position == twin.unwrapped.position
    assert np.array_equal(env.reset()[0], twin.reset()[0])


def test_a_game_refuses_a_position_with_a_repeated_card():
    with pytest.raises(ValueError, match="repeated card: AC"):
        gym.make("AcesUp-v0").reset(options={"position": Position(["AC", "AD", "AH", "AS"], "ac")})


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("game", "options", "cause"),
    [
        ("UpAndUp-v0", {"cards": 9}, "from 10 to 52"),
        ("UpAndUp-v0", {"cards": 53}, "from 10 to 52"),
        ("UpAndUp-v0", {"cards": 20.0}, "from 10 to 52"),
        ("AcesUp-v0", {"lone_move": False}, "did you mean 'lone_moves'"),
        ("AcesUp-v0", {"lone_moves": "no"}, "True or False"),
        ("AcesUp-v0", {"cards": 20}, "unknown option 'cards'"),
        ("AcesUp-v0", {"reward": "wins"}, "'score' or 'win'"),
    ],
)
def test_bad_options_are_named(make, game, options, cause):
    with pytest.raises(ValueError, match=cause):
        make(game, **options)


@pytest.mark.parametrize("action", [-1, 18, 2**70, 1.0, "deal", None, [1], True])
def test_an_action_outside_the_space_raises(action):
    env = gym.make("AcesUp-v0").unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="0 to 17"):
        env.step(action)


@pytest.mark.parametrize(
    ("actions", "cause"),
    [
        ([16, 16], "shape"),
        ([[16]] * 3, "shape"),
        ([16.0] * 3, "integers"),
        ([16, 16, 18], "slot 2"),
        ([16, -1, 16], "slot 1"),
        ([16, 16, 256 + 16], "slot 2"),
        ([16, 17, 16], "illegal move end"),
    ],
)
def test_a_bad_batch_of_actions_changes_nothing(actions, cause):
    envs = gym.make_vec("AcesUp-v0", 3, on_illegal="raise")
    envs.reset(seed=0)
    before = envs.engine.records.tobytes()
    with pytest.raises(ValueError, match=cause):
        envs.step(actions)
    assert envs.engine.records.tobytes() == before


def test_on_illegal_raise_lists_the_legal_moves():
    env = gym.make("AcesUp-v0", on_illegal="raise")
    env.reset(seed=0)
    with pytest.raises(ValueError, match=r"illegal move end.*deal"):
        env.step(17)


def test_too_large_a_batch_is_refused():
    with pytest.raises(ValueError, match="at most 1,048,576"):
        gym.make_vec("AcesUp-v0", 10**10)


def test_stepping_needs_a_reset():
    with pytest.raises(gym.error.ResetNeeded):
        gym.make_vec("AcesUp-v0", 2).step([0, 0])


def test_a_state_fits_only_its_own_game_and_options():
    env = gym.make("AcesUp-v0").unwrapped
    env.reset()
    for other, cause in (
        (gym.make("UpAndUp-v0"), "UpAndUp-v0"),
        (gym.make("AcesUp-v0", lone_moves=False), "rule options"),
    ):
        with pytest.raises(ValueError, match=cause):
            other.unwrapped.restore_state(env.save_state())


def test_a_mask_with_no_move_cannot_be_sampled():
    with pytest.raises(ValueError, match="mask 1 allows no action"):
        sample_legal([[1, 0], [0, 0]], np.random.default_rng(0))


@pytest.mark.parametrize("option", [{"num_threads": 10**5}, {"max_episode_steps": 2**63}])
def test_limits_are_stated(option):
    with pytest.raises(ValueError, match="must be at most"):
        gym.make_vec("AcesUp-v0", 2, **option)


def test_an_unknown_option_is_also_pythons_type_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gym.make("AcesUp-v0", frameskip=1)


def test_a_state_whose_flag_for_resigning_is_neither_0_nor_1_is_refused():
    env = gym.make("FreeCell-v0", avoid_loops=False).unwrapped
    env.reset(options={"deal": 2})
    env.reset(options={"position": replace(env.position, resigned=True)})
    env.restore_state(env.save_state())
    env.engine.records["resigned"] = 2
    with pytest.raises(ValueError, match="damaged"):
        env.restore_state(env.save_state())


@pytest.mark.parametrize(
    "env_id", ["AcesUp-v0", "UpAndUpStock-v0", "SweetSixteen-v0", "Klondike-v0", "Pyramid-v0", "Spider2Suits-v0"]
)
def test_a_damaged_state_is_refused_or_is_a_real_game(env_id):
    env = gym.make(env_id).unwrapped
    twin = gym.make(env_id).unwrapped
    env.reset(options={"deal": 2})
    saved = env.save_state()
    refused = 0
    damaged = [saved._replace(table=saved.table[:-1]), saved._replace(mask=b""), saved._replace(table=None)]
    for field in ("table", "mask"):
        content = getattr(saved, field)
        for index, flip in itertools.product(range(len(content)), (1, 200)):
            changed = content[:index] + bytes([content[index] ^ flip]) + content[index + 1 :]
            damaged.append(saved._replace(**{field: changed}))
    for state in damaged:
        try:
            seen, info = env.restore_state(state)
        except ValueError:
            refused += 1
        else:
            expected, expected_info = twin.reset(options={"position": env.position})
            np.testing.assert_equal((seen, info), (expected, expected_info))
    assert refused > len(damaged) / 2
