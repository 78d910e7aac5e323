"""Numba's compiler, less the work whose result no kernel uses.

It would make machine code of each helper, and again once that is inlined. The kernels come out the same.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _KernelCode(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:  # most are, and setting up the passes is what takes time
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _HelperCode(_KernelCode):
    def _optimize_final_module(self) -> None:
        """Then set the code aside for kernels to link. Only its environment, which Numba looks up, is compiled now."""
        super()._optimize_final_module()
        self._finalized = True
        variables = self._get_module_for_linking().global_variables
        self._final_module = binding.parse_assembly("\n".join(str(v) for v in variables if "NumbaEnv" in v.name))


class Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _HelperCode if self.state.flags.forceinline else _KernelCode
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
