"""A specialist planner: a learned value, and a search of what can be done before the next unseen card."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from patience_agents.players.agent import Agent, Decision, State, at_most
from patience_agents.players.general_planner import GeneralPlanner
from patience_agents.search.learned_value import GenericPredictor
from patience_agents.search.network import read_network
from patience_agents.search.outcomes import OUTCOMES, shown_value
from patience_agents.specialists import tactics_for
from patience_agents.specialists.choices import CHOICE, Turn, evaluate_choices, final_outcomes, new_turn, play_choice
from patience_agents.specialists.evaluator import MAX_PLAN, Evaluator
from patience_agents.specialists.look_ahead import look_ahead
from patience_agents.specialists.protocols import Planning
from patience_agents.storage.checkpoint import Tensors
from patience_gym import Game
from patience_gym.lowlevel import (
    FEW_MOVES,
    CompiledRules,
    GameConfig,
    Record,
    bits,
    check_count,
    compiled,
    inlined,
    kernel_of,
    read_compact,
    scramble,
    stock_size,
)


def planner_agent(config: GameConfig, tensors: Tensors, settings: Mapping[str, Any]) -> Agent:
    """Return the general planner or the game's specialist, as a run's setting `features` says."""
    if settings["features"] == "generic":
        return GeneralPlanner(config, GenericPredictor(config, tensors), settings)
    return PlannerAgent(config, tensors, settings)


def make_evaluator(game: Game, tensors: Tensors, settings: Mapping[str, Any]) -> Evaluator:
    """Return a run's network and settings as kernels take them. Raises a ValueError if they do not fit the game."""
    shortfalls = np.array(settings["shortfalls"], np.int64)
    outcome_weights = np.array(settings["outcome_weights"], np.float64)
    if not shortfalls.shape == outcome_weights.shape == (OUTCOMES,):
        raise ValueError(f"shortfalls and outcome_weights must each list {OUTCOMES} numbers")
    detailed = bool(settings["detailed"])
    inputs = tactics_for(game, "planning").turn_size(game.playing_rules, detailed)
    return Evaluator(
        read_network(tensors, "value", inputs, OUTCOMES),
        shortfalls,
        outcome_weights,
        check_count("held_discards", settings["held_discards"], 0),
        check_count("beam", settings["beam"], 0),
        float(settings["effort"]),
        detailed,
    )


class PlannerAgent(Agent):
    """Plays a run's stored tensors. It keeps its plan, and plans afresh when that ends or the game departs from it."""

    MEMORY = np.dtype(
        [
            ("expected", np.uint64),  # a hash of the position in which the plan goes on
            ("played", np.uint16),
            ("length", np.uint16),
            ("chances", np.float32, OUTCOMES),  # at the end of the plan
            ("moves", np.uint8, MAX_PLAN),
        ],
        align=True,
    )
    values_the_ending = True
    probabilities_of = Agent._sure_choices

    def __init__(self, config: GameConfig, tensors: Tensors, settings: Mapping[str, Any]) -> None:
        super().__init__(config.game, config.rule_options)
        self.evaluator = make_evaluator(self.game, tensors, settings)
        if self.rules.STOCK_FACE_UP:
            self.evaluator = self.evaluator._replace(beam=0)
        states_a_chance = self.game.headline == "win_rate"
        self.value_unit, self.shown_weights = shown_value(self.evaluator.outcome_weights, states_a_chance)

    def act(self, compact: np.ndarray, masks: np.ndarray, state: State, deterministic: bool) -> np.ndarray:
        memory = state[1]
        actions = np.empty(len(compact), np.int64)
        later = self._new_turn() if self.evaluator.effort else None
        self._call(_playing_kernel, later, compact, masks, memory, actions)

        # A plan is made with every legal move. Where the mask leaves out its next one, the best that is left is played.
        barred = np.flatnonzero(masks[np.arange(len(masks)), actions] == 0)
        if len(barred):
            chances = self._chances_after(compact[barred], masks[barred])
            merits = np.where(masks[barred], chances @ self.evaluator.outcome_weights, -np.inf)
            actions[barred] = merits.argmax(axis=1)
            memory["chances"][barred] = chances[np.arange(len(barred)), actions[barred]]
            memory["moves"][barred, 0] = actions[barred]
            memory["played"][barred] = 1
            memory["length"][barred] = 1
        return actions

    def assess(self, compact: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's best CHOICE by the network alone, and the features of those that are not exact."""
        best = np.zeros(len(compact), CHOICE)
        features = np.zeros((len(compact), len(self.evaluator.network.first) - 1), np.float32)
        self._call(_assessing_kernel, compact, masks, best, features)
        return best, features

    def values_of(self, decision: Decision) -> np.ndarray:
        return decision.memory["chances"] @ self.shown_weights

    def action_values_of(self, decision: Decision) -> np.ndarray:
        """Its own move has the value of its plan, and each other move that of the best choice that starts with it."""
        chances = self._chances_after(decision.compact, decision.valued)
        chances[np.arange(len(chances)), decision.actions] = decision.memory["chances"]
        merits = chances @ self.evaluator.outcome_weights
        is_as_good = merits >= decision.of_choices(merits)[:, None]
        return at_most(np.where(is_as_good, np.inf, chances @ self.shown_weights), self.values_of(decision))

    def _chances_after(self, compact: np.ndarray, masks: np.ndarray) -> np.ndarray:
        chances = np.zeros((*masks.shape, OUTCOMES), np.float32)
        self._call(_move_assessing_kernel, compact, masks, chances)
        return chances

    def _call(self, make_kernel: Callable[..., Any], *arguments: Any) -> None:
        kernel = make_kernel(self.rules, tactics_for(self.game, "planning"))
        kernel(self.evaluator, self._new_turn(), *arguments)

    def _new_turn(self) -> Turn:
        turn = new_turn(self.rules, tactics_for(self.game, "planning"), self.evaluator)
        return turn._replace(record=self.new_record())


@inlined
def _hash_position(rules: CompiledRules, record: Record) -> np.uint64:
    """A hash of the top cards, the score and the size of the stock. Every move changes one of them."""
    hashed = np.uint64(record.dealt << 8 | record.score)
    for pile in range(rules.PLACES):
        hashed = scramble(hashed + np.uint64(record.top[pile]))
    return hashed


@compiled
def _write_chances(
    rules: CompiledRules, planning: Planning, evaluator: Evaluator, now: Turn, index: int, chances: np.ndarray
) -> None:
    """Write the chances of a choice that has been evaluated. Those of a line that was searched to the end are known."""
    if evaluator.beam and stock_size(now.record[0]) == 0:
        end = bits.scratch(1, rules.RECORD)
        play_choice(rules, planning, now, index, end)
        final_outcomes(rules, evaluator, end[0], chances)
    else:
        bits.copy_bytes(now.choices[index].chances, 0, chances, 0, OUTCOMES)


@cache
def _playing_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel_of("the planner")
    def follow_plans(
        evaluator: Evaluator,
        now: Turn,
        later: Turn | None,
        compact: np.ndarray,
        masks: np.ndarray,
        memories: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        record = now.record[0]
        for slot in range(len(compact)):
            memory = memories[slot]
            read_compact(rules, compact[slot], record)
            if masks[slot, rules.END]:
                actions[slot] = rules.END
                final_outcomes(rules, evaluator, record, memory.chances[:])
                continue

            is_on_course = memory.played < memory.length and memory.expected == _hash_position(rules, record)
            if not (is_on_course and masks[slot, memory.moves[memory.played]]):
                count, best = evaluate_choices(rules, planning, evaluator, now)
                if later is not None:  # With None, Numba does not compile this.
                    best = look_ahead(rules, planning, evaluator, now, count, best, later)
                memory.played = 0
                memory.length = planning.write_choice(rules, record, now.space, best, memory.moves[:])
                _write_chances(rules, planning, evaluator, now, best, memory.chances[:])

            actions[slot] = memory.moves[memory.played]
            memory.played += 1
            if memory.played < memory.length:  # Only a plan's last move can turn up an unseen card.
                rules.play(record, actions[slot])
                memory.expected = _hash_position(rules, record)

    return follow_plans


@cache
def _assessing_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel_of("the planner")
    def assess(
        evaluator: Evaluator, now: Turn, compact: np.ndarray, masks: np.ndarray, best: np.ndarray, features: np.ndarray
    ) -> None:
        record = now.record[0]
        for row in range(len(compact)):
            read_compact(rules, compact[row], record)
            choice = best[row]
            if masks[row, rules.END]:
                final_outcomes(rules, evaluator, record, choice.chances[:])
                choice.exact = True
            else:
                _, index = evaluate_choices(rules, planning, evaluator, now)
                choice.value, choice.exact = planning.evaluate_choice(
                    rules, evaluator, record, now.space, index, features[row], choice.chances[:]
                )

    return assess


@cache
def _move_assessing_kernel(rules: CompiledRules, planning: Planning) -> Callable[..., None]:
    @kernel_of("the planner")
    def assess_moves(
        evaluator: Evaluator, now: Turn, compact: np.ndarray, masks: np.ndarray, chances: np.ndarray
    ) -> None:
        record = now.record[0]
        legal = bits.scratch(FEW_MOVES, np.int8)
        for row in range(len(compact)):
            for move in range(rules.END):
                if not masks[row, move]:
                    continue
                read_compact(rules, compact[row], record)
                after = chances[row, move]
                if planning.list_move(rules, evaluator, record, now.space, move):
                    planning.evaluate_choice(rules, evaluator, record, now.space, 0, now.features, after)
                    continue
                rules.play(record, move)
                if rules.mark_legal(record, legal):
                    _, best = evaluate_choices(rules, planning, evaluator, now)
                    _write_chances(rules, planning, evaluator, now, best, after)
                else:
                    final_outcomes(rules, evaluator, record, after)

    return assess_moves
