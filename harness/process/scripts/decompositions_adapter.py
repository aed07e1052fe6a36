import torch

from .torch_programs import Program, traced

TABLE = torch.export.default_decompositions().materialize()


def version() -> str:
    return str(torch.__version__)


def switches() -> list[str]:
    return sorted(map(str, TABLE))


def optimize(program: Program) -> bytes:
    return optimize_without(program, [])


def optimize_without(program: Program, off: list[str]) -> bytes:
    """What run_decompositions does, in a twentieth of its time."""
    kept = set(off)
    table = {operator: rule for operator, rule in TABLE.items() if str(operator) not in kept}
    functional = torch.func.functionalize(program.model)
    return program.functional_archive(traced(functional, program.examples, decomposition_table=table))
