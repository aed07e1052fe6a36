// Random operators. A draw without a seed is a hidden input of the graph.

#include <numbers>

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

bool unseeded(const Node& node) { return !node.attributes.contains("seed"); }

void draw_shape(OpCall& op) {
  const bool like_operand = op.has(0) && !op.has("dtype");
  op.result(0).type.dtype = like_operand ? op.dtype(0) : dtype_numbered(op.integer("dtype"));
  op.contest(((op.has("low") || op.has("high")) && op.real("low") > op.real("high")) ||
                 (op.has("scale") && !(op.real("scale") > 0)),
             "Random operators: the bounds cross, or the deviation is not positive"_contested);
  if (op.has(0)) return same_shape(op);
  const Ints shape = op.ints("shape");
  op.set_dims(0, Dims(shape.begin(), shape.end()));
}

template <double (*Sample)(const OpCall&, Random&, int64_t)>
void draw(OpCall& op) {
  Random random = op.random();
  for (int64_t i = 0; i < op.out().size(); ++i) op.out().set(i, Sample(op, random, i));
}

double uniform(const OpCall& op, Random& random, int64_t /*at*/) {
  return op.real("low") + (op.real("high") - op.real("low")) * random.unit();
}

// The Box-Muller transform.
double normal(const OpCall& op, Random& random, int64_t /*at*/) {
  const double radius = std::sqrt(-2 * std::log(1 - random.unit()));
  return op.real("mean") + op.real("scale") * radius * std::cos(2 * std::numbers::pi * random.unit());
}

double bernoulli(const OpCall& op, Random& random, int64_t at) {
  return random.unit() < op.in(0).real(at) ? 1 : 0;
}

bool may_train(const Node& node) {
  return unseeded(node) && node.operands.size() > 2 && node.operands[2] != kNone;
}

void dropout_shape(OpCall& op) {
  // The mask had the data's type until opset 10.
  if (op.result_count() > 1) op.result(1).type.dtype = op.opset() < 10 ? op.dtype(0) : DType::Bool;
  same_shape(op);
  if (op.has(1) && !op.operand(1).value) op.may_fail();
  if (op.has(1) && op.operand(1).value.size() == 1)
    op.require(op.in(1).real(0) >= 0 && op.in(1).real(0) < 1, "the ratio is not in [0, 1)");
  for (int slot = 1; slot < op.operand_count(); ++slot) {
    if (op.has(slot)) op.require_scalar(slot);
  }
}

void dropout(OpCall& op) {
  const Tensor& data = op.in(0);
  const bool training = op.has(2) && op.in(2).index(0) != 0;
  const double ratio = !training ? 0 : op.has(1) ? op.in(1).real(0) : 0.5;
  Random random = ratio > 0 ? op.random() : Random(0);
  for (int64_t i = 0; i < data.size(); ++i) {
    const double kept = random.unit() >= ratio ? 1 : 0;
    op.out(0).set(i, data.real(i) * kept / (1 - ratio));
    if (op.result_count() > 1) op.out(1).set(i, kept);
  }
  for (int64_t i = 0; op.result_count() > 1 && op.opset() < 12 && i < data.size(); ++i)
    op.out(1).set(
        i,
        op.unspecified(
            "Dropout: before opset 12 its mask is unspecified, and onnxruntime gives zeros"_contested) == 0);
}

OpDef drawing(OpDef def, bool (*draws)(const Node&) = unseeded) {
  def.draws = draws;
  return def;
}

}  // namespace

OpList random_ops() {
  return {
      drawing({"RandomUniform", "-> _", "dtype:int=1 low:float=0 high:float=1 seed:float? shape:ints",
               draw_shape, draw<uniform>, kFinite, 1}),
      drawing({"RandomUniformLike", "any~ -> _", "dtype:int? low:float=0 high:float=1 seed:float?",
               draw_shape, draw<uniform>, kFinite, 1}),
      drawing({"RandomNormal", "-> _", "dtype:int=1 mean:float=0 scale:float=1 seed:float? shape:ints",
               draw_shape, draw<normal>, kFinite, 1}),
      drawing({"RandomNormalLike", "any~ -> _", "dtype:int? mean:float=0 scale:float=1 seed:float?",
               draw_shape, draw<normal>, kFinite, 1}),
      drawing(
          {"Bernoulli", "float -> _", "dtype:int? seed:float?", draw_shape, draw<bernoulli>, kFinite, 15}),
      drawing(changed_in(12, {"Dropout", "T:float, float?@12+, bool?@12+ -> T, _?",
                              "ratio:float=0.5@11- seed:int?@12+", dropout_shape, dropout,
                              kFinite | kChecksElements}),
              may_train),
  };
}

}  // namespace passproof
