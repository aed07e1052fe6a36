// PyTorch's passes, and the plain PyTorch that shows their bugs.

#include <fmt/ranges.h>
#include "core/eval/assumptions.h"
#include "core/ir/queries.h"
#include "core/support/strings.h"
#include "dialects/aten/files/torch.h"
#include "dialects/aten/ops/memory.h"
#include "dialects/aten/ops/sharing.h"
#include "dialects/onnx/files/onnx.h"
#include "generators/inputs/inputs.h"
#include "harness/passes/pass.h"
#include "harness/passes/reviewer.h"
#include "harness/worker/sources.h"

namespace passproof {
namespace {

/// The first kernel that is compiled also builds Inductor's headers.
constexpr double kSecondsToCompile = 600;
/// Python spells each byte of a weight in two letters, and has to parse them.
constexpr int64_t kMostBytesInPython = 256 << 20;

constexpr int64_t kLeastTracedSize = 2;

constexpr std::string_view kCompareOutputs = R"(with torch.no_grad():
    expected = {}(*inputs)
    torch.testing.assert_close(optimized(Model())(*inputs), expected, equal_nan=True{})
)";

constexpr std::string_view kCompareMemory = R"(def observe(model):
    given = [x.clone() for x in inputs]
    outputs = model(*given)
    views = [[y is x or getattr(y, "_base", None) is x for x in given] for y in outputs]
    return {{"outputs": outputs, "inputs after the call": given, "views": views}}


with torch.no_grad():
    expected = observe({})
    torch.testing.assert_close(observe(optimized(Model())), expected, equal_nan=True{})
)";

constexpr std::string_view kThroughFxPass = R"(import importlib

{}
{}

fx_pass = FxPass(operator.attrgetter({})(importlib.import_module({})), "{}", {})
symbols = Symbols()
examples = [{}]


def as_given(model):
    return fx_pass.function_of(*fx_pass.given(model, examples))


def optimized(model):
    return fx_pass.function_of(*fx_pass.applied(*fx_pass.given(model, examples)))
)";

constexpr std::string_view kDecomposed = R"(
def optimized(model):
    return torch.export.export(model, tuple(inputs)).run_decompositions().module()
)";

constexpr std::string_view kCompareExport = R"(export = optimized(Model())
expected = Model()(*(x.clone() for x in inputs))
options = onnxruntime.SessionOptions()
options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
session = onnxruntime.InferenceSession(export, options)
tensors = {one.name: inputs[int(one.name.split("_")[1])] for one in session.get_inputs()}
feeds = {name: onnxruntime.OrtValue.from_dlpack(tensor) for name, tensor in tensors.items()}
for got, wanted in zip(session.run_with_ort_values(None, feeds), expected, strict=True):
    wanted = torch.as_tensor(wanted)
    slack = torch.finfo(wanted.dtype).eps ** 0.5 if wanted.is_floating_point() else 0
    torch.testing.assert_close(torch.from_dlpack(got), wanted, rtol=slack, atol=slack / 10, equal_nan=True)
)";

constexpr std::string_view kExported = R"(import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

{}

def optimized(model):
    return exported(model, inputs, [{}], dynamo={})
)";

std::vector<size_t> free_axes(const Value& input) {
  const Dims dims = input.declared.value_or(Type{}).dims.value_or(Dims{});
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (!dims[axis].is_constant()) axes.push_back(axis);
  }
  return axes;
}

/// Those that a pass is shown, on which the graph is defined if any are known.
std::vector<Tensor> examples_for(const Graph& graph) {
  const InputHints hints{.assumptions = with_sizes_from(kLeastTracedSize, with_stated({}, graph), graph)};
  InputFinder finder(graph, hints, 0);
  const std::optional<Sample> sample = finder.next();
  return sample ? sample->inputs : finder.guess();
}

std::string through_fx_pass(const std::vector<std::string>& tool, const std::string& form,
                            const Graph& graph) {
  std::vector<std::string> examples;
  for (const Tensor& tensor : examples_for(graph)) {
    const Dims dims =
        graph.values[graph.inputs[examples.size()].value].declared.value_or(Type{}).dims.value_or(Dims{});
    examples.push_back(
        fmt::format("symbols.example([{}], {}, {})",
                    join(dims, ", ", [](const Dim& dim) { return python_literal(dim.symbol_name()); }),
                    tensor.shape(), torch_dtype(tensor.dtype())));
  }
  const bool has_modules = form == "modules";
  return fmt::format(kThroughFxPass, python_source("torch_passes"),
                     has_modules ? python_source("torch_modules") : "", python_literal(tool[2]),
                     python_literal(tool[1]), form, has_modules ? "with_modules" : "None",
                     join(examples, ", "));
}

/// Python that defines the function `optimized`.
std::string optimized_by(const std::vector<std::string>& tool, const std::string& form, const Graph& graph) {
  if (tool[0] == "function") return through_fx_pass(tool, form, graph);
  if (tool[0] == "exporters") {
    const auto axes = [&](const Input& input) {
      return fmt::format("{}", free_axes(graph.values[input.value]));
    };
    return fmt::format(kExported, python_source("torch_export"), join(graph.inputs, ", ", axes),
                       tool[1] == "dynamo" ? "True" : "False");
  }
  if (tool[0] == "decompositions") return std::string(kDecomposed);
  const std::string freezing = "import torch._inductor.config\n\ntorch._inductor.config.freezing = True\n";
  return (tool.size() > 1 ? freezing : "") + "optimized = torch.compile\n";
}

std::string torch_reproducer(const Graph& before, const Failure& failure,
                             const std::vector<std::string>& tool, const std::string& form) {
  // A pass is not to blame for what making its form does.
  const std::string_view original = tool[0] == "function" ? "as_given(Model())" : "Model()";
  // The usual absolute tolerance would hide the digits that a small result has lost.
  const std::string_view slack = failure.kind == FailureKind::Hazard ? ", rtol=1e-4, atol=0" : "";
  return fmt::format("import torch\n\n{}\n\ninputs = [{}]\n\n{}\n\n{}", torch_module(before),
                     join(failure.witness ? *failure.witness : examples_for(before), ", ", torch_tensor),
                     optimized_by(tool, form, before),
                     tool[0] == "exporters" ? std::string(kCompareExport)
                     : aten::has_writes(before) || failure.is_about_memory
                         ? fmt::format(kCompareMemory, original, slack)
                         : fmt::format(kCompareOutputs, original, slack));
}

class TorchReviewer : public Reviewer {
 public:
  TorchReviewer(const Pass& pass, const OptimizerSettings& settings)
      : Reviewer(
            "torch_review", "torch",
            {"confirmed by repro.py in PyTorch: ", "not checked in PyTorch: ",
             "PyTorch DISAGREES, within the tolerances of assert_close: ", "", "PyTorch does not show it: "},
            settings),
        pass_(pass) {}

  Opinion review(const Graph& before, std::string_view /*after*/, const Failure& failure,
                 Floats floats) override {
    Opinion opinion = ask({pass_.reproducer(before, failure, floats)}, kSecondsToCompile);
    // The worker does not call PyTorch's own passes quite as users do, so only what shows for them counts.
    if (!pass_.is_the_users && opinion.stance == Opinion::Stance::Disagrees)
      opinion.stance = Opinion::Stance::Rejects;
    return opinion;
  }

  bool is_slow() const override { return true; }

 private:
  const Pass& pass_;
};

/// Any bytes, as Python reads them back.
std::string hex_name(std::string_view name) {
  return fmt::format(
      "\"{:02x}\"",
      fmt::join(std::span(reinterpret_cast<const unsigned char*>(name.data()), name.size()), ""));
}

/// As _worker/torch_programs.py reads it: the module, inputs on which it is defined, and what they are
/// called.
std::string program_text(const Graph& graph) {
  std::string text = torch_module(graph);
  text += fmt::format("\ninputs = [{}]\n", join(examples_for(graph), ", ", torch_tensor));
  text += fmt::format("INPUTS = [{}]\n", join(graph.inputs, ", ", [&](const Input& input) {
                        const Value& value = graph.values[input.value];
                        return fmt::format("({}, [{}])", hex_name(value.name),
                                           join(value.declared.value_or(Type{}).dims.value_or(Dims{}), ", ",
                                                [](const Dim& dim) { return hex_name(dim.symbol_name()); }));
                      }));
  return text + fmt::format("OUTPUTS = [{}]\n", join(graph.outputs, ", ", [](const Output& output) {
                              return hex_name(output.name);
                            }));
}

class AtenTools final : public Tools {
 public:
  AtenTools() : Tools(aten_dialect()) {
    exchanges_files = false;
    least_traced_size = kLeastTracedSize;
    optimizers = {
        {"inductor", "torch", {"inductor"}, "The decompositions and graph passes of torch.compile."},
        {"inductor-freezing",
         "torch",
         {"inductor", "freezing"},
         "The same, with parameters folded as constants."},
        {"torch-decompositions",
         "torch",
         {"decompositions"},
         "The decompositions of ExportedProgram.run_decompositions."},
        {.name = "torch-onnx",
         .package = "torch",
         .tool = {"exporters", "dynamo"},
         .summary = "torch.onnx.export.",
         .target = &onnx_dialect(),
         .companion = "onnx onnxscript onnxruntime"},
        {.name = "torch-onnx-torchscript",
         .package = "torch",
         .tool = {"exporters", "torchscript"},
         .summary = "The same with dynamo=False.",
         .target = &onnx_dialect(),
         .companion = "onnx onnxruntime"}};
    function_kind = "fx";
    framework = runtime = "torch";
    companion = "numpy";
    how_to_reproduce = "run `python repro.py`. That needs torch and the pass";
    runtime_role = "torch_runtime";
  }

  std::string hand_over(const Graph& graph) const override { return program_text(graph); }
  Graph take_back(std::string_view bytes) const override {
    Graph graph = import_pt2(bytes);
    // They are in the tracer's names for the sizes, and only those of BEFORE count.
    graph.assumed.clear();
    return graph;
  }

  void add_triage(Pass& pass, const std::vector<std::string>& tool,
                  const OptimizerSettings& settings) const override {
    pass.reproducer = [tool, &pass](const Graph& before, const Failure& failure, Floats) {
      return torch_reproducer(before, failure, tool, pass.form);
    };
    // Only the program that hosts a function can call it.
    if (settings.host.empty()) pass.reviewer = std::make_shared<TorchReviewer>(pass, settings);
  }

  std::array<std::string, 2> for_runtime(const Graph& graph, const Written& /*written*/) const override {
    if (stored_bytes(graph) > kMostBytesInPython) throw Unsupported("its weights take more than 256 MiB");
    return {"", torch_module(graph)};
  }

  /// For each output, its strides and the input that it is a view of. A "?" stands for what is not claimed.
  std::string claims_about(const Graph& graph) const override {
    aten::LayoutNumbers numbers;
    const aten::Memory memory(graph, input_facts(graph), numbers);
    const std::vector<std::optional<int>> viewed = aten::viewed_inputs(graph);
    std::vector<std::string> words;
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      const std::optional<Dims>& strides = memory.layout(graph.outputs[i].value).strides;
      words.push_back(fmt::format("{}|{}", strides ? to_string(*strides) : "?",
                                  viewed[i] ? std::to_string(*viewed[i]) : "?"));
    }
    return join(words, ";");
  }
  std::string doubt_about(const Graph& graph) const override { return aten::doubt_about_memory(graph); }
};

}  // namespace

const Tools& aten_tools() {
  static const AtenTools tools;
  return tools;
}

}  // namespace passproof
