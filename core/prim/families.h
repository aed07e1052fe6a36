// Operators come in families, one to a file. A family's function lists its definitions.
#pragma once

#include "core/eval/op_list.h"

namespace passproof {

OpList activation_ops();
OpList arithmetic_ops();
OpList attention_ops();
OpList block_ops();
OpList cast_ops();
OpList conv_ops();
OpList creation_ops();
OpList detection_ops();
OpList einsum_ops();
OpList gather_ops();
OpList layout_ops();
OpList logic_ops();
OpList loop_ops();
OpList loss_ops();
OpList math_ops();
OpList matmul_ops();
OpList normalization_ops();
OpList packing_ops();
OpList pool_ops();
OpList quantize_ops();
OpList random_ops();
OpList recurrent_ops();
OpList reduce_ops();
OpList reshape_ops();
OpList resize_ops();
OpList row_ops();
OpList sampling_ops();
OpList scatter_ops();
OpList search_ops();
OpList sequence_ops();
OpList signal_ops();
OpList slice_ops();
OpList softmax_ops();
OpList stateful_layer_ops();
OpList structure_ops();
OpList unpool_ops();

}  // namespace passproof
