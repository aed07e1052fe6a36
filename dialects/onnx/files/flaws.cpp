#include "dialects/onnx/files/flaws.h"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include "core/eval/registry.h"
#include "core/eval/signature.h"
#include "core/support/error.h"
#include "core/support/limits.h"
#include "dialects/onnx/ops/opsets.h"

namespace passproof {
namespace {

constexpr int64_t kNewestIrVersion = 14;

/// Most kernels take a last operand without a name for one that is absent.
bool ends_in_a_gap(const onnx::NodeProto& node) {
  if (node.input().empty() || !node.input().rbegin()->empty()) return false;
  const OpDef* def = find_op(node.domain(), node.op_type(), node.domain().empty() ? kNewestOpset : 1);
  if (def == nullptr || def->parsed->operands.empty()) return false;
  return (def->parsed->operands.back().repeated && !def->has(kBodies)) || def->name == "Squeeze" ||
         def->name == "MaxUnpool" || (def->name == "DFT" && node.input_size() == 3);
}

bool is_onnx_dtype(int64_t number) { return number >= 1 && number <= static_cast<int64_t>(DType::F6E3M2); }

/// Inference supplies the condition's.
bool lacks_a_counters_shape(const onnx::GraphProto& body) {
  return body.input_size() > 0 && !body.input(0).type().tensor_type().has_shape();
}

class FlawFinder {
 public:
  std::map<std::string, std::string> in(const onnx::ModelProto& model) && {
    note(model.ir_version() < 1 || model.ir_version() > kNewestIrVersion, "ir version",
         "its IR version is {}, and runtimes know 1 to {}", model.ir_version(), kNewestIrVersion);
    ir_version_ = model.ir_version();
    import(model.opset_import());
    models_imports_ = imported_;
    visit(model.graph(), nullptr);
    std::set<std::tuple<std::string_view, std::string_view, std::string_view>> identities;
    for (const onnx::FunctionProto& function : model.functions()) {
      note(!identities.emplace(function.domain(), function.name(), function.overload()).second,
           "function names", "two functions are named '{}'", function.name());
      note(std::cmp_less(std::set(function.output().begin(), function.output().end()).size(),
                         function.output_size()),
           "function outputs", "the function '{}' returns a value twice", function.name());
      import(function.opset_import());
      for (const onnx::OperatorSetIdProto& entry : function.opset_import())
        note(entry.domain() == "ai.onnx", "alias",
             "the function '{}' imports 'ai.onnx', which must have no name there", function.name());
      for (const onnx::NodeProto& node : function.node())
        note(node.domain() == function.domain() && node.op_type() == function.name() &&
                 node.overload() == function.overload(),
             "recursion", "the function '{}' calls itself", function.name());
      Scope scope{{function.input().begin(), function.input().end()}};
      scope.is_function = true;
      visit_nodes(function.node(), scope);
    }
    return std::move(found_);
  }

 private:
  struct Scope {
    std::unordered_set<std::string_view> names;  ///< Those that have been defined so far.
    const Scope* outer = nullptr;
    int depth = 0;
    bool is_function = false;

    bool sees(std::string_view name) const {
      return names.contains(name) || (outer != nullptr && outer->sees(name));
    }
  };

  template <class... Args>
  void note(bool applies, std::string_view kind, fmt::format_string<Args...> message, Args&&... args) {
    if (applies) found_.emplace(kind, printable(fmt::format(message, std::forward<Args>(args)...)));
  }

  void import(const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto>& imports) {
    imported_.clear();
    for (const onnx::OperatorSetIdProto& entry : imports) {
      imported_[entry.domain() == "ai.onnx" ? "" : entry.domain()] = entry.version();
      // A newer opset of ONNX's own makes its operators unknown, which says more.
      const int newest = entry.domain().empty() ? 0 : newest_version_of(entry.domain());
      note(newest != 0 && entry.version() > newest, "version of " + entry.domain(),
           "it imports version {} of the domain '{}', whose newest is {}", entry.version(), entry.domain(),
           newest);
    }
  }

  void visit(const onnx::TensorProto& tensor) {
    for (const onnx::StringStringEntryProto& entry : tensor.external_data())
      note(entry.key() == "location" && entry.value().starts_with('/'), "absolute location",
           "the data of '{}' is at an absolute path, and must be named from the model's folder",
           tensor.name());
  }

  void visit(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& infos) {
    for (const onnx::ValueInfoProto& info : infos)
      note(info.type().has_tensor_type() && !is_onnx_dtype(info.type().tensor_type().elem_type()),
           "no element type", "'{}' is declared as a tensor without a known element type", info.name());
  }

  void visit(const onnx::GraphProto& graph, const Scope* outer) {
    Scope scope{.outer = outer, .depth = outer == nullptr ? 0 : outer->depth + 1};
    limits().nesting.enforce(scope.depth);
    note(graph.name().empty(), "unnamed graph", "a graph has no name");
    for (const auto* infos : {&graph.input(), &graph.output(), &graph.value_info()}) visit(*infos);
    for (const onnx::ValueInfoProto& input : graph.input()) scope.names.insert(input.name());
    for (const onnx::TensorProto& tensor : graph.initializer()) {
      const bool is_no_input = scope.names.insert(tensor.name()).second;
      note(is_no_input && outer != nullptr && ir_version_ < 4, "unlisted initializer",
           "before IR version 4, the initializer '{}' must be an input too", tensor.name());
      visit(tensor);
    }
    for (const onnx::SparseTensorProto& tensor : graph.sparse_initializer())
      scope.names.insert(tensor.values().name());
    visit_nodes(graph.node(), scope);
    for (const onnx::ValueInfoProto& output : graph.output())
      note(outer != nullptr && !scope.names.contains(output.name()), "outer output",
           "the subgraph '{}' returns '{}' of the graph around it, and needs an Identity for that",
           graph.name(), output.name());
  }

  void visit_nodes(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, Scope& scope) {
    std::unordered_set<std::string_view> node_names;
    const bool is_main = scope.outer == nullptr && !scope.is_function;
    for (const onnx::NodeProto& node : nodes) {
      // A Constant becomes an initializer, and loses its name.
      note(!node.name().empty() && node.op_type() != "Constant" && !node_names.insert(node.name()).second,
           "node names", "two nodes are named '{}'", node.name());
      // onnxruntime imports its own domains into the main graph.
      note((!is_main || newest_version_of(node.domain()) == 0) && !imported_.contains(node.domain()),
           "import", "{} '{}' is of the domain '{}', which is not imported there", node.op_type(),
           node.name(), node.domain());
      const auto version = imported_.find(node.domain());
      if (const auto models = models_imports_.find(node.domain());
          models != models_imports_.end() && version != imported_.end())
        note(!has_same_schema(node.domain(), node.op_type(), version->second, models->second),
             "opsets of " + node.op_type(),
             "a function has {} of opset {}, which is another operator in the model's opset {}",
             node.op_type(), version->second, models->second);
      const auto [operands, results] =
          most_places(node.domain(), node.op_type(), version == imported_.end() ? 0 : version->second);
      note(std::cmp_greater(node.input_size(), operands) || std::cmp_greater(node.output_size(), results),
           "places " + node.op_type(), "{} '{}' lists more operands or results than its opset has",
           node.op_type(), node.name());
      note(node.op_type() == "Split" && std::ranges::count(node.output(), "") > 0, "unnamed piece",
           "Split '{}' has a result without a name", node.name());
      note(ends_in_a_gap(node), "gap " + node.op_type(),
           "{} '{}' ends in an operand without a name, which must be left out instead", node.op_type(),
           node.name());
      for (const std::string& name : node.input())
        note(scope.outer != nullptr && !name.empty() && !scope.sees(name), "order",
             "{} '{}' in a subgraph reads '{}' before that is computed", node.op_type(), node.name(), name);
      std::set<std::string_view> attribute_names;
      for (const onnx::AttributeProto& attribute : node.attribute()) {
        note(!attribute_names.insert(attribute.name()).second, "attribute names",
             "{} '{}' has two attributes named '{}'", node.op_type(), node.name(), attribute.name());
        note((attribute.type() == 0 && ir_version_ > 1) || attribute.name().empty(), "attribute type",
             "the attribute '{}' of {} '{}' lacks its name or its type", attribute.name(), node.op_type(),
             node.name());
        note(node.op_type() == "Loop" && lacks_a_counters_shape(attribute.g()), "counter",
             "the body of Loop '{}' must declare the shape of its counter", node.name());
        if (attribute.has_t()) visit(attribute.t());
        if (attribute.has_g()) visit(attribute.g(), &scope);
      }
      for (const std::string& name : node.output()) {
        note(!name.empty() && scope.outer != nullptr && scope.outer->sees(name), "shadowing",
             "'{}' in a subgraph takes the name of a value of the graph around it", name);
        scope.names.insert(name);
      }
    }
  }

  int64_t ir_version_ = 0;
  std::map<std::string, int64_t> imported_;
  std::map<std::string, int64_t> models_imports_;
  std::map<std::string, std::string> found_;
};

}  // namespace

std::map<std::string, std::string> flaws_of(const onnx::ModelProto& model) { return FlawFinder().in(model); }

}  // namespace passproof
