#include "properties/search/grids.h"

#include <algorithm>

#include "core/eval/constants.h"
#include "core/eval/infer.h"
#include "core/eval/roundings.h"
#include "core/eval/signature.h"
#include "core/ir/queries.h"
#include "core/ir/uses.h"

namespace passproof::search {
namespace {

using kernel::Grid;

class GridFinder {
 public:
  explicit GridFinder(const Graph& graph) : graph_(kernel::with_quantized_parts(graph)) {}

  std::map<ValueId, Grid> run() && {
    for (const Node& node : graph_.nodes) {
      if (dequantizes(node) && !constants_.of(node.operands[0])) {
        const Grid grid{numbers(node.operands[1]), zero_in(node, 2)};
        if (grid.scale.size() == 1) follow_codes(node.operands[0], grid);
      }
      if (is_integer_product(node)) add_for_product(node);
    }
    return std::move(grids_);
  }

 private:
  /// As lists, which is how a certificate has them.
  void add(ValueId codes, const Tensor& scale, const Tensor& zero, int64_t axis) {
    grids_[codes] = {
        scale.reshaped({scale.size()}), zero ? zero.reshaped({zero.size()}) : zero, {{"axis", axis}}};
  }

  Tensor numbers(ValueId value) {
    return constants_.of(value) ? constants_.of(value).converted(DType::F32) : Tensor();
  }
  Tensor zero_in(const Node& node, size_t slot) {
    return slot < node.operands.size() ? numbers(node.operands[slot]) : Tensor();
  }

  void follow_codes(ValueId codes, const Grid& grid) {
    if (!followed_.insert(codes).second) return;
    if (constants_.of(codes).size() > 1) add(codes, grid.scale, grid.zero, 0);
    const Node& source = graph_.producer(codes);
    for (int slot = 0; !constants_.of(codes) && carries_codes(source) && slot < std::ssize(source.operands);
         ++slot) {
      if (source.operands[slot] != kNone && shares_result_type(source, slot))
        follow_codes(source.operands[slot], grid);
    }
  }

  /// The constant factors of a value, through Muls and Casts.
  void add_factors(ValueId value, Tensor& product) {
    const Node& source = graph_.producer(value);
    if (constants_.of(value)) product = computed(prim::Mul, {product, numbers(value)})[0];
    if (constants_.of(value) || (!source.is(prim::Mul) && !source.is(prim::Cast))) return;
    for (const ValueId operand : source.operands) add_factors(operand, product);
  }

  /// What is left of the factors that follow, once the scale of the other operand is taken out.
  void add_for_product(const Node& product) {
    const size_t slot = constants_.of(product.operands[1]) ? 1 : 0;
    if (!constants_.of(product.operands[slot]) || constants_.of(product.operands[1 - slot])) return;
    Tensor scale = Tensor::scalar(DType::F32, 1);
    for (ValueId value = product.results[0]; uses_.of(value).size() == 1;) {
      const NodeId reader = uses_.of(value).front().reader;
      if (reader == kNone || (!graph_.nodes[reader].is(prim::Mul) && !graph_.nodes[reader].is(prim::Cast)))
        break;
      for (const ValueId operand : graph_.nodes[reader].operands) {
        if (operand != value) add_factors(operand, scale);
      }
      value = graph_.nodes[reader].results[0];
    }
    const Node* writer = &graph_.producer(product.operands[1 - slot]);
    while (carries_codes(*writer)) writer = &graph_.producer(writer->operands[0]);
    if (quantizes(*writer) && numbers(writer->operands[1]).size() == 1)
      scale = computed(prim::Div, {scale, numbers(writer->operands[1]).reshaped({})})[0];
    const bool is_conv = product.is(prim::ConvInteger);
    const Shape shape = constants_.of(product.operands[slot]).shape();
    if (scale.size() == 1 || (slot == 1 && scale.size() == (is_conv ? shape.front() : shape.back())))
      add(product.operands[slot], scale, zero_in(product, slot + 2), is_conv ? 0 : -1);
  }

  const Graph graph_;
  Constants constants_{graph_};
  const Uses uses_{graph_};
  std::set<ValueId> followed_;
  std::map<ValueId, Grid> grids_;
};

}  // namespace

std::map<ValueId, Grid> guess_grids(const Graph& graph) try {
  return GridFinder(graph).run();
} catch (const Error&) {
  return {};  // The factors do not broadcast, so they are no scale.
}

std::string misread_codes(const Graph& erased) {
  const Facts facts = infer(erased);
  const auto contents = [&](const Node& node, size_t slot) {
    return node.operands[slot] == kNone ? Tensor() : facts[node.operands[slot]].value;
  };
  const auto text = [&](const Node& node, size_t slot) {
    return node.operands[slot] == kNone       ? "0"
           : contents(node, slot).size() == 1 ? element_text(contents(node, slot), 0)
                                              : "'" + describe_value(erased, node.operands[slot]) + "'";
  };
  const auto axis = [&](const Node& node) {
    const int64_t named = node.attribute<int64_t>("axis") != nullptr ? *node.attribute<int64_t>("axis") : 1;
    return named < 0 ? named + std::ssize(facts[node.results[0]].type.dims.value_or(Dims{})) : named;
  };
  for (const Node& reader : erased.nodes) {
    if (!reader.is(prim::DequantizeExactly) || reader.operands[1] == kNone) continue;
    const Node* writer = &erased.producer(reader.operands[0]);
    const bool is_direct = writer->is(prim::QuantizeExactly);
    while (carries_codes(*writer)) writer = &erased.producer(writer->operands[0]);
    if (!writer->is(prim::QuantizeExactly)) continue;
    const auto told = [&](const char* what, const auto& written, const auto& read) {
      return fmt::format("'{}' is written with the {} {}, and read with {}",
                         describe_value(erased, writer->operands[0]), what, written, read);
    };
    for (const size_t slot : {1, 2}) {
      if (contents(*writer, slot).bytes() != contents(reader, slot).bytes())
        return told(slot == 1 ? "scale" : "zero point", text(*writer, slot), text(reader, slot));
    }
    if (is_direct && contents(reader, 1).size() > 1 && axis(*writer) != axis(reader))
      return told("axis", axis(*writer), axis(reader));
  }
  return "";
}

}  // namespace passproof::search
