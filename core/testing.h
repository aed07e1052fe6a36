// Helpers for tests that write their graphs and tensors as text.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/eval/run.h"
#include "core/eval/validate.h"
#include "core/support/strings.h"
#include "core/text/literals.h"
#include "core/text/text.h"

namespace passproof {

inline Graph valid_graph(std::string_view text) {
  Graph graph = parse_graph(text);
  validate(graph);
  return graph;
}

inline Tensor tensor(std::string_view text) {
  Lexer lexer(text);
  return read_tensor(lexer);
}

/// The first value of that name.
inline ValueId named(const Graph& graph, std::string_view name) {
  const auto found = std::ranges::find(graph.values, name, &Value::name);
  if (found == graph.values.end()) throw InputError("no value is named '{}'", name);
  return static_cast<ValueId>(found - graph.values.begin());
}

inline NodeId producer_of(const Graph& graph, std::string_view name) {
  return graph.values[named(graph, name)].producer;
}

/// The outputs as text, or why there are none.
inline std::string outputs_of(const Graph& graph, const std::vector<Tensor>& inputs = {}) {
  const RunResult result = run(graph, inputs);
  if (result.failure)
    return (result.failure->unsupported ? "unsupported: " : "undefined: ") + result.failure->message;
  return join(result.outputs, "; ", [](const Fact& output) { return to_string(output.value, 64); });
}

/// The message of the error of kind `Kind` that `action` throws.
template <class Kind, class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Kind& error) {
    return error.what();
  }
  return "no error";
}

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

}  // namespace passproof
