"""Each game's rules on one page."""

import re
from collections.abc import Mapping
from typing import Any

from patience_gym.lowlevel import STEP_LIMIT, GameConfig


def rules(env_id: str | GameConfig, env_options: Mapping[str, Any] | None = None) -> str:
    """Return a one-page reference to a game, as plain text.

    Args:
        env_id: The game.
        env_options: The options of its rules, which the page lists.
    """
    config = GameConfig.of(env_id, env_options)
    values = config.rule_options
    lines = [
        f"{config.game.id}\n",
        config.game.rule_sheet(values),
        "\nA card is a rank (A23456789TJQK) and a suit (CDHS).",
        f"A game that starts finished takes the move `end`. One that reaches {STEP_LIMIT:,} steps is lost.",
    ]
    if values:
        lines.append("\nOptions in force (change them with --set name=value):")
    for option in config.game.rules.OPTIONS:
        lines.append(f"- `{option.name}={str(values[option.name]).lower()}`: {option.meaning}")
    return "\n".join(lines)


def rule_blocks(config: GameConfig) -> list[str]:
    """Return the same text as paragraphs and items of a list, each on one line, for a page."""
    return [" ".join(block.split()) for block in re.split(r"\n\n+|\n(?=- )|\n(?=A game that starts)", rules(config))]
