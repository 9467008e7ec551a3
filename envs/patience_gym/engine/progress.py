"""Progress is what cannot be undone: a new highest score, or a card seen, removed or taken from the stock and waste."""

from patience_gym.jit.compiler import inlined
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import OUT_OF_PLAY, UNSEEN, Record, count_in, height, hides_cards
from patience_gym.rules.stock import stock_size


@inlined
def undealt(rules: CompiledRules, record: Record) -> int:
    """How many cards are in the stock and the waste."""
    in_waste = height(record, rules.WASTE) if rules.WASTE >= 0 else 0
    return stock_size(record) + in_waste


@inlined
def stage_of(rules: CompiledRules, record: Record) -> int:
    """A number that changes with all progress but that of the score. It packs counts of a byte each, and is never 0."""
    stage = 1 << 8 | count_in(record.under, OUT_OF_PLAY)
    stage = stage << 8 | undealt(rules, record)
    if hides_cards(record):
        stage = stage << 8 | count_in(record.under, UNSEEN)
        stage = stage << 8 | record.passes[0]
        stage = stage << 8 | record.resigned[0]
    return stage
