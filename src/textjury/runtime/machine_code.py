"""From LLVM's IR to running code.

Numba optimizes and emits each function, and then again within each of its callers. Here that happens once for each
kernel, with its helpers inlined. Kernels call each other by name, as C functions in separate files do.
"""

import ctypes
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from numba.core import codegen, environment
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


class Draft(codegen.JITCodeLibrary):
    """The IR of a function and its helpers. Numba can link it into a caller, but gets no machine code from it."""

    codegen: Any = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        """Without this round, before inlining, some kernels run a quarter slower."""
        if module.name != "wrapper":  # which only unpacks Python's arguments
            super()._optimize_functions(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Piece(NamedTuple):
    """One function's object file."""

    content: bytes
    constants: dict[str, list[Any]]  # the Python objects that it uses, by the name of its pointer to them
    lasting: bool  # False if it holds addresses that are good only in this process


type Program = dict[str, Piece]  # by the function's name, each after those that it calls

_programs: dict[str, Program] = {}
_loaded: dict[str, list[Any]] = {}  # each piece's constants, which this keeps alive


def emit(draft: Any, function: str, name: str, *, quickly: bool = False) -> Program:
    """Compile a draft's function under a new name. The kernels that it calls must be loaded already.

    Doing it `quickly` takes a quarter of the time, and suits code without loops.
    """
    draft._ensure_finalized()
    module, generator = draft._final_module, draft._codegen
    for other in _defined(module):
        if other.name != function:  # Numba's runtime is loaded once, for all
            other.linkage = "available_externally" if other.name.startswith("NRT_") else "internal"
    module.get_function(function).name = name
    for pointer in _pointers_to_constants(module):
        pointer.linkage = "linkonce_any"  # so that it is dropped if unused
    _optimize(module, generator, quickly)
    constants = {}
    for number, pointer in enumerate(_pointers_to_constants(module)):
        constants[f"{name}.{number}"] = environment.lookup_environment(pointer.name).consts
        pointer.name = f"{name}.{number}"
    lasting = not any(value.name.startswith("numba.dynamic.globals") for value in module.global_variables)
    callees = {own: piece for callee in module.functions for own, piece in _programs.get(callee.name, {}).items()}
    machine = _quick_machine(generator) if quickly else generator._tm
    return callees | {name: Piece(machine.emit_object(module), constants, lasting)}


def load(program: Program) -> int:
    """The address of its last function."""
    rtsys.initialize(cpu_target.target_context)
    engine = cpu_target.target_context.codegen()._engine._ee
    for name, piece in program.items():
        if name not in _loaded:
            engine.add_object_file(llvm.ObjectFileRef.from_data(piece.content))
            engine.finalize_object()
            _loaded[name] = [
                _hand_over(own, engine.get_global_value_address(at)) for at, own in piece.constants.items()
            ]
    _programs[name] = program
    return engine.get_function_address(name)


def _optimize(module: Any, generator: Any, quickly: bool) -> None:
    if quickly:
        passes, builder = llvm.create_new_module_pass_manager(), generator._pass_builder()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
    else:
        passes, builder = generator._module_pass_manager()
    passes.run(module, builder)


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


@cache
def _quick_machine(generator: Any) -> Any:
    options = {"opt": 0}
    generator._customize_tm_options(options)
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**options)


def _pointers_to_constants(module: Any) -> list[Any]:
    return [value for value in module.global_variables if value.name.startswith("_ZN08NumbaEnv")]


def _hand_over(constants: list[Any], pointer: int) -> Any:
    holder = environment.Environment({})
    holder.consts.extend(constants)
    ctypes.c_void_p.from_address(pointer).value = id(holder)
    return holder
