#include "dialects/aten/ops/custom.h"

#include <algorithm>

#include "core/eval/op_call.h"
#include "core/ir/queries.h"
#include "core/text/literals.h"

namespace passproof::aten::custom {
namespace {

Type type_in(const std::string& text) try {
  Lexer lexer(text);
  return read_type(lexer);
} catch (const InputError&) {
  throw InvalidGraph("'{}' is no type", text);
}

/// The results are as they were traced, unless the operands are not.
void recorded_types(OpCall& op) {
  op.may_fail();
  const Strings takes = strings_of(op.node(), kTakes);
  const Strings gives = strings_of(op.node(), kGives);
  const int memories = op.operand_count() - static_cast<int>(takes.size());
  check(memories >= 0 && std::ssize(gives) + memories == op.result_count() &&
            takes.size() == strings_of(op.node(), kOperands).size(),
        "its names and types do not fit its operands and results");
  for (int i = 1; i <= memories; ++i) op.result(op.result_count() - i).type = op.type(op.operand_count() - i);
  std::map<std::string, Dim> sizes;
  const auto is_as_traced = [&](const Dim& traced, const Dim& size) {
    return traced.is_constant() ? size == traced || size.has_unknown()
                                : !never_equal(sizes.emplace(traced.key(), size).first->second, size);
  };
  for (int slot = 0; slot < std::ssize(takes); ++slot) {
    const Type traced = type_in(takes[slot]);
    if (traced.dtype != op.dtype(slot) ||
        (traced.dims && !std::ranges::equal(*traced.dims, op.dims(slot), is_as_traced)))
      return;
  }
  for (int index = 0; index < std::ssize(gives); ++index) {
    const Type traced = type_in(gives[index]);
    op.result(index).type.dtype = traced.dtype;
    Dims dims = traced.dims.value_or(Dims{});
    for (Dim& dim : dims) {
      if (!dim.is_constant()) dim = sizes.contains(dim.key()) ? sizes.at(dim.key()) : Dim::unknown();
    }
    if (traced.dims) op.set_dims(index, std::move(dims));
  }
}

void refuse(OpCall& op) {
  const std::string& name = op.text(kName);
  if (name.starts_with("_c10d_functional::")) throw Unsupported("{} needs other ranks; give --world", name);
  throw Unsupported("no definition fits this call of {}; give one with passproof.define or --define", name);
}

}  // namespace

Strings strings_of(const Node& node, std::string_view attribute) {
  const auto* strings = node.attribute<Strings>(attribute);
  return strings != nullptr ? *strings : Strings();
}

ValueId operand_called(const Node& node, std::string_view name) {
  const Strings names = strings_of(node, kOperands);
  const size_t slot = std::ranges::find(names, name) - names.begin();
  return slot < std::min(names.size(), node.operands.size()) ? node.operands[slot] : kNone;
}

std::vector<ValueId> written_by(const Node& node) {
  const Strings writes = strings_of(node, kWrites);
  const Strings numbers = strings_of(node, kNumbers);
  std::vector<ValueId> written;
  for (const std::string& name : strings_of(node, kOperands)) {
    const bool is_written =
        !node.attributes.contains(kWrites) || std::ranges::count(writes, packet_of(name)) > 0;
    if (is_written && std::ranges::count(numbers, name) == 0) written.push_back(operand_called(node, name));
  }
  std::erase(written, kNone);
  return written;
}

bool may_return_an_operand(const Node& node) {
  // Its schema does not say so.
  return !node.attributes.contains(kWrites) || call_of(node).op == "_c10d_functional::wait_tensor";
}

CustomCall call_of(const Node& node) {
  const auto* name = node.attribute<std::string>(kName);
  CustomCall call{name != nullptr ? *name : "", strings_of(node, kOperands), node.attributes};
  std::erase_if(call.arguments, [&](const auto& entry) {
    return node.def->parsed->parameter(entry.first) != nullptr ||
           identical(entry.second, std::string("None"));
  });
  return call;
}

OpList operators() {
  constexpr std::string_view kAttributes =
      "_op:string _operands:strings? _takes:strings? _gives:strings? _writes:strings? _numbers:strings? "
      "_strided:ints? _draws:int? _places:strings?";
  OpList both;
  for (const auto& [name, traits] :
       {std::pair<std::string_view, Traits>("custom", 0), {"custom_", kEffect}}) {
    both.push_back(
        {name, "any*? -> _*?", kAttributes, recorded_types, refuse, traits | kOpaque | kAnyAttribute, 1});
    both.back().domain = "torch";
  }
  return both;
}

}  // namespace passproof::aten::custom
