import onnxruntime

from .onnx_runtime import judge_error, load_model
from .runtime_wire import serve_runs

serve_runs(onnxruntime.__version__, load_model, judge_error)
