// Operators that trade one axis for another, or crop and pad, defined by their parts.

#include "core/eval/parts.h"
#include "core/prim/families.h"

namespace passproof {
namespace {

/// The dimensions of an image, and the block size, each as a list of one.
struct Image {
  ValueId data, batch, channels, height, width, block, area;

  explicit Image(Parts& parts) : data(parts.operand(0)) {
    const int64_t size = parts.op().integer("blocksize");
    check(size >= 1 && size <= kLargestDim, "blocksize must be positive");
    parts.op().dims(0, 4);
    batch = parts.shape(data, 0, 1);
    channels = parts.shape(data, 1, 2);
    height = parts.shape(data, 2, 3);
    width = parts.shape(data, 3, 4);
    block = parts.list({size});
    area = parts.list({size * size});
  }
};

void depth_to_space(Parts& parts) {
  const Image in(parts);
  const ValueId depth = parts("Div", {in.channels, in.area});
  const ValueId spread =
      parts.op().choice("mode", {"DCR", "CRD"}) == 0
          ? parts.transpose(
                parts.reshape(in.data, {in.batch, in.block, in.block, depth, in.height, in.width}),
                {0, 3, 4, 1, 5, 2})
          : parts.transpose(
                parts.reshape(in.data, {in.batch, depth, in.block, in.block, in.height, in.width}),
                {0, 1, 4, 2, 5, 3});
  parts.yield({parts.reshape(
      spread, {in.batch, depth, parts("Mul", {in.height, in.block}), parts("Mul", {in.width, in.block})})});
}

void space_to_depth(Parts& parts) {
  const Image in(parts);
  const ValueId height = parts("Div", {in.height, in.block});
  const ValueId width = parts("Div", {in.width, in.block});
  const ValueId stacked = parts.transpose(
      parts.reshape(in.data, {in.batch, in.channels, height, in.block, width, in.block}),
      parts.op().choice("mode", {"DCR", "CRD"}) == 0 ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4});
  parts.yield({parts.reshape(stacked, {in.batch, parts("Mul", {in.channels, in.area}), height, width})});
}

// Division truncates, so an odd element is added at the end, or taken from the end.
void center_crop_pad(Parts& parts) {
  const ValueId data = parts.operand(0);
  const ValueId axes = parts.list(parts.op().ints("axes", axes_between(0, parts.rank(data))));
  parts.op().contest(parts.op().dtype(1) != DType::I64,
                     "CenterCropPad: the sizes are i32, which its function in ONNX cannot take"_contested);
  const ValueId sizes = parts("Gather", {parts("Shape", {data}), axes});
  parts.op().require_same_dims(parts.op().dims(1), parts.dims(axes), "the new sizes and the axes");
  const ValueId growth = parts("Sub", {parts.cast(parts.operand(1), DType::I64), sizes});
  const ValueId before = parts("Div", {growth, parts.list({2})});
  const ValueId pads = parts("Concat", {before, parts("Sub", {growth, before})}, {{"axis", 0}});
  parts.yield({parts("Pad", {data, pads, kNone, axes})});
}

}  // namespace

OpList block_ops() {
  return {
      composite("DepthToSpace", "T:any -> T", "blocksize:int mode:string=DCR@11+", depth_to_space, 1),
      composite("SpaceToDepth", "T:any -> T", "blocksize:int mode:string=DCR@28+", space_to_depth, 1),
      composite("CenterCropPad", "T:any, index! -> T", "axes:ints?", center_crop_pad, 18, kUnchecked),
  };
}

}  // namespace passproof
