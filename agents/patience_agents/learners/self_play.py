"""The planner's own games, and the examples that it learns from them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from patience_agents.tactics.choosing import Turn, follow_choice, judge_choices
from patience_agents.tactics.outcomes import MAX_PLAN, MAX_RIVALS, OUTCOMES, Judge, known_outcomes
from patience_agents.tactics.roles import Planning
from patience_gym.cards import PACK
from patience_gym.engine.kernels import advance, is_won
from patience_gym.jit import bits
from patience_gym.jit.compiler import inlined, kernel
from patience_gym.rules.roles import CompiledRules

MAX_TURNS = PACK  # each turn deals, or moves a card that never makes progress again

NOTE = np.dtype(
    [
        ("ranked", np.int16, 1 + MAX_RIVALS),  # the best choices, from the one that was played
        ("choices", np.int16),  # how many are ranked; 0 if there is nothing to learn
        ("stake", np.float32),
        ("predicted", np.float32, OUTCOMES),
        ("next_predicted", np.float32, OUTCOMES),
        ("target", np.float32, OUTCOMES),
    ],
    align=True,
)


@cache
def play_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel
    def play_out(
        judge: Judge,
        now: Turn,
        td_lambda: float,
        tables: np.ndarray,
        masks: np.ndarray,
        positions: np.ndarray,
        notes: np.ndarray,
        won: np.ndarray,
    ) -> None:
        """Play each game to its end, keeping each turn's position, and a note with its λ-return."""
        moves, end = bits.scratch(MAX_PLAN, np.uint8), rules.END
        for slot in range(len(tables)):
            table, mask, turns = tables[slot], masks[slot], 0
            while not mask[end]:
                now.table[0] = positions[slot, turns] = table
                count, best = judge_choices(rules, planning, judge, now)
                for move in moves[: planning.write_choice(rules, table, now.space, best, moves)]:
                    advance(rules, table, mask, move, False)
                _note_choices(now.choices, count, best, notes[slot], turns)
                turns += 1
            table.steps = max(table.steps, 1)  # a dead deal takes the step `end`
            won[slot] = is_won(rules, table)
            _note_returns(judge, rules.perfect_score(table) - table.score, td_lambda, notes[slot, :turns])

    return play_out


@inlined
def _note_choices(choices: np.ndarray, count: int, best: int, notes: np.ndarray, turn: int) -> None:
    note = notes[turn]
    note.choices, note.stake = 0 if choices[best].exact else min(count, 1 + MAX_RIVALS), choices[best].worth
    bits.copy_bytes(choices[best].chances, 0, note.predicted, 0, OUTCOMES)
    for place in range(note.choices):
        note.ranked[place], choices[best].worth = best, -1
        for index in range(count):
            best = index if choices[index].worth > choices[best].worth else best


@inlined
def _note_returns(judge: Judge, shortfall: int, td_lambda: float, notes: np.ndarray) -> None:
    ending = bits.scratch(OUTCOMES, np.float32)
    known_outcomes(judge, shortfall, ending)
    for outcome in range(OUTCOMES):
        predicted = returned = ending[outcome]
        for turn in range(len(notes) - 1, -1, -1):
            note = notes[turn]
            note.next_predicted[outcome], note.target[outcome] = predicted, returned
            predicted = note.predicted[outcome]
            returned = (1 - td_lambda) * predicted + td_lambda * returned if note.choices else predicted


@cache
def example_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel
    def write_examples(
        judge: Judge,
        now: Turn,
        later: Turn,
        positions: np.ndarray,
        notes: np.ndarray,
        features: np.ndarray,
        targets: np.ndarray,
    ) -> None:
        """A rival meets the cards that the played choice met, and is then taken to have had the same luck."""
        for turn in range(len(notes)):
            now.table[0], note = positions[turn], notes[turn]
            planning.list_choices(rules, judge, now.table[0], now.space)
            for place in range(min(note.choices, features.shape[1])):
                index, target = np.int64(note.ranked[place]), targets[turn, place]
                planning.judge_choice(rules, judge, now.table[0], now.space, index, features[turn, place], target)
                bits.copy_bytes(note.target, 0, target, 0, OUTCOMES)
                if place:
                    sequel = later.choices[follow_choice(rules, planning, judge, now, index, later)]
                    for outcome in range(OUTCOMES):
                        target[outcome] += sequel.chances[outcome] - note.next_predicted[outcome]

    return write_examples
