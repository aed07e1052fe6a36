#include "generators/recipes/table.h"

#include <algorithm>
#include <map>

#include "generators/recipes/draft.h"

namespace passproof {

bool Operator::takes(DType dtype, int opset) const {
  const DTypes types = accepts.types | (opset >= accepts.later_opset ? accepts.later_types : 0);
  return is_computable(dtype) && (types & only(dtype)) != 0;
}

bool Operator::takes(const Type& type, int opset) const {
  return takes(type.dtype, opset) && type.dims && std::ssize(*type.dims) >= accepts.least_rank &&
         std::ssize(*type.dims) <= accepts.most_rank;
}

const Operators& prim_recipes() {
  static const Operators all = [] {
    Operators joined;
    for (const auto part : {elementwise_operators, layout_operators, indexing_operators, reducing_operators,
                            network_operators, quantized_operators, control_operators}) {
      std::ranges::copy(part(), std::back_inserter(joined));
    }
    for (Operator& op : joined) op.first_opset = find_op("", op.name, kLastGeneratedOpset)->since;
    return joined;
  }();
  return all;
}

const std::vector<const Operator*>& operator_tickets() {
  static const auto tickets = [] {
    std::vector<const Operator*> all;
    for (const Operator& op : prim_recipes()) all.insert(all.end(), static_cast<size_t>(op.usage), &op);
    return all;
  }();
  return tickets;
}

const Operator* find_operator(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, const Operator*> index;
    for (const Operator& op : prim_recipes()) index[op.name] = &op;
    return index;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

ValueId apply_plainly(Draft& draft, std::string_view op, ValueId x) { return draft.add(op, {x}); }

}  // namespace passproof
