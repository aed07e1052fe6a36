import subprocess
import tempfile
from pathlib import Path

import onnx

from .target import TARGET


def optimize(model: onnx.ModelProto) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        onnx.save(model, source)
        words = [word.replace("{in}", str(source)).replace("{out}", str(result)) for word in TARGET]
        subprocess.run(words, check=True)
        return onnx.load(result)
