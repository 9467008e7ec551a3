"""Progress is what cannot be undone: a new highest score, or a card seen, removed or taken from the stock and waste."""

from patience_gym.jit import sets
from patience_gym.jit.compiler import inlined
from patience_gym.jit.overloads import extended_as
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import OUT_OF_PLAY, UNSEEN, Record
from patience_gym.rules.stock import stock_size


@inlined
def undealt(rules: CompiledRules, record: Record) -> int:
    """The cards in the stock and the waste."""
    return stock_size(record) + (record.heights[rules.WASTE] if rules.WASTE >= 0 else 0)


def _extended_stage(rules: CompiledRules, record: Record) -> int:
    stage = 1 << 8 | sets.count_equal(record.under, OUT_OF_PLAY)
    stage = stage << 8 | sets.count_equal(record.under, UNSEEN)
    stage = stage << 8 | undealt(rules, record)
    return (stage << 8 | record.passes[0]) << 1 | record.resigned[0]


@extended_as(_extended_stage)
def stage_of(rules: CompiledRules, record: Record) -> int:
    """A number that changes with all progress but that of the score. It is never 0."""
    stage = 1 << 8 | sets.count_equal(record.under, OUT_OF_PLAY)
    return stage << 8 | record.dealt
