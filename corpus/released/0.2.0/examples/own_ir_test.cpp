// A pass on a compiler's own IR, for which ONNX's message classes stand in. It is given a serialized model,
// and returns one.

#include <onnx/onnx_pb.h>
#include <passproof/gtest.h>

#include <set>

namespace {

/// The Relu of a Relu's result is that result.
void skip_second_relus(onnx::GraphProto& graph) {
  std::set<std::string> rectified;
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (node.op_type() != "Relu") continue;
    if (rectified.contains(node.input(0))) node.set_op_type("Identity");
    rectified.insert(node.output(0));
  }
}

std::string optimize(const std::string& bytes) {
  onnx::ModelProto model;
  model.ParseFromString(bytes);
  skip_second_relus(*model.mutable_graph());
  return model.SerializeAsString();
}

PASSPROOF_SUITE(SkipSecondRelus, optimize, .ops = {"Relu", "Neg", "Mul"});

}  // namespace
