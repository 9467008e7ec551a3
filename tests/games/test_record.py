"""One record and one `Table` serve every game."""

import gzip
import pickle

import gymnasium as gym
import numpy as np
import pytest

from helpers import FIXTURES, legal, play
from patience_gym import GAMES, Position, Rules, RulesError, register
from patience_gym.games import SHIPPED
from patience_gym.rules import DEAL, DISCARD, PLAY_STOCK, SHIFT, STOCK, Table, card_named
from patience_gym.rules.record import gather, record_at


def test_records_differ_only_in_the_lengths_of_their_fields():
    layouts = {GAMES[game.id].rules.RECORD for game in SHIPPED}
    assert len(layouts) == 4
    assert len({layout.names for layout in layouts}) == 1
    assert GAMES["AcesUp-v0"].rules.RECORD.itemsize == 128


@register
class ByCard(Rules):
    """Its moves name piles, so it has the smallest record. Its methods name cards all the same."""

    id = "ByCard-v0"
    piles = 3
    perfect_score = 52
    moves = DISCARD, SHIFT, PLAY_STOCK, DEAL

    def discard(self, table, pile):
        table.remove(table.top(pile))

    def shift(self, table, source, target):
        table.put(table.card(source, table.height(source) - 1), target)

    def can_play_stock(self, table, pile):
        return table.place_of(table.face_up()) == STOCK and table.passes == 0

    def play_stock(self, table, pile):
        table.put(table.face_up(), pile)

    def deal(self, table):
        table.remove(table.face_up())


@pytest.mark.parametrize(
    ("move", "piles", "stock"),
    [
        ("1>x", ["2C 3C", "5D", ""], "7H 8H"),
        ("1>2", ["", "5D 2C 3C 4C", ""], "7H 8H"),
        ("s>3", ["2C 3C 4C", "5D", "7H"], "8H"),
        ("deal", ["2C 3C 4C", "5D", ""], "8H"),
    ],
)
def test_the_smallest_record_serves_the_methods_that_name_a_card(move, piles, stock):
    env = gym.make(ByCard.id)
    env.reset(options={"position": Position(["2C 3C 4C", "5D", ""], "7H 8H")})
    play(env, move)
    assert env.unwrapped.position == Position(piles, stock)
    assert GAMES[ByCard.id].rules.RECORD.itemsize == 128


def deal_hidden(table):
    table.deal_face_down(0)


@register
class Recycling(Rules):
    """A discard with no stock left turns the pile over instead."""

    id = "Recycling-v0"
    piles = 2
    perfect_score = 52
    moves = DISCARD, DEAL

    def discard(self, table, pile):
        if table.stock == 0 and table.height(pile) > 2:
            table.turn_over(pile)
        else:
            table.discard(pile)


def test_a_game_that_turns_cards_over_gets_room_for_a_seen_stock():
    env = gym.make(Recycling.id, avoid_loops=False)
    env.reset(options={"position": Position(["2C 3C 4C", "5D"])})
    play(env, "1>x")
    assert env.unwrapped.position == Position(["", "5D"], "2C 3C 4C", seen=3)


def test_a_helper_that_hides_cards_must_be_announced():
    class Unannounced(Rules):
        id = "Unannounced-v0"
        piles = 2
        perfect_score = 52
        moves = DISCARD, DEAL

        def lay_out(self, table):
            deal_hidden(table)

    with pytest.raises(RulesError, match="hides_cards = True"):
        GAMES[register(Unannounced).id].rule_sheet()


def test_a_table_gives_out_faces_and_takes_no_card_that_has_copies():
    game = GAMES["Spider1Suit-v0"]
    records = game.new_records(1, {})
    records["deck"] = game.pack.codes
    record = record_at(records.dtype, records.ctypes.data)
    gather(record)
    table = Table(record, 10, 10, 10, False, False, game.pack.suit_bits, False)
    king = card_named("KC")
    for _ in range(8):
        table.fetch(king, 0)
    assert [table.card(0, depth) for depth in range(8)] == [king] * 8
    with pytest.raises(RulesError, match="not in the stock"):
        table.fetch(king, 0)
    with pytest.raises(RulesError, match="any of its copies"):
        table.put(king, 1)


def test_records_that_were_stored_in_another_size_open():
    """The release 55f5a86 wrote these, when a game of sixteen piles had a record of sixteen places."""
    stored = pickle.loads(gzip.decompress((FIXTURES / "format-1/55f5a86/sixteen-piles.pickle.gz").read_bytes()))
    restored = gym.make("SweetSixteen-v0", avoid_loops=False)
    restored.reset(seed=0)
    restored.unwrapped.restore_state(pickle.loads(stored["state"]))
    unpickled = pickle.loads(stored["env"])
    positions = [restored.unwrapped.position, unpickled.unwrapped.position, *pickle.loads(stored["states"]).positions]
    assert list(map(repr, positions)) == [stored["position"]] * 3

    move = min(legal(restored))
    assert np.array_equal(play(restored, move)[0], play(unpickled, move)[0])
