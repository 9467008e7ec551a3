"""From a game's class to its `CompiledRules`, which are kept until the class is edited."""

from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, cast

from patience_gym.jit.compiler import RULES_IN_PYTHON, inlined
from patience_gym.jit.conversions import signed
from patience_gym.jit.fingerprint import fingerprint
from patience_gym.jit.mistakes import RulesError
from patience_gym.jit.translation import Translation
from patience_gym.rules import facts
from patience_gym.rules.asking import reads_relations, relations_of
from patience_gym.rules.base import CLAIMS, Rules, members_of, options_of, pack_of
from patience_gym.rules.constants import constants
from patience_gym.rules.contract import must_return
from patience_gym.rules.debugging import calling_python
from patience_gym.rules.dominances import as_methods, unmet_precondition
from patience_gym.rules.functions import Functions, functions_for, with_play
from patience_gym.rules.inheritance import claimed, rule_sheet
from patience_gym.rules.objections import check_position
from patience_gym.rules.protocol import CompiledRules
from patience_gym.rules.record import Record
from patience_gym.rules.table import METHODS

_PLACES = "the_reserve", "the_cell", "the_waste", "the_foundation"
_ASKED_FOR = *(name for name in members_of(Rules) if name != "dominances"), "piles", "moves", "perfect_score"
_latest: dict[type[Rules], tuple[Translation, str]] = {}  # of each class, with a digest of all that it says
_functions: dict[tuple[type[Rules], str], Functions] = {}
_modules: dict[tuple[type[Rules], str, bool], CompiledRules] = {}


def derive(definition: type[Rules], tuned: bool = True) -> CompiledRules:
    """The class as it is now. With `tuned`, the functions that it names take the place of the derived ones."""
    _, label = _read(definition)
    key = definition, label, tuned
    if key not in _modules:
        _modules[key] = _build(definition, label, claimed(definition, "tuned") if tuned else None)
    return _modules[key]


def is_current(definition: type[Rules], rules: CompiledRules) -> bool:
    """Whether `derive` would give these, with no edit since to the class or to anything that it uses."""
    translation, label = _latest[definition]
    return translation.is_current and _modules.get((definition, label, True)) is rules


def translate(definition: type[Rules]) -> Translation:
    return _read(definition)[0]


def plain_functions(definition: type[Rules]) -> Functions:
    """Called from Python, these run the class itself. Kernels get its translation."""
    translation, label = _read(definition)
    if (definition, label) not in _functions:
        game = translation.expose(("_record",))
        _functions[definition, label] = functions_for(definition, game, _dominances_in_force(definition), label)
    return _functions[definition, label]


def _read(definition: type[Rules]) -> tuple[Translation, str]:
    """Its translation, and a label with a digest of all that it says."""
    if definition in _latest and _latest[definition][0].is_current:
        return _latest[definition]

    options = options_of(definition)
    members = members_of(definition)
    for name in _PLACES:
        if isinstance(members[name], property):
            members[name] = getattr(definition(), name)
    for index, option in enumerate(options):
        members[option.name] = property(_option_reader(index, option.default))
    dominances = _dominances_in_force(definition)
    judges = as_methods(dominances) if dominances else {}
    returns = partial(must_return, uses_relations=reads_relations(definition))
    translation = Translation(definition, members | judges, (*_ASKED_FOR, *judges), METHODS, returns)

    claims = [claimed(definition, claim) for claim in CLAIMS if claim != "dominances"]
    digest = fingerprint(
        translation.label,
        tuple(definition.moves),
        options,
        [getattr(claim, "__name__", claim) for claim in claims],
        [one.dominance for one in dominances],
        definition.shuffle,
        rule_sheet(definition),
        RULES_IN_PYTHON,
    )
    _latest[definition] = translation, f"{definition.__name__}_{digest}"
    return _latest[definition]


def _dominances_in_force(definition: type[Rules]) -> tuple[Any, ...]:
    relations = relations_of(definition)
    listed = claimed(definition, "dominances")
    return tuple(one for one in listed if not unmet_precondition(one, definition, relations))


def _build(definition: type[Rules], label: str, tuning: str | None) -> CompiledRules:
    relations = relations_of(definition)
    tuned = vars(resolve_name(tuning)) if tuning else {}
    if "write_pile_facts" in tuned and not claimed(definition, "pile_facts"):
        raise RulesError(
            f"{definition.__name__}: `tuned` only makes a game quicker, but {tuning} describes its piles too. "
            f'Add pile_facts = "{tuning}" or, for the usual facts, tuned = None'
        )
    members: dict[str, Any] = {
        **plain_functions(definition),
        "check_position": partial(check_position, definition, relations, tuned.get("explain_position")),
        **{name: value for name, value in tuned.items() if not name.startswith("__")},
        **constants(definition, relations),
        **_pile_facts(definition, relations.places),
        "DOMINANCES": _dominances_in_force(definition),
        "shuffle": _shuffle(definition),
    }
    if tuning:
        label = f"{label}_tuned"
    if "play" in tuned:  # which keeps the score as it goes
        members |= {"move_cards": tuned["play"], "keep_score": _leave_score}
    elif "count_score" in tuned:
        members = with_play(members, label)
    if RULES_IN_PYTHON:
        name = f"{definition.__module__}.{definition.__qualname__}.{label}"
        actions = len(members["ACTIONS"])
        members |= calling_python(plain_functions(definition), name, members["RECORD"], actions)
    return _as_module(label, definition.__name__, members)


def _pile_facts(definition: type[Rules], places: int) -> dict[str, Any]:
    home = claimed(definition, "pile_facts")
    if home is None:
        return {
            "PILE_FACTS": facts.PILE_FACTS,
            "write_pile_facts": facts.usual_facts(places, pack_of(definition).suit_bits),
        }
    own = resolve_name(home)
    return {"PILE_FACTS": tuple(own.PILE_FACTS), "write_pile_facts": own.write_pile_facts}


def _shuffle(definition: type[Rules]) -> Any:
    """The class names a compiled function of the record and the random state, or one that makes that from the class."""
    named = resolve_name(definition.shuffle)
    code = getattr(named, "py_func", named).__code__
    return named(definition) if code.co_argcount == 1 else named


@inlined
def _leave_score(record: Record) -> None:
    pass


def _as_module(name: str, title: str, members: dict[str, Any]) -> CompiledRules:
    """The notice of compiling gives the `title`."""
    rules = ModuleType(name)

    def attach(description: Any, records: Any) -> ModuleType:
        return rules

    attach.__qualname__ = f"{name}.attach"
    vars(rules).update(members, title=title, attach=inlined(attach))
    return cast(CompiledRules, rules)


def _option_reader(index: int, default: object) -> Any:
    def flag(rules: Rules) -> bool:
        return rules._record.options[index] != 0

    def number(rules: Rules) -> int:
        return signed(rules._record.options[index])

    reader = flag if isinstance(default, bool) else number
    reader.__qualname__ = f"option{index}"
    return reader
