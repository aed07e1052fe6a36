// Model-local functions, which the importer turns into Calls.
#pragma once

#include <wire.pb.h>

#include <map>
#include <string>
#include <tuple>

namespace passproof {

class LocalFunctions {
 public:
  explicit LocalFunctions(const onnx::ModelProto& model);

  /// Null if the node calls none.
  const onnx::FunctionProto* called_by(const onnx::NodeProto& node) const;
  /// How many nodes the graph has once every call is replaced by its function. Builds nothing.
  int64_t expanded_size(const onnx::GraphProto& graph) const;

 private:
  std::map<std::tuple<std::string, std::string, std::string>, const onnx::FunctionProto*> by_identity_;
};

/// The function as a graph, with the caller's attributes filled in. It has an input for each operand, and an
/// output for each result, that the caller does not omit.
onnx::GraphProto instantiate(const onnx::FunctionProto& function, const onnx::NodeProto& caller);

}  // namespace passproof
