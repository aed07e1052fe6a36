// Doc strings, metadata and whatever else wire.proto leaves out mean nothing to a graph, which therefore does
// not hold them. Nor should they reach a finding, which is made to be passed on.

#include <map>

#include "core/support/error.h"
#include "dialects/onnx/files/onnx.h"
#include "dialects/onnx/files/values.h"

namespace passproof {
namespace {

/// Calls `visit` with a key and the undeclared fields of each part of a graph. A node goes by its first
/// result.
template <class Visit>
void visit_annotations(onnx::GraphProto& graph, const Visit& visit) {
  visit("graph " + graph.name(), *graph.mutable_unknown_fields());
  for (auto* values : {graph.mutable_input(), graph.mutable_output(), graph.mutable_value_info()}) {
    for (onnx::ValueInfoProto& value : *values)
      visit("value " + value.name(), *value.mutable_unknown_fields());
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (node.output_size() > 0)
      visit(node.op_type() + " node " + node.output(0), *node.mutable_unknown_fields());
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) visit_annotations(*attribute.mutable_g(), visit);
    }
  }
}

}  // namespace

std::string with_annotations_of(std::string_view source, const std::string& model) {
  onnx::ModelProto from;
  onnx::ModelProto to;
  if (!from.ParseFromArray(source.data(), static_cast<int>(source.size())) || !to.ParseFromString(model))
    throw InputError("not an ONNX model");
  to.set_producer_name(from.producer_name());
  *to.mutable_unknown_fields() = from.unknown_fields();
  std::map<std::string, std::string> found;
  visit_annotations(*from.mutable_graph(), [&](const std::string& key, std::string& fields) {
    if (!fields.empty()) found.emplace(key, fields);
  });
  visit_annotations(*to.mutable_graph(), [&](const std::string& key, std::string& fields) {
    if (found.contains(key)) fields = found[key];
  });
  return to.SerializeAsString();
}

}  // namespace passproof
