"""Each game's rules on one page."""

from collections.abc import Mapping
from typing import Any

from patience_gym.game import STEP_LIMIT, find_game


def rules(env_id: str, env_options: Mapping[str, Any] | None = None) -> str:
    """A one-page reference to a game, as plain text."""
    game = find_game(env_id)
    values = game.rule_options(env_options)
    options = [
        f"- `{option.name}={str(values[option.name]).lower()}`: {option.meaning}" for option in game.rules.OPTIONS
    ]
    return "\n".join(
        [
            f"{game.id}\n",
            rule_sheet(env_id),
            "\nA card is a rank (A23456789TJQK) and a suit (CDHS).",
            f"A game that starts finished takes the move `end`. One that reaches {STEP_LIMIT:,} steps is lost.",
            *(["\nOptions in force (change them with --set name=value):", *options] if options else []),
        ]
    )


def rule_sheet(env_id: str) -> str:
    """The docstrings of its class and of the games that it extends."""
    return find_game(env_id).rules.RULE_SHEET
