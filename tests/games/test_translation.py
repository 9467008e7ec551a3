"""Compiled rules give Python's answer or a RulesError, never another answer."""

import importlib.util
import itertools
import random
import re
import warnings

import pytest

from patience_gym import RulesError
from patience_gym.jit.compiler import kernel
from patience_gym.jit.translation import Translation

PRELUDE = """
import enum, math, random, types
import numpy as np

BYTES = np.arange(13, dtype=np.uint8) * 19
SMALL = np.arange(13, dtype=np.int8) - 6
WIDE = np.arange(13) ** 3
SINGLES = np.full(13, 0.1, np.float32)
TUPLE = (3, -1, 4, 1, -5)
LIST = [2, 7, 1, 8]
SET = {8, 1, 12}
DICT = {0: 1}
helper = types.ModuleType("helper")
helper.twice = lambda x: 2 * x
helper.LIMIT = 5

class Pile(enum.IntEnum):
    LEFT = 0
    RIGHT = 3

class Limits:
    HIGH = 9
    @staticmethod
    def half(x):
        return x // 2

def scaled(x, *, by=3, plus=1):
    return x * by + plus

def count(truths):
    total = 0
    for truth in truths:
        total += truth
    return total

class Base:
    width = 4
    def base(self, a):
        return a + self.width
"""
INPUTS = list(itertools.product(range(13), repeat=2))


def both_ways(tmp_path, bodies, prelude=""):
    """A class with a method of `a` and `b` for each body; and a function that calls the machine code of one."""
    lines = [PRELUDE, prelude, "class Mine(Base):", "    width, lent = 5, helper", "    def base(self, a): return -1"]
    for index, body in enumerate(bodies):
        statements = body.splitlines() if "return" in body else [f"return {body}"]
        lines += [f"    def rule{index}(self, a, b):", *(f"        {statement}" for statement in statements)]
    lines += ["    def pick(self, which, a, b):"]
    lines += [f"        if which == {index}: return float(self.rule{index}(a, b))" for index in range(len(bodies))]
    lines += ["        return 0.0\n"]
    path = tmp_path / "mine.py"
    path.write_text("\n".join(lines))
    spec = importlib.util.spec_from_file_location("mine", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    members = {name: member for cls in reversed(module.Mine.__mro__[:-1]) for name, member in vars(cls).items()}
    compiled = Translation(module.Mine, members, ["pick"], (), lambda name: None).expose(("unused",))
    return module.Mine(), kernel(lambda which, a, b: compiled(0).pick(which, a, b))


def python_says(rules, which, a, b):
    """None if Python raises, or NumPy wraps round."""
    with warnings.catch_warnings(action="error"):
        try:
            return rules.pick(which, a, b)
        except (ArithmeticError, LookupError, TypeError, ValueError, RuntimeWarning):
            return None


SAME = [
    "int(BYTES[a]) - int(BYTES[6]) < 0",
    "float(BYTES[a]) - BYTES[b]",
    "sum(i - 3 for i in range(BYTES[a] // 19))",
    "(a - b) // 3 + (a - b) % 5 + (a - b >> 1) + (a >> 10 * b)",
    "2.0 ** (a - 6) > 0",
    "a ** 2 - (-b) ** 3 + ~a",
    "any((one := x) > a and one < b for x in TUPLE)",
    "any(x > a for x in TUPLE) + all(x < b for x in LIST) + sum(x == a for x in SET)",
    "len([x for x in TUPLE if any(x + y == a for y in LIST)])",
    "sum(x for x in range(a) if all(x % a for a in (2, 3))) + a",
    "max(abs(x - a) for x in TUPLE) + count(x < b for x in LIST)",
    "near = (abs(x - a) for x in TUPLE)\nreturn sum(one < b for one in near)",
    "for x in SET:\n    return x + a\nreturn 0",
    "helper.twice(a) + helper.LIMIT + self.lent.twice(b) + Limits.half(Limits.HIGH)",
    "super().base(a) + super(Mine, self).base(b) + super().width + Base.base(self, a)",
    "scaled(a) + scaled(b, plus=a) + scaled(a, by=b)",
    "TUPLE[Pile.RIGHT + 1] + (a == Pile.RIGHT) + Pile.RIGHT.value * b",
    "counts = [0] * 13\ncounts[a] += 1\ncounts[b - 13] += 2\nreturn counts[a] + sum(TUPLE[1:3])",
    "round(a / 2) + math.floor(b / 3) + min(a, b, 4) + divmod(a - 7, 3)[0] + np.sum(WIDE[:a])",
]
REFUSED_WHEN_RUN = {
    "BYTES[a] - BYTES[6] < 0": r"does not fit NumPy's uint8: put int\(...\)",
    "BYTES[a] * 2 > 200": "does not fit NumPy's uint8",
    "2 ** (a - 6) > 0": "to the power -6 is a fraction",
    "(1 << 6 * a) > 5": "does not fit in 64 bits",
    "(a + 20) ** 13 % 7": "does not fit in 64 bits",
    "a << b - 1": "shift count -1 is negative",
    "[1, 2, 3][a] + [x for x in TUPLE][b]": "IndexError: there is no item",
    "a % b": "ZeroDivisionError",
}
REFUSED_WHEN_COMPILED = {
    "found = 0\nany((found := x) > a for x in TUPLE)\nreturn found": "`:=` cannot assign out of a generator",
    "near = (x - a for x in TUPLE)\nreturn sum(near) + sum(near)": "must be used once",
    "near = (x - a for x in TUPLE)\na += 1\nreturn sum(near)": "must be used once",
    "(twice := 2 * a) > b and twice < 9": "cannot use `:=` here",
    "np.random.randint(4)": "'randint' would make a deal differ each time",
    "random.random() < 0.5": "'random' would make a deal differ",
    "np.empty(3)[0]": "cannot use 'empty'",
    "DICT[0]": "cannot use 'DICT', a dict",
    "hash(a)": "cannot use 'hash'",
    "~(a > b)": "write `not`",
    "a is b": "compare numbers with ==",
    "SINGLES[a] == 0.1": "float32",
    "(BYTES + 200)[a]": "wraps round",
    "try:\n    return LIST[a]\nexcept Exception:\n    return 0": "cannot catch errors",
    "global TUPLE\nTUPLE = (a,)\nreturn a": "keep nothing of their own",
    "helper.thrice(a)": "helper has no attribute 'thrice'",
}


def test_ordinary_python_means_what_it_does_in_python(tmp_path):
    rules, compiled = both_ways(tmp_path, SAME)
    for which, body in enumerate(SAME):
        assert [compiled(which, *given) for given in INPUTS] == [rules.pick(which, *given) for given in INPUTS], body


def test_a_modules_own_function_is_not_taken_for_the_builtin_of_its_name(tmp_path):
    prelude = "def all(truths):\n    return count(truths) >= 2"
    _, compiled = both_ways(tmp_path, ["all(x > a for x in TUPLE)"], prelude)
    assert [compiled(0, a, 0) for a in range(5)] == [1, 1, 1, 0, 0]


def test_where_python_has_no_such_answer_the_line_is_named(tmp_path):
    rules, compiled = both_ways(tmp_path, list(REFUSED_WHEN_RUN))
    for which, fault in enumerate(REFUSED_WHEN_RUN.values()):
        refusals = []
        for given in INPUTS:
            try:
                assert compiled(which, *given) == python_says(rules, which, *given)
            except RulesError as error:
                refusals.append(error)
        assert 0 < len(refusals) < len(INPUTS)
        with pytest.raises(RulesError, match=rf"mine.py, line \d+, in Mine.rule{which}: .*{fault}"):
            raise refusals[0]


@pytest.mark.parametrize(("body", "fault"), REFUSED_WHEN_COMPILED.items(), ids=range(len(REFUSED_WHEN_COMPILED)))
def test_what_is_not_known_to_mean_the_same_is_refused(tmp_path, body, fault):
    with pytest.raises(RulesError, match=rf"mine.py, line \d+, in Mine.rule0: .*{fault}"):
        both_ways(tmp_path, [body])[1](0, 1, 2)


def number(rng, depth, names=("a", "b")):
    """A random expression."""
    if depth == 0:
        item = f"{rng.choice(['BYTES', 'SMALL', 'WIDE'])}[{rng.choice('ab')}]"
        return rng.choice([*names, *names, str(rng.randint(-3, 13)), "self.width", "(+Pile.RIGHT)", f"int({item})"])
    x, y, z = (number(rng, rng.randrange(depth), names) for _ in range(3))
    name = f"n{depth}"
    each = number(rng, depth - 1, (*names, name))
    items = rng.choice(["TUPLE", "LIST", "SET", "range(a)"])
    return rng.choice(
        [
            *(f"({x} {sign} {y})" for sign in ("+", "-", "-", "*", "//", "%", "&", "|", "^", ">>", "and", "or")),
            *(f"({x} {sign} {y} % 9)" for sign in ("<<", "**")),
            *(f"({x} {sign} {y})" for sign in ("<", "==", ">=")),
            f"({x} if {y} > {z} else -{y})",
            f"(not {x})",
            f"{rng.choice(['min', 'max'])}({x} + 0, {y} + 0)",
            f"abs({x} - {y})",
            f"TUPLE[{x} % 7 - 2]",
            f"({x} + 0 in {rng.choice(['TUPLE', 'LIST', 'SET', 'range(1, 9, 2)'])})",
            f"int(BYTES[b] {rng.choice('+-*&')} {x} % 40)",
            *(f"{kind}({each} for {name} in {items} if {name} != {x})" for kind in ("any", "all", "sum")),
            f"len([{name} for {name} in {items} if {each}])",
            f"scaled({x} + 0, plus={y} + 0)",
        ]
    )


@pytest.mark.parametrize("seed", range(2))
def test_generated_rules_give_pythons_answer_or_refuse_where_it_has_none(tmp_path, seed):
    rng = random.Random(seed)
    bodies = [number(rng, 3) for _ in range(40)]
    rules, compiled = both_ways(tmp_path, bodies)
    answered = 0
    compiled(-1, 0, 0)
    for (which, body), given in itertools.product(enumerate(bodies), INPUTS):
        expected = python_says(rules, which, *given)
        try:
            found = compiled(which, *given)
        except RulesError as error:
            found = expected if re.search("64 bits|is a fraction", str(error)) else None
        assert found == expected, (body, given)
        answered += expected is not None
    assert answered > 0.8 * len(bodies) * len(INPUTS)
