"""The random and greedy agents."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.players.agent import Agent, Decision, State
from patience_agents.search.greedy import greedy_move
from patience_agents.specialists import kernel_for, tactics_for
from patience_agents.specialists.protocols import Moves
from patience_gym.lowlevel import (
    STRIDE,
    CompiledRules,
    Record,
    bits,
    compiled,
    guess_stock,
    kernel_of,
    pick_legal,
    read_compact,
    scramble,
    signed,
)


def draw_fractions(streams: np.ndarray) -> np.ndarray:
    """Advance each slot's random numbers, and return one from [0, 1) for each."""
    streams += STRIDE
    return (scramble(streams) >> np.uint64(11)) * 2.0**-53


class RandomAgent(Agent):
    """Plays each move of the mask with equal chance, whatever `deterministic` says."""

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        return pick_legal(masks, draw_fractions(state[0]))

    def probabilities_of(self, decision: Decision) -> np.ndarray:
        return decision.masks / decision.masks.sum(axis=1, keepdims=True)


class GreedyAgent(Agent):
    """Heads for the nearby progress that a fixed rating likes best. See `search/greedy.py`."""

    MEMORY = np.dtype([("turn", np.uint16), ("has_lost_score", np.bool_)], align=True)
    knows_when_to_resign = True
    probabilities_of = Agent._sure_choices

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        actions = np.empty(len(compact), np.int64)
        play_greedily = kernel_for(self.game, _greedy_kernel, tactics_for(self.game, "moves"))
        play_greedily(compact, masks, state[1], self.new_record(), actions)
        return actions


@cache
def _greedy_kernel(source: CompiledRules, rating: Moves) -> Callable[..., None]:
    @kernel_of("the greedy agent")
    def play_greedily(
        description: int,
        compact: np.ndarray,
        masks: np.ndarray,
        memories: np.ndarray,
        records: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        rules = source.attach(description, records)
        record = records[0]
        for slot in range(len(compact)):
            read_compact(rules, compact[slot], record)
            mask = masks[slot]
            memory = memories[slot]

            # A mask that holds back `resign` may force a card off a foundation. It goes back before it is covered.
            move = rules.END
            if memory.has_lost_score:
                move = _first_scoring_move(rules, record, mask)
            if move == rules.END and not mask[rules.END]:
                move = greedy_move(rules, rating, record, mask, signed(memory.turn))
            may_be_forced = rules.RESIGN >= 0 and rules.TABLEAU < rules.PLACES
            memory.has_lost_score = may_be_forced and move != rules.END and _gain(rules, record, move) < 0
            memory.turn += 1
            actions[slot] = move

    return play_greedily


@compiled
def _first_scoring_move(rules: CompiledRules, record: Record, mask: np.ndarray) -> int:
    """Return `end` if the mask has no move that scores."""
    for move in range(rules.END):
        if mask[move] and _gain(rules, record, move) > 0:
            return move
    return rules.END


@compiled
def _gain(rules: CompiledRules, record: Record, move: int) -> int:
    trial = bits.scratch(1, rules.RECORD)
    trial[0] = record
    guess_stock(rules, trial[0])
    rules.play(trial[0], move)
    return signed(trial[0].score) - signed(record.score)
