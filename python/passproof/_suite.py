"""A pass as a pytest test."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._checking import check

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._checking import Optimizer
    from ._options import CheckOptions
    from ._program import Model

# The other options choose graphs, and a saved case is one.
JUDGING = (
    "floats",
    "rtol",
    "atol",
    "max_error",
    "require",
    "empty_dims",
    "assume",
    "dim",
    "only",
    "timeout",
    "memory",
    "python",
)


def suite(
    *examples: Model, isolate: bool = False, **options: Unpack[CheckOptions]
) -> Callable[[Optimizer], Callable[..., None]]:
    """Turns a pass into a test: on the cases saved in corpus/TEST beside its file, and on generated graphs.

    A failure is shrunk and saved there. The examples and their neighbours are checked too. The test
    also fails if the pass never changes a graph. `out` names another folder, and the other options are those
    of `check`.
    """
    import pytest

    def decorate(optimizer: Optimizer) -> Callable[..., None]:
        @pytest.mark.parametrize("graphs", ["saved", "generated"])
        def test(graphs: str, request: pytest.FixtureRequest) -> None:
            __tracebackhide__ = True
            folder = request.path.parent / options.get("out", Path("corpus", request.node.originalname))
            settings: dict[str, Any] = {**options, "out": folder, "isolate": isolate}
            if graphs == "saved":
                cases = sorted(folder.glob("*/case.ppg"))
                if not cases:
                    pytest.skip(f"{folder} has no cases yet")
                check(
                    optimizer,
                    *cases,
                    **{name: settings[name] for name in (*JUDGING, "out", "isolate") if name in settings},
                )
                return
            once = {name: value for name, value in settings.items() if name not in ("cases", "time")}
            changed = check(optimizer, *examples, **once).changed if examples else 0
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "the pass changed none")
                result = check(optimizer, **settings)
            print(result)
            if changed + result.changed + result.changed_neighbours == 0:
                advice = "name the operators that it rewrites in ops=[...], or give an example"
                pytest.fail(
                    f"the pass never changed anything, so nothing was shown about it; {advice}\n{result}",
                    pytrace=False,
                )

        return test

    return decorate
