"""Holding the machine code to a game's class, which as plain Python is the truth."""

import io
import itertools
import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from functools import cache
from typing import Any

import numpy as np

from patience_gym.cards import PACK
from patience_gym.game import Game
from patience_gym.jit.compiler import RULES_IN_PYTHON, kernel_of
from patience_gym.jit.mistakes import located
from patience_gym.rules import Rules, RulesError
from patience_gym.rules.by_address import attach, describe, rules_kernel
from patience_gym.rules.derived import plain_functions, translate
from patience_gym.rules.inheritance import claimed
from patience_gym.rules.kinds import Action, Move
from patience_gym.rules.positions import read_position, spell
from patience_gym.rules.record import Record, gather, record_at

FIRST_SECONDS = 0.4  # for machine code that has not passed with these options before
LATER_SECONDS = 0.02
LONGEST_GAME = 100  # steps; one that wanders shows nothing new
RESIGNING = 0.05  # so that games get somewhere, `resign` is among the choices only this often
_LAY_OUT = -1


def verify(game: Game, rule_options: Mapping[str, Any]) -> None:
    """Compile a game and, once in a process, raise RulesError if it does not play as its class does."""
    describe(game.rules)
    if not RULES_IN_PYTHON:
        _verify(game, tuple(rule_options.items()))


@cache
def _verify(game: Game, options: tuple[tuple[str, Any], ...]) -> None:
    files: Any = rules_kernel(game.rules)._cache  # type: ignore[attr-defined]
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
    """Play a random game for each seed both ways, for at most so long once all is compiled."""
    both, deadline = _SideBySide(game, rule_options), None
    for seed in seeds:
        rng = np.random.default_rng(seed)
        both.shuffle(rng.permutation(PACK))
        legal = both.play(_LAY_OUT)
        deadline = deadline or time.perf_counter() + seconds
        for _ in range(LONGEST_GAME):
            if time.perf_counter() > deadline:
                return
            if not len(legal):
                break
            legal = legal if rng.random() < RESIGNING else legal[legal != game.rules.RESIGN]
            legal = both.play(int(legal[rng.integers(len(legal))]))


@kernel_of("the engine")
def _play_and_ask(description: int, records: np.ndarray, mask: np.ndarray, move: int) -> tuple[bool, int, int]:
    rules, record = attach(description, records), records[0]
    if move == _LAY_OUT:
        gather(record)
        rules.lay_out(record)
        record.score = rules.count_score(record)
    else:
        rules.play(record, move)
    return rules.mark_legal(record, mask), rules.count_score(record), rules.perfect_score(record)


class _SideBySide:
    """Slot 0 is played by the class, and slot 1 by the machine code."""

    def __init__(self, game: Game, rule_options: Mapping[str, Any]) -> None:
        self.game, self.definition, self.plain = game, game.definition, plain_functions(game.definition)
        self.records, self.masks = game.new_records(2, rule_options), np.zeros((2, game.rules.END + 1), np.int8)
        self.before = self.records[:1].copy()
        self.views = [record_at(self.records.dtype, self.records[slot:].ctypes.data) for slot in range(2)]

    def shuffle(self, deck: np.ndarray) -> None:
        self.records["deck"] = deck
        gather(self.views[0])

    def play(self, move: int) -> np.ndarray:
        """Returns the legal moves, of which there are none once the game is over."""
        record, plain, action = self.views[0], self.plain, None if move == _LAY_OUT else self.game.actions[move]
        self.before.view(np.uint8)[:] = self.records[:1].view(np.uint8)
        with np.errstate(over="raise"):
            self._ask(plain["play"], self.before, move) if action else self._ask(plain["lay_out"], self.before)
            score = record.score = self._ask(plain["count_score"], self.records)
            goes_on = bool(self._ask(plain["mark_legal"], self.records, self.masks[0]))
            perfect = self._ask(plain["perfect_score"], self.records)
        try:
            answers = _play_and_ask(describe(self.game.rules), self.records[1:], self.masks[1], move)
        except (ArithmeticError, LookupError) as error:
            raise self._difference("its rules", self.records, "no error", repr(error)) from None

        if _cards_of(record) != _cards_of(self.views[1]):
            results = (spell(read_position(record, self.game.rules.PLACES)) for record in self.records)
            raise self._difference(
                _call_of(self.definition, action, "") if action else "lay_out", self.before, *results
            )
        for method, ours, theirs in (
            ("score", score, answers[1]),
            ("score", score, self.views[1].score),
            ("perfect_score", perfect, answers[2]),
        ):
            if ours != theirs:
                raise self._difference(method, self.records, ours, theirs)
        allowed, theirs = self.masks[:, :-1]
        if (goes_on or answers[0]) and allowed.tobytes() != theirs.tobytes():
            first = int(np.flatnonzero(allowed != theirs)[0])
            method = _call_of(self.definition, self.game.actions[first], "can_")
            raise self._difference(method, self.records, bool(allowed[first]), bool(theirs[first]))
        if goes_on != answers[0]:
            endings = ("that the game goes on" if answer else "that it is over" for answer in (goes_on, answers[0]))
            methods = [name for name in ("is_idle", "idle_moves_help", "ends_early") if self._overrides(name)]
            raise self._difference(" or ".join(methods) or "the legal moves", self.records, *endings)
        return allowed.nonzero()[0][: None if goes_on else 0]

    def _overrides(self, name: str) -> bool:
        return getattr(self.definition, name) is not getattr(Rules, name)

    def _ask(self, function: Callable[..., Any], records: np.ndarray, *given: Any) -> Any:
        try:
            return function(self.views[0], *given)
        except Exception as error:
            raise RulesError(f"{explain_error(self.definition, error)}\nThat was at {self._at(records)}") from None

    def _at(self, records: np.ndarray) -> str:
        return spell(read_position(records[0], self.game.rules.PLACES))

    def _difference(self, method: str, records: np.ndarray, ours: object, theirs: object) -> RulesError:
        tuned = claimed(self.definition, "tuned")
        culprit = f"the machine code, with {tuned}," if tuned else "the machine code"
        return RulesError(
            f"{self.game.id}: the class and its machine code disagree on {method}, at {self._at(records)}. "
            f"As Python it gives {ours}, but {culprit} gives {theirs}"
        )


def explain_error(definition: type[Rules], error: Exception) -> str:
    """An error that a class raised as Python, with the innermost line that its author wrote."""
    cause = str(error) if isinstance(error, RulesError) else f"{type(error).__name__}: {error}"
    copies = {original.__code__: copy for original, copy in translate(definition).originals.items()}
    frames = [(copies.get(frame.f_code), frame, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(copy, frame.f_globals) for copy, frame, _ in frames if copy]
    if not own:
        return cause
    copy, scope = next((one for one in reversed(own) if not one[0].label.startswith("Rules.")), own[-1])
    return str(located(copy, [line for _, frame, line in frames if frame.f_globals is scope][-1], cause))


def _cards_of(record: Record) -> tuple[bytes, ...]:
    extension = bytes(record.heights), bytes(record.passes), bytes(record.resigned)
    return bytes(record.top), bytes(record.under), bytes(record.deck)[record.dealt :], *extension


def _call_of(definition: type[Rules], move: Action, prefix: str) -> str:
    if not isinstance(move, Move):
        return f"{'whether it allows' if prefix else 'the move'} {move.name}"
    return f"{prefix}{move.kind.name}({', '.join(map(str, ['table', *move.arguments(definition.piles)]))})"
