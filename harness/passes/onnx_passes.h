// What the passes on ONNX share: onnx.checker's and onnxruntime's opinion, and repro.py.
#pragma once

#include "harness/passes/pass.h"

namespace passproof {

/// `tool` is a module of onnx_tools, and what its `optimize` takes after the model.
void add_onnx_triage(Pass& pass, const std::vector<std::string>& tool, const OptimizerSettings& settings);

}  // namespace passproof
