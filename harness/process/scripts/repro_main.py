import faulthandler
import sys
from pathlib import Path

import onnx

from .cross_check import fault_in, feeds_of
from .function_adapter import optimize
from .target import EXACT, KIND, TIMEOUT


def main() -> int:
    folder = Path(__file__).resolve().parent
    faulthandler.enable()
    faulthandler.dump_traceback_later(TIMEOUT, exit=True)
    after = optimize(onnx.load(folder / "before.onnx"))
    faulthandler.cancel_dump_traceback_later()
    feeds = feeds_of([onnx.load_tensor(path) for path in folder.glob("input_*.pb")])
    fault = fault_in(after, onnx.load(folder / "before.onnx"), feeds, KIND, EXACT)
    print(f"reproduced: {fault}" if fault else "not reproduced: both models give the same outputs")
    return 1 if fault else 0


if __name__ == "__main__":
    sys.exit(main())
