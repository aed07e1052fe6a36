#include "core/ops/opset_types.h"

#include <algorithm>
#include <map>
#include <span>

#include "core/support/strings.h"

namespace passproof {
namespace {

using FirstOpsets = std::map<DType, int>;

/// A row is an operator, some of its places, and then each opset that added types there, followed by those.
std::map<std::pair<std::string_view, std::string_view>, FirstOpsets> read_opset_types() {
  std::map<std::pair<std::string_view, std::string_view>, FirstOpsets> table;
  for (const std::string_view row : {
#include "core/ops/opset_types.inc"
       }) {
    const std::vector<std::string_view> words = split(row, ' ');
    const auto types = std::ranges::find_if(words, [](std::string_view word) { return word[0] <= '9'; });
    FirstOpsets first_opsets;
    int opset = 0;
    for (const std::string_view word : std::span(types, words.end())) {
      const std::optional<DType> dtype = parse_dtype(word);
      if (dtype) first_opsets[*dtype] = opset;
      if (!dtype) opset = std::stoi(std::string(word));
    }
    for (const std::string_view place : std::span(words.begin() + 1, types))
      table[{words[0], place}] = first_opsets;
  }
  return table;
}

}  // namespace

bool opset_allows(const Node& node, const std::string& place, DType dtype) {
  static const auto table = read_opset_types();
  const auto row = table.find({node.op, place});
  if (row == table.end() || !node.domain.empty() || !is_computable(dtype)) return true;
  const auto first = row->second.find(dtype);
  // onnxruntime writes some operators into opsets that do not have them yet.
  const int introduced = std::ranges::min_element(row->second, {}, &FirstOpsets::value_type::second)->second;
  return first != row->second.end() && first->second <= std::max(node.opset, introduced);
}

}  // namespace passproof
