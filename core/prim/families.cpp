#include "core/prim/families.h"
#include "core/eval/registry.h"

namespace passproof {

OpList prim_operators() {
  return joined(
      {activation_ops, arithmetic_ops, attention_ops, block_ops,          cast_ops,          conv_ops,
       creation_ops,   detection_ops,  einsum_ops,    gather_ops,         layout_ops,        logic_ops,
       loop_ops,       loss_ops,       math_ops,      matmul_ops,         normalization_ops, packing_ops,
       pool_ops,       quantize_ops,   random_ops,    recurrent_ops,      reduce_ops,        reshape_ops,
       resize_ops,     row_ops,        sampling_ops,  scatter_ops,        search_ops,        sequence_ops,
       signal_ops,     slice_ops,      softmax_ops,   stateful_layer_ops, structure_ops,     unpool_ops});
}

}  // namespace passproof
