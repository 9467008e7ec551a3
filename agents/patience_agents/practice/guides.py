"""Each game's rules on one page."""

import re
from collections.abc import Mapping
from typing import Any

from patience_gym.lowlevel import STEP_LIMIT, GameConfig


def rules(env_id: str | GameConfig, env_options: Mapping[str, Any] | None = None) -> str:
    """A one-page reference to a game, as plain text."""
    config = GameConfig.of(env_id, env_options)
    game, values = config.game, config.rule_options
    options = [
        f"- `{option.name}={str(values[option.name]).lower()}`: {option.meaning}" for option in game.rules.OPTIONS
    ]
    return "\n".join(
        [
            f"{game.id}\n",
            game.rule_sheet(values),
            "\nA card is a rank (A23456789TJQK) and a suit (CDHS).",
            f"A game that starts finished takes the move `end`. One that reaches {STEP_LIMIT:,} steps is lost.",
            *(["\nOptions in force (change them with --set name=value):", *options] if options else []),
        ]
    )


def rule_blocks(config: GameConfig) -> list[str]:
    """The same as paragraphs and items of a list, each on one line, for a page to fill."""
    return [" ".join(block.split()) for block in re.split(r"\n\n+|\n(?=- )|\n(?=A game that starts)", rules(config))]
