"""Compile helpers to LLVM IR only, which shortens the compilation of a kernel.

Numba optimizes every function and emits its machine code, and then repeats both in each caller.
The method names here are those of Numba's private base classes.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core import codegen, compiler


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """A library whose code is only ever linked into others."""

    def _optimize_final_module(self) -> None:
        """Leave the optimization to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        # Numba stores a function's Python environment in a variable, which must have an address.
        names = (variable.name for variable in self._final_module.global_variables)
        definitions = [
            f'@"{name}" = common global ptr null' for name in names if "NumbaEnv" in name
        ]
        self._codegen._add_module(llvm.parse_assembly("\n".join(definitions)))
        self._finalized = True


class HelperCompiler(compiler.Compiler):
    """Numba's pipeline, for a function that Python never calls in compiled form."""

    def define_pipelines(self) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()
