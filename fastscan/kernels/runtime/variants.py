"""Select at run time among functions that were specialized for different constants."""

from collections.abc import Callable, Mapping
from typing import Any

from numba import types
from numba.core import cgutils

from fastscan.kernels.runtime.jit import intrinsic


def make_switch(helpers: Mapping[int, Callable[[Any], int]]) -> Any:
    """Return the intrinsic `(key, argument)`, which returns `helpers[key](argument)`.

    Nested functions could do the same, but LLVM would optimize the innermost once for each level.
    """

    @intrinsic
    def call_helper(typing_context: Any, key: Any, argument: Any) -> Any:
        function_types = {
            key: typing_context.resolve_value_type(function) for key, function in helpers.items()
        }
        signatures = {
            key: typing_context.resolve_function_type(function_type, (argument,), {})
            for key, function_type in function_types.items()
        }

        def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            key_value, argument_value = arguments
            result = cgutils.alloca_once_value(builder, key_value.type(0))
            for key, function_type in function_types.items():
                with builder.if_then(builder.icmp_signed("==", key_value, key_value.type(key))):
                    function = context.get_function(function_type, signatures[key])
                    builder.store(function(builder, [argument_value]), result)
            return builder.load(result)

        return types.int64(types.int64, argument), generate_code

    return call_helper
