// onnxruntime's operators on images in other layouts: with the channels last, or in blocks.
#include <algorithm>

#include "dialects/onnxruntime/ops/block_size.h"
#include "dialects/onnxruntime/ops/vendor.h"

namespace passproof {
namespace {

/// A blocked image has the shape [batch, channels, height, width], but its elements are in the order
/// [batch, channels / block, height, width, block].
struct Blocked {
  Parts& parts;
  int64_t block = parts.op().integer(kBlockAttribute);

  ValueId regrouped(ValueId image, bool from_blocks) const {
    check(block == 8 || block == 16, "a block has 8 or 16 channels");
    OpCall::require(parts.rank(image) == 4, "a blocked image must have rank 4");
    const ValueId groups = parts.list({fixed(parts.dims(image)[1]) / block});
    std::vector pieces{parts.shape(image, 0, 1), groups, parts.list({block}), parts.shape(image, 2, 4)};
    if (from_blocks) std::swap(pieces[2], pieces[3]);
    const ValueId moved = parts.transpose(parts.reshape(image, std::move(pieces)),
                                          from_blocks ? Ints{0, 1, 4, 2, 3} : Ints{0, 1, 3, 4, 2});
    return parts.reshape(moved, {parts.shape(image, 0, 4)});
  }
  ValueId plain(int slot) const { return regrouped(parts.operand(slot), true); }
  void yield(ValueId image) const { parts.yield({regrouped(image, false)}); }

  Attributes attributes() const {
    Attributes kept = parts.op().handed_on("activation");
    kept.erase(std::string(kBlockAttribute));
    return kept;
  }
};

void reorder_input(Parts& parts) {
  const Blocked layout{parts};
  const Dims& dims = parts.op().dims(0, 4);
  const bool is_moved = parts.op().flag("channels_last");
  const ValueId image = is_moved ? channels_first(parts, parts.operand(0)) : parts.operand(0);
  OpCall::require(fixed(dims[is_moved ? 3 : 1]) % 4 == 0, "the channels must be a multiple of 4");
  const int64_t missing = -fixed(dims[is_moved ? 3 : 1]) & (layout.block - 1);
  layout.yield(missing == 0 ? image
                            : parts("Pad", {image, parts.list({0, missing}), kNone, parts.list({1})}));
}

void reorder_output(Parts& parts) {
  OpCall& op = parts.op();
  const int64_t channels = op.integer("channels");
  const int64_t spare = fixed(op.dims(0, 4)[1]) - channels;
  op.require(channels >= 1 && spare >= 0 && spare < op.integer(kBlockAttribute),
             "the image does not have {} channels", channels);
  const ValueId image = parts.slice(Blocked{parts}.plain(0), 1, 0, channels);
  parts.yield({op.flag("channels_last") ? channels_last(parts, image) : image});
}

// The result's channels are blocked in the weights too, and so are the data's if they fill a block. Data with
// fewer is not blocked itself, unless each channel is convolved alone.
void blocked_conv(Parts& parts) {
  const OpCall& op = parts.op();
  const Blocked layout{parts};
  const Dims& dims = op.dims(1, 4);
  const int64_t inner = fixed(dims[1]) < layout.block ? 1 : layout.block;
  const int64_t groups = std::max<int64_t>(op.integer("group"), 1);
  const int64_t outer = fixed(dims[0]) / groups;
  op.require(groups == 1 || (inner == 1 ? outer == 1 : outer % std::max<int64_t>(layout.block, 1) == 0),
             "a group is neither one channel nor whole blocks");
  const ValueId blocks =
      parts.reshape(parts.operand(1), {parts.list({fixed(dims[0]) / std::max<int64_t>(layout.block, 1),
                                                   fixed(dims[1]) / std::max<int64_t>(inner, 1),
                                                   fixed(dims[2]), fixed(dims[3]), inner, layout.block})});
  const ValueId weights =
      parts.reshape(parts.transpose(blocks, {0, 5, 1, 4, 2, 3}), {parts.shape(parts.operand(1), 0, 4)});
  const ValueId data = inner == 1 && op.integer("group") == 1 ? parts.operand(0) : layout.plain(0);
  ValueId result = parts("Conv", {data, weights, parts.operand(2)}, layout.attributes());
  if (op.has(3)) {
    parts.op().require_same_dims(op.dims(3), parts.dims(result), "the addend and the result");
    result = parts("Add", {result, layout.plain(3)});
  }
  layout.yield(after_conv_activation(parts, result));
}

void blocked_pool(Parts& parts) {
  OpCall& op = parts.op();
  op.contest(
      op.has("count_include_pad") && op.flag("count_include_pad") && op.flag("ceil_mode"),
      "AveragePool in blocks, QLinearAveragePool: it counts the pads, and a window may pass them"_contested);
  const Blocked layout{parts};
  layout.yield(parts(parts.op().node().op, {layout.plain(0)}, layout.attributes()));
}

void blocked_upsample(Parts& parts) {
  const OpCall& op = parts.op();
  const Blocked layout{parts};
  const Ints scales = op.ints("scales");
  op.require(scales.size() == 4 && scales[0] == 1 && scales[1] == 1,
             "it can only enlarge the height and the width");
  op.require(op.text("mode") == "linear" ||
                 (op.text("mode") == "nearest" && op.text("coordinate_transformation_mode") == "asymmetric"),
             "it must be linear, or take the nearest element asymmetrically");
  layout.yield(parts("Resize",
                     {layout.plain(0), kNone, parts.constant(Tensor::list(scales).converted(DType::F32))},
                     {{"mode", op.text("mode")},
                      {"coordinate_transformation_mode", op.text("coordinate_transformation_mode")},
                      {"nearest_mode", std::string("floor")}}));
}

void conv_by_pixel(Parts& parts) {
  const ValueId result = parts(
      "Conv",
      {channels_first(parts, parts.operand(0)), channels_first(parts, parts.operand(1)), parts.operand(2)},
      parts.op().handed_on());
  parts.yield({channels_last(parts, result)});
}

void max_pool_by_pixel(Parts& parts) {
  parts.op().mislead_loader(parts.op().has("pads") && parts.op().text("auto_pad") != "NOTSET");
  parts.yield({channels_last(
      parts, parts("MaxPool", {channels_first(parts, parts.operand(0))}, parts.op().handed_on()))});
}

ValueId with_axes_rotated(Parts& parts, ValueId image, int64_t first) {
  OpCall::require(parts.rank(image) >= 3, "an image needs a batch, a channel and a spatial axis");
  Ints order = axes_between(0, parts.rank(image));
  std::rotate(order.begin() + 1, order.begin() + first, order.end());
  return parts.transpose(image, order);
}

int64_t block_of_this_processor() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512f") ? 16 : 8;
#else
  return 16;
#endif
}

/// 0 if the node would fit either size.
int64_t block_shown_by(const Graph& graph, const Node& node) {
  const auto channels_of = [&](const Node& conv) -> int64_t {
    const bool has_weights = conv.is(Op("com.microsoft.nchwc::Conv")) && conv.operands.size() > 1 &&
                             conv.operands[1] != kNone && graph.producer(conv.operands[1]).is_constant();
    return has_weights && graph.producer(conv.operands[1]).payload().rank() > 0
               ? graph.producer(conv.operands[1]).payload().shape()[0]
               : 0;
  };
  if (channels_of(node) % 16 != 0) return 8;
  const auto* kept = node.attribute<int64_t>("channels");
  return kept != nullptr && !node.operands.empty() && node.operands[0] != kNone &&
                 channels_of(graph.producer(node.operands[0])) - 8 >= *kept
             ? 16
             : 0;
}

}  // namespace

ValueId channels_first(Parts& parts, ValueId image) {
  return with_axes_rotated(parts, image, parts.rank(image) - 1);
}
ValueId channels_last(Parts& parts, ValueId image) { return with_axes_rotated(parts, image, 2); }

void add_block_sizes(Graph& graph) {
  const auto is_blocked = [](const Node& node) {
    return node.def != nullptr && node.domain == kBlockedLayout;
  };
  int64_t block = 0;
  for (const Node& node : graph.nodes)
    block = block == 0 && is_blocked(node) ? block_shown_by(graph, node) : block;
  for (Node& node : graph.nodes) {
    if (is_blocked(node))
      node.attributes.emplace(kBlockAttribute, block != 0 ? block : block_of_this_processor());
  }
}

OpList onnxruntime_layout_ops() {
  constexpr std::string_view kPool =
      "passproof_block:int auto_pad:string=NOTSET ceil_mode:int=0 dilations:ints? kernel_shape:ints "
      "pads:ints? strides:ints? count_include_pad:int? storage_order:int?";
  const auto blocked = [](std::string_view name, std::string_view attributes, void (*parts)(Parts&),
                          std::string_view signature = "f32 -> f32") {
    return vendor_op(name, signature, attributes, parts, kFused | kNeedsElements, kBlockedLayout);
  };
  return {
      vendor_op(
          "NhwcConv", "T:float, T, T? -> T",
          "auto_pad:string=NOTSET dilations:ints? group:int=1 kernel_shape:ints? pads:ints? strides:ints?",
          conv_by_pixel, kFused | kNeedsElements),
      vendor_op(
          "NhwcMaxPool", "T:i8|u8 -> T",
          "auto_pad:string=NOTSET ceil_mode:int=0 dilations:ints? kernel_shape:ints pads:ints? strides:ints?",
          max_pool_by_pixel),
      blocked("ReorderInput", "passproof_block:int channels_last:int=0", reorder_input),
      blocked("ReorderOutput", "passproof_block:int channels:int=0 channels_last:int=0", reorder_output),
      blocked("Conv",
              "passproof_block:int activation:string? activation_params:floats? auto_pad:string=NOTSET "
              "dilations:ints? group:int=1 kernel_shape:ints? pads:ints? strides:ints?",
              blocked_conv, "f32, f32, f32?, f32? -> f32"),
      blocked("MaxPool", kPool, blocked_pool),
      blocked("AveragePool", kPool, blocked_pool),
      blocked("GlobalMaxPool", "passproof_block:int", blocked_pool),
      blocked("GlobalAveragePool", "passproof_block:int", blocked_pool),
      blocked("Upsample",
              "passproof_block:int coordinate_transformation_mode:string=asymmetric mode:string=nearest "
              "scales:ints",
              blocked_upsample),
  };
}

}  // namespace passproof
