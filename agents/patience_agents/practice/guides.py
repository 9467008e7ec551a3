"""Each game's rules on one page: with the moves as they are typed, or in cards and words."""

import inspect
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from patience_agents.reports.board import with_symbols
from patience_gym import Game, Rules
from patience_gym.games import SHIPPED
from patience_gym.lowlevel import SHEET_WIDTH, GameConfig, members_of

_PLACES = {
    "f": "the foundation",
    "x": "the discards",
    "r": "the reserve",
    "s": "the stock",
    "w": "the waste",
    "gap": "an empty pile",
    "cell": "a cell",
}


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
        _sheet(config),
        "\nA card is a rank (A23456789TJQK) and a suit (CDHS).",
        f"A game that starts finished takes the move `end`. One that reaches {config.game.step_limit:,} steps is lost.",
    ]
    if values:
        lines.append("\nOptions in force (change them with --set name=value):")
    for option in config.game.rules.OPTIONS:
        lines.append(f"- `{option.name}={str(values[option.name]).lower()}`: {option.meaning}")
    return "\n".join(lines)


def rule_blocks(config: GameConfig) -> list[str]:
    """Return the rules for a page, in cards and words, as paragraphs and items of a list."""
    values = config.rule_options
    blocks = [" ".join(block.split()) for block in re.split(r"\n\n+|\n(?=- )", _sheet(config))]
    not_in_force = tuple(f"- With `{name}`" for name, value in values.items() if value is False)
    blocks = [block for block in blocks if not block.startswith(not_in_force)]
    blocks.append(f"A game that reaches {config.game.step_limit:,} moves is lost.")
    for option in config.game.rules.OPTIONS:
        if values[option.name] is not False:
            amount = "" if values[option.name] is True else f" Here, {values[option.name]}."
            blocks.append(f"- `{option.name}`: {option.meaning}{amount}")
    blocks = [in_words(re.sub(r"(?<=`)[^` ]+(?=`)", _move_in_words, block), config) for block in blocks]
    return [re.sub(r"(^- |\. )`[a-z]", lambda start: start[0].upper(), block) for block in blocks]


def in_words(text: str, config: GameConfig) -> str:
    """Return a text from a game's class with its cards as they are printed, and its options as plain words."""
    for name in config.rule_options:
        text = text.replace(name, name.replace("_", " "))
    return with_symbols(text)


def _move_in_words(written: re.Match[str]) -> str:
    """Return "pile 2 to the foundation" for `2>f`, and so on. What is not a move stays as it is."""
    move = re.fullmatch(r"(\w+)([>+])(\w+)(?::(\d+))?", written[0])
    if not move:
        return written[0]
    source, sign, target, count = move.groups()
    source, target = (f"pile {part}" if part.isdecimal() else _PLACES.get(part, part) for part in (source, target))
    words = f"{source} with {target}" if sign == "+" else f"{source} to {target}"
    return f"{count} cards from {words}" if count else words


def _sheet(config: GameConfig) -> str:
    return "\n\n".join([config.game.rule_sheet(config.rule_options), *_own_rules(config.game)])


def _own_rules(game: Game) -> list[str]:
    """Return a paragraph with the docstrings of the rules that a game does not take from one of ours, if it has any."""
    base = next((cls for cls in reversed(game.definition.__mro__) if cls in SHIPPED), Rules)
    inherited = members_of(base)
    items = []
    for name, member in members_of(game.definition).items():
        is_a_rule = inspect.isfunction(member) and name != "can_arise" and (name in inherited or name[:4] == "can_")
        if is_a_rule and member.__doc__ and member is not inherited.get(name):
            items.append(textwrap.fill(f"- {' '.join(member.__doc__.split())}", SHEET_WIDTH, subsequent_indent="  "))
    heading = "Its rules in detail:" if base is Rules else f"Where it differs from {base.title}:"
    return ["\n".join([heading, *items])] if items else []
