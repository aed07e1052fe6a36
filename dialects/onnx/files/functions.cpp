#include "dialects/onnx/files/functions.h"

#include <set>

#include "core/support/error.h"
#include "core/support/limits.h"
#include "dialects/onnx/files/onnx.h"
#include "dialects/onnx/ops/opsets.h"

namespace passproof {
namespace {

using Bindings = std::map<std::string, onnx::AttributeProto>;

void substitute(onnx::GraphProto& graph, const Bindings& bindings, const std::set<std::string>& omitted) {
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (std::string& input : *node.mutable_input()) {
      if (omitted.contains(input)) input.clear();
    }
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> attributes;
    attributes.Swap(node.mutable_attribute());
    for (onnx::AttributeProto& attribute : attributes) {
      if (attribute.ref_attr_name().empty()) {
        if (attribute.has_g()) substitute(*attribute.mutable_g(), bindings, omitted);
        *node.add_attribute() = std::move(attribute);
      } else if (const auto bound = bindings.find(attribute.ref_attr_name()); bound != bindings.end()) {
        (*node.add_attribute() = bound->second).set_name(attribute.name());
      }
    }
  }
}

}  // namespace

LocalFunctions::LocalFunctions(const onnx::ModelProto& model) {
  for (const onnx::FunctionProto& function : model.functions()) {
    const std::string_view domain = function.domain() == "ai.onnx" ? "" : std::string_view(function.domain());
    const auto imported = std::ranges::find(model.opset_import(), domain, &onnx::OperatorSetIdProto::domain);
    if (domain != function.domain() ||
        is_reserved(domain, function.name(),
                    imported == model.opset_import().end() ? 0 : imported->version()))
      continue;
    by_identity_[{function.domain(), function.name(), function.overload()}] = &function;
  }
}

const onnx::FunctionProto* LocalFunctions::called_by(const onnx::NodeProto& node) const {
  const auto namesake = by_identity_.lower_bound({node.domain(), node.op_type(), ""});
  if (namesake == by_identity_.end() || std::get<1>(namesake->first) != node.op_type()) return nullptr;
  const auto found = by_identity_.find({node.domain(), node.op_type(), node.overload()});
  return found == by_identity_.end() ? nullptr : found->second;
}

int64_t LocalFunctions::expanded_size(const onnx::GraphProto& graph) const {
  // Far above any limit, and safe to add.
  constexpr int64_t kCountless = INT64_MAX / 4;
  std::map<const onnx::FunctionProto*, int64_t> sizes;
  const auto count = [&](const auto& self, const auto& nodes, int depth) -> int64_t {
    limits().nesting.enforce(depth);
    int64_t size = nodes.size();
    for (const onnx::NodeProto& node : nodes) {
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g())
          size = std::min(size + self(self, attribute.g().node(), depth + 1), kCountless);
      }
      const onnx::FunctionProto* function = called_by(node);
      if (function == nullptr) continue;
      if (!sizes.contains(function)) sizes.emplace(function, 1 + self(self, function->node(), depth + 1));
      size = std::min(size + sizes[function], kCountless);
    }
    return size;
  };
  return count(count, graph.node(), 0);
}

onnx::GraphProto instantiate(const onnx::FunctionProto& function, const onnx::NodeProto& caller) {
  if (caller.input_size() > function.input_size() || caller.output_size() > function.output_size()) {
    throw InvalidGraph("function '{}' is called with too many operands or results", function.name());
  }
  Bindings bindings;
  for (const onnx::AttributeProto& fallback : function.attribute_proto())
    bindings[fallback.name()] = fallback;
  for (const onnx::AttributeProto& attribute : caller.attribute()) bindings[attribute.name()] = attribute;

  onnx::GraphProto graph;
  graph.set_name(function.name());
  *graph.mutable_node() = function.node();
  std::set<std::string> omitted;
  for (int i = 0; i < function.input_size(); ++i) {
    if (i < caller.input_size() && !caller.input(i).empty()) {
      graph.add_input()->set_name(function.input(i));
    } else {
      omitted.insert(function.input(i));
    }
  }
  for (int i = 0; i < caller.output_size(); ++i) {
    if (!caller.output(i).empty()) graph.add_output()->set_name(function.output(i));
  }
  substitute(graph, bindings, omitted);
  return graph;
}

Definitions onnx_functions(std::string_view bytes) {
  const auto library = std::make_shared<onnx::ModelProto>();
  if (!library->ParseFromString(std::string(bytes))) return {};
  // As a local function of a model that is only the call, it gets the call's attributes.
  const auto for_call = [library](const Graph& call) {
    onnx::ModelProto model;
    if (!model.ParseFromString(export_onnx(call))) throw Unsupported("the call cannot be written");
    *model.mutable_functions() = library->functions();
    const Graph imported = import_onnx(model.SerializeAsString());
    const auto found =
        std::ranges::find_if(imported.nodes, [](const Node& node) { return node.is(prim::Call); });
    if (found == imported.nodes.end())
      throw InputError("{} has no function of its overload", call.nodes.back().op);
    return *found->bodies[0].graph;
  };
  Definitions all;
  for (const onnx::FunctionProto& function : library->functions())
    all.push_back({qualified_name(function.domain(), function.name()), {}, nullptr, for_call});
  return all;
}

}  // namespace passproof
