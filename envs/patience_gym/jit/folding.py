"""Working out calls of `known_by_type` functions before Numba prunes its dead branches."""

from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions, get_definition, guard


@register_pass(mutates_CFG=False, analysis_only=False)
class FoldKnownByType(FunctionPass):
    _name = "fold_known_by_type"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code = state.func_ir
        has_changed = False
        for block in code.blocks.values():
            for statement in block.find_insts(ir.Assign):
                call = statement.value
                if not (isinstance(call, ir.Expr) and call.op == "call" and len(call.args) == 1):
                    continue
                called = guard(get_definition, code, call.func)
                function = called.value if isinstance(called, ir.Global | ir.FreeVar) else None
                argument = guard(get_definition, code, call.args[0])
                is_record = isinstance(argument, ir.Arg) and isinstance(state.args[argument.index], types.Record)
                if is_record and hasattr(function, "is_known_by_type"):
                    blank = np.zeros(1, state.args[argument.index].dtype).view(np.recarray)[0]
                    statement.value = ir.Const(function(blank), call.loc)  # type: ignore[misc]
                    has_changed = True
        if has_changed:
            code._definitions = build_definitions(code.blocks)
        return has_changed
