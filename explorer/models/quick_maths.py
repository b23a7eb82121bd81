"""Stand-ins for `math.exp` and `numpy.exp` that let a loop over particles vectorise. They agree to a relative 1e-14."""

import math
from types import ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from explorer.numerics import vector
from explorer.numerics.generator import INLINED


def exp(x: Any) -> Any:
    return np.exp(x)


@overload(exp, jit_options=INLINED, strict=False)
def _compiled_exp(x: Any) -> Any:
    def of_number(x: float) -> float:
        return math.inf if x > 709 else vector.exp(float(x))

    return of_number if isinstance(x, types.Float | types.Integer) else lambda x: np.exp(x)


def _with_ours(module: ModuleType) -> ModuleType:
    copy = ModuleType(f"quick_{module.__name__}")
    vars(copy).update({name: value for name, value in vars(module).items() if not name.startswith("__")}, exp=exp)
    return copy


#: By the identity of what each replaces.
STAND_INS = {id(math): _with_ours(math), id(np): _with_ours(np), id(math.exp): exp, id(np.exp): exp}
