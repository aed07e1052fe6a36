// The operators of ai.onnx.ml that scikit-learn's linear models and pipelines are made of.
#pragma once

#include "core/eval/op_list.h"

namespace passproof {

OpList machine_learning_ops();

}  // namespace passproof
