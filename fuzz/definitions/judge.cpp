// Says what passproof takes a small model to do, so that python/tools/definitions can hold that to a runtime.
//
// It answers packed requests on standard input. A model is judged four ways, since proofs rely on each: by a
// run, by the shapes that inference gives at symbolic sizes, by where PyTorch's results lie in memory, and by
// whether the kernel holds that it cannot fail.

#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "core/eval/interface.h"
#include "core/eval/registry.h"
#include "core/eval/run.h"
#include "core/eval/validate.h"
#include "core/files/graph_file.h"
#include "core/ir/edit.h"
#include "core/ir/serialized.h"
#include "core/support/error.h"
#include "core/support/packing.h"
#include "core/support/strings.h"
#include "harness/passes/tools.h"
#include "properties/refuter/compare.h"
#include "properties/search/prove.h"
#include "properties/verify/verify.h"

namespace passproof {
namespace {

using Message = std::vector<std::string>;

/// A model is packed with the extension of its dialect.
Graph read_model(const std::string& packed) {
  const Message fields = unpack(packed);
  const Dialect* dialect = dialect_reading("model" + fields.at(0));
  Graph graph = dialect->read(fields.at(1), {});
  graph.dialect = dialect;
  return graph;
}

Graph returning_a_constant(Graph graph) {
  graph.outputs.clear();
  graph.add_output(graph.add_constant(Tensor::list({0}), "constant"));
  return graph;
}

Graph inputs_alone(const Graph& graph) {
  Graph bare{.opset = graph.opset};
  for (const Input& input : graph.inputs)
    bare.add_input(graph.values[input.value].name, graph.values[input.value].declared.value_or(Type{}));
  return returning_a_constant(std::move(bare));
}

/// Equal sizes get one symbol if `are_tied`. `sizes` learns what each symbol stands for.
Graph with_symbols(Graph graph, const std::vector<Tensor>& inputs, bool are_tied, Sizes& sizes) {
  for (size_t position = 0; position < inputs.size(); ++position) {
    Dims dims;
    for (const int64_t size : inputs[position].shape()) {
      const std::string name = fmt::format("n{}", are_tied ? size : std::ssize(sizes));
      sizes[name] = size;
      dims.push_back(size == 0 ? Dim(0) : Dim::symbol(name));
    }
    graph.values[graph.inputs[position].value].declared = {inputs[position].dtype(), std::move(dims)};
  }
  return graph;
}

/// The kernel proves that adding the graph's nodes to a model breaks nothing.
bool is_held_harmless(const Graph& graph) try {
  const Graph after = returning_a_constant(graph);
  validate(after);
  Solver solver;
  return prove(inputs_alone(graph), after, {.floats = Floats::Real}, solver).theorem.has_value();
} catch (const Error&) {
  return false;
}

std::string wrong_inference(const Graph& graph, const Sizes& sizes, const Facts& outputs) try {
  const Facts facts = infer(graph);
  for (size_t i = 0; i < graph.outputs.size(); ++i) {
    const Fact& fact = facts[graph.outputs[i].value];
    if (fact.undefined) return "inference takes it to fail: " + fact.undefined->message;
    if (!outputs[i].value || !fact.type.dims) continue;
    const auto fits = [&](const Dim& dim, int64_t size) {
      return evaluate(dim, sizes).value_or(size) == size;
    };
    if (!std::ranges::equal(*fact.type.dims, outputs[i].value.shape(), fits))
      return fmt::format("inference gives the shape {}", to_string(*fact.type.dims));
  }
  return "";
} catch (const InvalidGraph& error) {
  return fmt::format("inference takes it to be invalid: {}", error.what());
}

/// Proofs rely on them even where the elements are contested.
std::string inferred_shapes(const Graph& graph, const std::vector<Tensor>& inputs) try {
  const Facts facts = infer(graph, facts_of(inputs));
  return join(graph.outputs, ";", [&](const Output& output) {
    const Type& type = facts[output.value].type;
    return type.dims && !type.is_sequence ? to_string(*type.dims) : "?";
  });
} catch (const Error&) {
  return "";
}

std::string packed_value(const Fact& fact) {
  if (!fact.items) return pack({"tensor", export_tensor(fact.value, "")});
  std::string packed = pack({"sequence"});
  for (const Fact& item : *fact.items) packed += pack({export_tensor(item.value, "")});
  return packed;
}

/// No node fails, but an output depends on an element that may be anything.
bool is_unspecified(const Graph& graph, const std::vector<Tensor>& inputs) {
  Evaluation evaluation = start_run({.draws = Draws::Shared, .is_strict = true});
  evaluate_outputs(graph, facts_of(inputs), evaluation);
  return !evaluation.first_failure;
}

/// "works", "fails" or "open"; the reason; the placements; and then the outputs.
Message run_model(const Graph& graph, const std::vector<Tensor>& inputs) try {
  const std::string refusal = new_refusal(inputs_alone(graph), graph, validate(graph));
  if (!refusal.empty()) return {"fails", refusal};
  const Tools& tools = tools_for(dialect_of(graph));
  const std::string placed = tools.claims_about(graph);
  if (const std::string doubt = tools.doubt_about(graph); !doubt.empty()) return {"open", doubt};
  const Graph plain = has_writes(graph) ? tools.dialect.without_writes(graph) : graph;
  const RunResult result = run(plain, inputs, {.draws = Draws::Shared, .is_strict = true});
  if (result.failure)
    return {result.failure->unsupported || is_unspecified(plain, inputs) ? "open" : "fails",
            result.failure->message};
  if (const auto contested = contested_as_declared(plain)) return {"open", contested->message};
  Message reply{"works", "", placed};
  for (const bool are_tied : {true, false}) {
    Sizes sizes;
    const Graph symbolic = with_symbols(graph, inputs, are_tied, sizes);
    if (reply[1].empty()) reply[1] = wrong_inference(symbolic, sizes, result.outputs);
  }
  for (const Fact& output : result.outputs) reply.push_back(packed_value(output));
  return reply;
} catch (const InvalidGraph& error) {
  return {"fails", error.what()};
} catch (const Error& error) {
  return {"open", error.what()};
}

Message judge_model(const Message& request) try {
  const Graph graph = read_model(request[1]);
  std::vector<Tensor> inputs;
  for (const std::string& bytes : std::span(request).subspan(2)) inputs.push_back(import_tensor(bytes));
  Message reply = run_model(graph, inputs);
  if (reply[0] == "works") return reply;
  Sizes unused;
  const bool is_harmless =
      is_held_harmless(graph) || is_held_harmless(with_symbols(graph, inputs, true, unused));
  return {is_harmless ? "harmless" : reply[0], reply[1],
          reply[0] == "open" ? inferred_shapes(graph, inputs) : ""};
} catch (const Unsupported& error) {
  return {"open", error.what()};
} catch (const Error& error) {
  return {"fails", error.what()};
}

Message judge_pair(const Message& request) try {
  Graph before = read_model(request[1]);
  validate(before);
  try {
    Graph after = read_model(request[2]);
    dialect_of(before, after).match(before, after);
    const Verification result = verify(before, after);
    return {to_string(result.verdict), result.failure ? result.failure->message : result.blocker};
  } catch (const InvalidGraph& error) {
    return {"refuted", error.what()};
  }
} catch (const Error& error) {
  return {"unsupported", error.what()};
}

Message answer(const Message& request) {
  if (request[0] == "model") return judge_model(request);
  if (request[0] == "pair") return judge_pair(request);
  Message names;
  for (const OpDef& def : all_ops()) {
    if (!def.has(kNative)) names.push_back(qualified_name(def.domain, def.name));
  }
  return names;
}

}  // namespace
}  // namespace passproof

int main() try {
  using namespace passproof;
  for (uint64_t size = 0; std::cin.read(reinterpret_cast<char*>(&size), sizeof size);) {
    std::string request(size, '\0');
    std::cin.read(request.data(), std::ssize(request));
    const Message reply = answer(unpack(request));
    std::cout << pack({pack({reply.begin(), reply.end()})}) << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
