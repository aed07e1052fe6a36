import subprocess
import tempfile
from pathlib import Path

import onnx


def optimize(model: onnx.ModelProto, *command: str) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.onnx"), Path(folder, "out.onnx")
        onnx.save(model, source)
        words = [word.replace("{in}", str(source)).replace("{out}", str(result)) for word in command]
        subprocess.run(words, check=True)
        return onnx.load(result)
