import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper


def in_onnxruntime(model, feeds):
    """With optimizations off."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options).run(None, feeds)


def in_passproof(passproof, model, feeds):
    """`feeds` must be in the order of the model's inputs."""
    folder = passproof.folder / "data"
    folder.mkdir(exist_ok=True)
    for stale in folder.iterdir():
        stale.unlink()
    for number, array in enumerate(feeds.values()):
        onnx.save_tensor(numpy_helper.from_array(array), folder / f"input_{number}.pb")
    outputs = passproof.json("run", model, "--inputs", folder, "--out", folder)["outputs"]
    return [numpy_helper.to_array(onnx.load_tensor(output["file"])) for output in outputs]


def assert_same(ours, theirs, tolerance=1e-4):
    for a, b in zip(ours, theirs, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)
