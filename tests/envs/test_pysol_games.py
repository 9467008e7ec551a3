"""The rules against an outside program."""

import gzip
import json
import re

import gymnasium as gym
import pytest

from helpers import legal, play
from model import model_of
from patience_agents import pysol_deck

RECORDS = {"AcesUp": 200, "UpAndUpStock": 200} | dict.fromkeys(
    ("Fortunes", "RussianAces", "FiringSquad", "TrustyTwelve", "KnottyNines", "SweetSixteen"), 48
)


@pytest.mark.parametrize("title", RECORDS)
def test_every_recorded_game_replays(reference, title):
    game = f"{title}-v0"
    name = re.sub(r"\B([A-Z])", r"-\1", title).lower()
    env = gym.make(game, avoid_loops=False)
    records = [
        json.loads(line) for line in gzip.decompress((reference / f"{name}-games.jsonl.gz").read_bytes()).splitlines()
    ]
    assert len(records) == RECORDS[title]
    for record in records:
        assert " ".join(pysol_deck(record["deal"])) == record["deck"]
        _, info = env.reset(options={"deck": record["deck"]})
        for index, step in enumerate(record["steps"]):
            position = env.unwrapped.position
            assert ([" ".join(pile) for pile in position.piles], len(position.stock)) == (
                step["piles"] + ([step["reserve"] or ""] if "reserve" in step else []),
                step["stock"],
            )
            if legal(env) == {"end"}:  # PySolFC plays on, but only with moves that achieve nothing
                assert model_of(game, position).over()
                assert all(later["stock"] == step["stock"] for later in record["steps"][index:])
                break
            assert legal(env) == set(step["legal"])
            if step["move"] is not None:
                info = play(env, step["move"])[4]
        assert info["is_success"] == record["won"]
