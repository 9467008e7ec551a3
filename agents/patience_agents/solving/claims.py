"""The claims that the solver's proofs rest on: testing them, and telling when they have changed."""

from functools import cache
from types import FunctionType
from typing import Any

from patience_agents.runtime.progress import notify
from patience_agents.solving.dominance_check import check_dominances
from patience_gym import Game
from patience_gym.games import SHIPPED
from patience_gym.lowlevel import (
    RULES_IN_PYTHON,
    Engine,
    cache_of,
    check_symmetries,
    check_symmetries_on_deals,
    claimed,
    fingerprint,
    first_with_its_play,
    link_dominances,
    members_of,
)
from patience_gym.rules import Rules

DEALS = 20  # on which a user's dominances are tested, as in `check_game`
NOTHING_IN_DOUBT = ""  # the digest of a game whose claims are ours, or that makes none
_FOR_THE_SOLVER = "piles_alike", "suits", "dominances", "tactics"


def check_claims(engine: Engine, by_hand: bool) -> None:
    """Raise RulesError for a claim that is found to be false. The costly tests are made only once."""
    game = engine.game
    options = tuple(engine.rule_options.items())
    check_symmetries_on_deals(game, options)
    if by_hand:
        check_symmetries(game, engine.records)
    if game.rules.DOMINANCES and not RULES_IN_PYTHON and not _are_ours(game):  # as Python, it would take hours
        _check_dominances_once(game, options)


@cache
def _check_dominances_once(game: Game, options: tuple[tuple[str, Any], ...]) -> None:
    """A passed test is noted beside the dominances' machine code, so the note lasts until the game is edited."""
    files = cache_of(link_dominances(game.rules))
    if not files.has_note(options):
        notify(f"patience-gym: testing the dominances of {game.id}, which is done only once ...")
        check_dominances(game, dict(options), DEALS)
        files.add_note(options)


@cache
def _are_ours(game: Game) -> bool:
    """Whether its rules and claims are those of a shipped game, which the package's tests hold to the same check."""
    return first_with_its_play(game.definition) in SHIPPED


def claims_digest(game: Game) -> str:
    """A digest to store with proofs. It is of the code, since a claim that is seldom false seldom shows in play."""
    claims = [claimed(game.definition, name) for name in _FOR_THE_SOLVER]
    if _are_ours(game) or claims == [getattr(Rules, name) for name in _FOR_THE_SOLVER]:
        return NOTHING_IN_DOUBT
    # A dominance may read any member, and whether a claim holds depends on them all.
    members = members_of(game.definition)
    own = {name: members[name] for name in sorted(members) if members[name] is not vars(Rules).get(name)}
    rules = [member for member in own.values() if isinstance(member, FunctionType | int)]
    return fingerprint(*claims, *rules)


def proofs_stand(stored: str | None, game: Game) -> bool:
    """Whether proofs that were stored with this digest can be served again. Earlier releases stored none."""
    if stored is None:
        return game.shipped_id is not None
    return stored in (NOTHING_IN_DOUBT, claims_digest(game))
