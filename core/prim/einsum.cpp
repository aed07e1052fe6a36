// Einsum, as one sum of products over all labels.

#include "core/prim/einsum.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "core/prim/families.h"
#include "core/prim/loops.h"

namespace passproof {
namespace {

/// `rank` is negative for the result, whose ellipsis has `-1 - rank` axes.
Labels read_term(std::string_view term, int64_t rank) {
  const size_t dots = term.find("...");
  const int64_t letters = std::ssize(term) - (dots == std::string_view::npos ? 0 : 3);
  const int64_t hidden = dots == std::string_view::npos ? 0 : rank < 0 ? -1 - rank : rank - letters;
  OpCall::require(rank < 0 || (hidden >= 0 && letters + hidden == rank),
                  "'{}' does not fit an operand of rank {}", term, rank);
  Labels labels;
  for (size_t i = 0; i < term.size(); i += i == dots ? 3 : 1) {
    check(i == dots || std::isalpha(static_cast<unsigned char>(term[i])) != 0,
          "'{}' is not a term of an equation", term);
    if (i != dots) labels.push_back(static_cast<unsigned char>(term[i]));
    for (int64_t left = hidden; i == dots && left > 0; --left) labels.push_back(static_cast<int>(-left));
  }
  return labels;
}

}  // namespace

Equation read_equation(OpCall& op) {
  std::string text = op.text("equation");
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::string left = text.substr(0, arrow) + ",";
  check(std::ranges::count(left, ',') == op.operand_count(), "the equation does not have {} operands",
        op.operand_count());
  Equation equation;
  std::map<int, int> occurrences;
  for (size_t start = 0, slot = 0; start < left.size(); start = left.find(',', start) + 1, ++slot) {
    const Dims& dims = op.dims(static_cast<int>(slot));
    const Labels& labels = equation.operands.emplace_back(
        read_term(left.substr(start, left.find(',', start) - start), std::ssize(dims)));
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      Dim& size = equation.sizes.emplace(labels[axis], dims[axis]).first->second;
      op.mislead_loader(size == 1 && dims[axis] != 1 && (labels[axis] >= 0 || !dims[axis].is_constant()));
      size = op.broadcast({size}, {dims[axis]})[0];
      ++occurrences[labels[axis]];
    }
  }
  const int hidden = occurrences.empty() ? 0 : std::max(-occurrences.begin()->first, 0);
  if (arrow != std::string::npos) equation.result = read_term(text.substr(arrow + 2), -1 - hidden);
  // Without an arrow, the result has the ellipsis, and then the letters that occur once, sorted.
  for (const auto& [label, count] : occurrences) {
    if (arrow == std::string::npos && (label < 0 || count == 1)) equation.result.push_back(label);
  }
  for (const int label : equation.result) {
    check(occurrences.contains(label) && std::ranges::count(equation.result, label) == 1,
          "the result has a repeated or unknown label");
  }
  return equation;
}

namespace {

void contest_broadcasts(OpCall& op, const Equation& equation) {
  const auto hidden = [](const Labels& labels) {
    return std::ranges::count_if(labels, [](int label) { return label < 0; });
  };
  const std::string& text = op.text("equation");
  const std::vector<std::string_view> terms = split(std::string_view(text).substr(0, text.find("->")), ',');
  const bool has_dots = text.find("...") != std::string::npos;
  const Contested& ellipses = "Einsum: the ellipses differ in length, or the result lacks one"_contested;
  op.contest(has_dots && text.find("->") != std::string::npos && text.rfind("...") < text.find("->"),
             ellipses);
  op.contest(text.find("->") == std::string::npos &&
                 std::ranges::any_of(text, [](unsigned char letter) { return std::isupper(letter); }),
             "Einsum: there are capitals, but no arrow"_contested);
  std::set<int64_t> lengths;
  for (size_t slot = 0; slot < equation.operands.size(); ++slot) {
    const Labels& labels = equation.operands[slot];
    if (hidden(labels) > 0 ||
        (terms.size() == equation.operands.size() && terms[slot].find("...") != std::string_view::npos))
      lengths.insert(hidden(labels));
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const Dims& dims = op.dims(static_cast<int>(slot));
      op.require_equal(dims[axis], dims[std::ranges::find(labels, labels[axis]) - labels.begin()],
                       "the sides of a diagonal");
    }
  }
  op.contest(lengths.size() > 1, ellipses);
}

void einsum_shape(OpCall& op) {
  const Equation equation = read_equation(op);
  Dims dims;
  for (const int label : equation.result) dims.push_back(equation.sizes.at(label));
  op.set_dims(0, std::move(dims));
  contest_broadcasts(op, equation);
}

void einsum(OpCall& op) {
  const Equation equation = read_equation(op);
  // The summed labels come last, so each result element is one run of terms.
  Labels order = equation.result;
  for (const auto& entry : equation.sizes) {
    if (std::ranges::count(equation.result, entry.first) == 0) order.push_back(entry.first);
  }
  Shape space;
  for (const int label : order) space.push_back(fixed(equation.sizes.at(label)));
  op.spend(element_count(space), int64_t{16} * op.operand_count());
  std::vector<Shape> strides(op.operand_count(), Shape(order.size()));
  for (int slot = 0; slot < op.operand_count(); ++slot) {
    const Shape own = broadcast_strides(op.in(slot).shape(), op.in(slot).shape());
    for (size_t axis = 0; axis < own.size(); ++axis)
      strides[slot][std::ranges::find(order, equation.operands[slot][axis]) - order.begin()] += own[axis];
  }
  const int64_t terms = extent(space, equation.result.size());
  Tensor& out = op.out();
  with_lane(out.dtype(), [&]<class Lane>(Lane total) {
    for_each_index(space, [&](const Index& index, int64_t offset) {
      Lane term = 1;
      for (int slot = 0; slot < op.operand_count(); ++slot)
        term = times(term, op.in(slot).get<Lane>(dot(index, strides[slot])));
      total = offset % terms == 0 ? term : total + term;
      if (offset % terms == terms - 1) out.set(offset / terms, total);
    });
  });
}

}  // namespace

OpList einsum_ops() {
  return {{"Einsum", "T:num* -> T", "equation:string", einsum_shape, einsum,
           kRounds | kNeedsElements | kKeepsPoles, 12}};
}

}  // namespace passproof
