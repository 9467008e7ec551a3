"""Checking a game's machine code against its class, which as plain Python is the truth."""

import io
import itertools
import time
import traceback
from collections.abc import Iterable, Mapping
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np

from patience_gym.engine.states import copy_records
from patience_gym.game import Game
from patience_gym.jit.compiler import RULES_IN_PYTHON, cache_of, kernel_of
from patience_gym.jit.mistakes import located
from patience_gym.rules import Rules, RulesError
from patience_gym.rules.by_address import attach, describe, rules_kernel
from patience_gym.rules.derived import plain_functions, translate
from patience_gym.rules.inheritance import claimed, overrides
from patience_gym.rules.kinds import Move
from patience_gym.rules.positions import spell
from patience_gym.rules.record import Record, gather, record_at

FIRST_SECONDS = 0.4  # for machine code that has not passed with these options before
LATER_SECONDS = 0.02
LONGEST_GAME = 100  # steps; a game that wanders for longer shows nothing new
RESIGNING = 0.05  # so that games get somewhere, `resign` is among the choices only this often
_LAY_OUT = -1  # as a move


def verify(game: Game, rule_options: Mapping[str, Any]) -> None:
    """Compile a game and, once in a process, raise RulesError if it does not play as its class does."""
    describe(game.rules)
    if not RULES_IN_PYTHON:
        _verify(game, tuple(rule_options.items()))


@cache
def _verify(game: Game, options: tuple[tuple[str, Any], ...]) -> None:
    files = cache_of(rules_kernel(game.rules))
    has_passed = files.has_note(options)
    try:
        with redirect_stdout(io.StringIO()):  # a rule may print
            compare_with_class(game, dict(options), itertools.count(), LATER_SECONDS if has_passed else FIRST_SECONDS)
    except RulesError:
        files.discard()
        raise
    if not has_passed:
        files.add_note(options)


def compare_with_class(
    game: Game, rule_options: Mapping[str, Any], seeds: Iterable[int], seconds: float = np.inf
) -> None:
    """Play a random game for each seed, both ways. Stop after so many seconds, not counting the time to compile."""
    both = _SideBySide(game, rule_options)
    deadline = None
    for seed in seeds:
        rng = np.random.default_rng(seed)
        legal = both.deal(rng.permutation(game.pack.codes))
        deadline = deadline or time.perf_counter() + seconds
        for _ in range(LONGEST_GAME):
            if time.perf_counter() > deadline:
                return
            if not len(legal):
                break
            legal = both.play(pick_move(game, legal, rng))


def pick_move(game: Game, legal: np.ndarray, rng: np.random.Generator) -> int:
    """Return one of these actions at random, but seldom `resign`."""
    if rng.random() >= RESIGNING and len(legal) > 1:
        legal = legal[legal != game.rules.RESIGN]
    return int(legal[rng.integers(len(legal))])


@kernel_of("the engine")
def _play_and_ask(description: int, records: np.ndarray, mask: np.ndarray, move: int) -> tuple[bool, int, int]:
    rules = attach(description, records)
    record = records[0]
    if move == _LAY_OUT:
        gather(record)
        rules.lay_out(record)
        record.score = rules.count_score(record)
    else:
        rules.play(record, move)
    return rules.mark_legal(record, mask), rules.count_score(record), rules.perfect_score(record)


class _SideBySide:
    """One game in two records. The class plays in the first, and the machine code in the second."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        self.game = game
        self.functions = plain_functions(game.definition)
        self.records = game.new_records(2, rule_options)
        self.masks = np.zeros((2, len(game.moves)), np.int8)
        self.plain = record_at(self.records.dtype, self.records.ctypes.data)
        self.compiled = record_at(self.records.dtype, self.records[1:].ctypes.data)

    def deal(self, deck: np.ndarray) -> np.ndarray:
        """Begin a game, and return its legal moves."""
        self.records["deck"] = deck
        gather(self.plain)
        return self.play(_LAY_OUT)

    def play(self, move: int) -> np.ndarray:
        """Play a move both ways, and return the legal moves. A game that is over has none."""
        before = copy_records(self.records)
        with np.errstate(over="raise"):
            if move == _LAY_OUT:
                self._ask("lay_out", before)
            else:
                self._ask("play", before, move)
            score = self._ask("count_score", self.records)
            self.plain.score = score
            goes_on = bool(self._ask("mark_legal", self.records, self.masks[0]))
            perfect = self._ask("perfect_score", self.records)
        try:
            compiled_goes_on, compiled_score, compiled_perfect = _play_and_ask(
                describe(self.game.rules), self.records[1:], self.masks[1], move
            )
        except (ArithmeticError, LookupError) as error:
            raise self._difference("its rules", self.records, "no error", repr(error)) from None

        if _cards_of(self.plain) != _cards_of(self.compiled):
            method = "lay_out" if move == _LAY_OUT else self._call_of(move, "", "the move")
            raise self._difference(method, before, self._spell(self.records), self._spell(self.records[1:]))
        for answer in (compiled_score, self.compiled.score):
            if answer != score:
                raise self._difference("score", self.records, score, answer)
        if perfect != compiled_perfect:
            raise self._difference("perfect_score", self.records, perfect, compiled_perfect)
        legal, compiled_legal = self.masks[:, :-1] != 0
        if goes_on or compiled_goes_on:
            for action in np.flatnonzero(legal != compiled_legal):
                method = self._call_of(action, "can_", "whether it allows")
                raise self._difference(method, self.records, legal[action], compiled_legal[action])
        if goes_on != compiled_goes_on:
            endings = {True: "that the game goes on", False: "that it is over"}
            suspects = ("is_idle", "idle_moves_help", "ends_early")
            own = [name for name in suspects if overrides(self.game.definition, name)]
            method = " or ".join(own) or "the legal moves"
            raise self._difference(method, self.records, endings[goes_on], endings[compiled_goes_on])
        return np.flatnonzero(legal & goes_on)

    def _ask(self, function: str, records: np.ndarray, *arguments: Any) -> Any:
        """Call the class as Python. An error is reported at the position in `records`."""
        try:
            return self.functions[function](self.plain, *arguments)
        except Exception as error:
            raise RulesError(
                f"{explain_error(self.game.definition, error)}\nThat was at {self._spell(records)}"
            ) from None

    def _spell(self, records: np.ndarray) -> str:
        return spell(self.game.position_of(records[0]))

    def _call_of(self, move: Any, prefix: str, in_words: str) -> str:
        """The call of the class's own method for a move. One that has no such method is named in words."""
        action = self.game.actions[move]
        if not isinstance(action, Move) or action.kind.reads:
            return f"{in_words} {action.name}"
        arguments = ["table", *map(str, action.arguments(self.game.definition.piles))]
        return f"{prefix}{action.kind.name}({', '.join(arguments)})"

    def _difference(self, method: str, records: np.ndarray, plain: object, compiled: object) -> RulesError:
        tuned = claimed(self.game.definition, "tuned")
        culprit = f"the machine code, with {tuned}," if tuned else "the machine code"
        return RulesError(
            f"{self.game.id}: the class and its machine code disagree on {method}, at {self._spell(records)}. "
            f"As Python it gives {plain}, but {culprit} gives {compiled}"
        )


def cause_of(error: Exception) -> str:
    """An error's message, with its type unless it is a RulesError."""
    return str(error) if isinstance(error, RulesError) else f"{type(error).__name__}: {error}"


def explain_error(definition: type[Rules], error: Exception) -> str:
    """Describe an error that a class raised as Python, with the innermost line that its author wrote."""
    copies = {original.__code__: copy for original, copy in translate(definition).originals.items()}
    frames = list(traceback.walk_tb(error.__traceback__))
    methods = [frame for frame, _ in frames if frame.f_code in copies]
    if not methods:
        return cause_of(error)
    own_methods = [frame for frame in methods if not copies[frame.f_code].label.startswith("Rules.")]
    method = (own_methods or methods)[-1]
    lines = [line for frame, line in frames if frame.f_globals is method.f_globals]
    return str(located(copies[method.f_code], lines[-1], cause_of(error)))


def _cards_of(record: Record) -> list[bytes]:
    fields = record.top, record.under, record.deck[record.dealt :], record.heights, record.passes, record.resigned
    return [bytes(field) for field in fields]
