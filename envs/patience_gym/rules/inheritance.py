"""What a game takes over from the games that it extends."""

import inspect
from typing import Any

from patience_gym.rules.base import CLAIMS, Rules, members_of

_NOT_RULES = {"id", "title", "headline", "shuffle", *CLAIMS} - {"can_arise"}


def same_rules(definition: type[Rules], base: type[Rules]) -> bool:
    """Whether a game extends `base` and leaves every rule of it as it is."""
    own = members_of(definition)
    return issubclass(definition, base) and all(
        own[name] is member for name, member in members_of(base).items() if name not in _NOT_RULES
    )


def overrides(definition: type[Rules], method: str) -> bool:
    """Whether a game has a method of its own, or of a base's, in place of the default."""
    return getattr(definition, method) is not getattr(Rules, method)


def claimed(definition: type[Rules], claim: str) -> Any:
    """A claim holds only for the rules that it was made about."""
    for maker in definition.__mro__:
        if issubclass(maker, Rules) and claim in vars(maker) and maker is not Rules:
            return vars(maker)[claim] if same_rules(definition, maker) else getattr(Rules, claim)
    return getattr(Rules, claim)


def games_extended(definition: type[Rules]) -> list[type[Rules]]:
    """The games that it builds on, the oldest first, and then itself."""
    return [cls for cls in reversed(definition.__mro__) if issubclass(cls, Rules) and "id" in vars(cls)]


def first_with_its_play(definition: type[Rules]) -> type[Rules]:
    """The oldest game that differs from this one at most in its name and its shuffle."""
    return next(
        cls
        for cls in games_extended(definition)
        if same_rules(definition, cls) and all(claimed(cls, claim) == claimed(definition, claim) for claim in CLAIMS)
    )


def rule_sheet(definition: type[Rules]) -> str:
    return "\n\n".join(inspect.cleandoc(cls.__doc__) for cls in games_extended(definition) if cls.__doc__)
