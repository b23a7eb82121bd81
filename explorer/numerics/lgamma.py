"""A `math.lgamma` that threads can call side by side.

C's writes the sign of Γ to one global variable, at which the cores take turns. Two are then no quicker than one.
"""

from functools import cache
from typing import Any

from llvmlite import binding

_WITH_OWN_SIGN = """
declare double @lgamma_r(double, ptr)

define double @with_own_sign(double %x) {
    %sign = alloca i32
    %value = call double @lgamma_r(double %x, ptr %sign)
    ret double %value
}
"""


@cache  # which also keeps the code in memory
def use_reentrant_lgamma() -> Any:
    """For all code that numba compiles or loads from now on, users' models included. The values are the same."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(_WITH_OWN_SIGN), machine)
    if binding.address_of_symbol("lgamma_r"):  # Windows has neither it nor the variable
        binding.add_symbol("lgamma", engine.get_function_address("with_own_sign"))
    return engine
