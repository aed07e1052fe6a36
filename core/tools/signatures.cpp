// For test_interpreter.py: each of ONNX's operators in each opset, as one line of JSON.
#include <iostream>
#include <nlohmann/json.hpp>

#include "core/eval/registry.h"
#include "core/eval/signature.h"

namespace {

using nlohmann::json;
using namespace passproof;

json described(const std::vector<Slot>& slots, int opset) {
  json list = json::array();
  for (const Slot& slot : slots) {
    if (slot.opsets.contains(opset))
      list.push_back({{"optional", slot.optional}, {"repeated", slot.repeated}});
  }
  return list;
}

json described(const Parameter& spec) {
  json fields{{"kind", spec.stored_as()}, {"required", !spec.is_optional}};
  const auto add = [&]<class Value>(const Value& value) {
    if constexpr (std::is_constructible_v<json, Value>) fields["default"] = value;
  };
  if (spec.fallback) std::visit(add, *spec.fallback);
  return fields;
}

}  // namespace

int main() try {
  for (const OpDef& def : all_ops()) {
    for (int opset = 1; opset <= kNewestOpset; ++opset) {
      if (!def.domain.empty() || def.has(kNative) || find_op("", def.name, opset) != &def) continue;
      json line{{"op", def.name},
                {"opset", opset},
                {"attributes", json::object()},
                {"operands", described(def.parsed->operands, opset)},
                {"results", described(def.parsed->results, opset)}};
      for (const Parameter& spec : def.parsed->parameters) {
        if (spec.opsets.contains(opset)) line["attributes"][std::string(spec.name)] = described(spec);
      }
      std::cout << line << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
