"""A pass as a pytest test."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._checking import check

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._checking import Optimizer
    from ._options import CheckOptions
    from ._program import Model

# The other options choose graphs, or state a contract, and a saved case has its own.
JUDGING = (
    "require",
    "form",
    "define",
    "empty_dims",
    "only",
    "timeout",
    "memory",
    "python",
    "runtime",
    "baseline",
    "out",
    "isolate",
)


def suite(
    *examples: Model, isolate: bool = False, example_inputs: Any = None, **options: Unpack[CheckOptions]
) -> Callable[[Optimizer], Callable[..., None]]:
    """Turns a pass into a test: on the cases saved in corpus/TEST beside its file, and on generated graphs.

    A failure is shrunk and saved there. The examples and their neighbours are checked too. The test
    also fails if the pass never changes a graph. `out` names another folder, and the other options are those
    of `check`.
    """
    import pytest

    def decorate(optimizer: Optimizer) -> Callable[..., None]:
        # In a class it is a method.
        def test(_self: object = None, /, *, graphs: str, request: pytest.FixtureRequest) -> None:
            __tracebackhide__ = True
            owner = request.cls.__name__ if request.cls else ""
            folder = request.path.parent / options.get(
                "out", Path("corpus", owner, request.node.originalname)
            )
            settings: dict[str, Any] = {**options, "out": folder, "isolate": isolate}
            if graphs == "generated":
                print(
                    check(
                        optimizer, *examples, example_inputs=example_inputs, **{**settings, "generate": True}
                    )
                )
            elif cases := sorted(folder.glob("*/case.ppg")):
                check(optimizer, *cases, **{name: settings[name] for name in JUDGING if name in settings})
            else:
                pytest.skip(f"{folder} has no cases yet")

        # Marks that stand below this decorator are on the pass.
        vars(test)["pytestmark"] = list(getattr(optimizer, "pytestmark", ()))
        return pytest.mark.parametrize("graphs", ["saved", "generated"])(test)

    return decorate
