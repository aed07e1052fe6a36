#include "harness/passes/runtimes.h"

#include <csignal>
#include "core/eval/interface.h"
#include "core/ir/queries.h"
#include "core/support/packing.h"
#include "harness/passes/pass.h"

namespace passproof {
namespace {

constexpr double kSecondsForASmallModel = 10;
constexpr double kBytesInASecond = 2e6;

/// As _worker/runtime_wire.py reads it.
std::string packed_tensor(const Tensor& tensor) {
  if (!is_computable(tensor.dtype()) || bit_width(tensor.dtype()) < 8)
    throw Unsupported("an input of type {} cannot be handed over", to_string(tensor.dtype()));
  const Shape& shape = tensor.shape();
  return pack({std::to_string(static_cast<int>(tensor.dtype())),
               {reinterpret_cast<const char*>(shape.data()), shape.size() * sizeof(int64_t)},
               tensor.bytes()});
}

Tensor unpacked_tensor(std::string_view packed) {
  std::vector<std::string> fields = unpack(packed);
  if (fields.empty()) return {};
  const auto dtype = static_cast<DType>(std::stoi(fields[0]));
  if (!is_computable(dtype) || bit_width(dtype) < 8) return {};
  Shape shape;
  for (std::string_view dims = fields[1]; !dims.empty(); dims.remove_prefix(sizeof(int64_t)))
    shape.push_back(from_bytes<int64_t>(dims));
  return Tensor::from_bytes(dtype, shape, std::move(fields[2]));
}

RuntimeRun unpacked_run(std::string_view packed) {
  using End = RuntimeRun::End;
  const std::vector<std::string> fields = unpack(packed);
  RuntimeRun run{fields.at(0) == "ran"   ? End::Ran
                 : fields[0] == "failed" ? End::Failed
                                         : End::Silent,
                 fields.at(1), !fields.at(2).empty()};
  for (size_t i = 3; i < fields.size(); ++i) run.outputs.push_back(unpacked_tensor(fields[i]));
  return run;
}

template <class Items, class Function>
std::string pack_each(const Items& items, Function packed) {
  std::string all;
  for (const auto& item : items) all += pack({packed(item)});
  return all;
}

}  // namespace

PythonRuntime::PythonRuntime(const Tools& tools, const OptimizerSettings& settings)
    : tools_(tools),
      python_(settings.python),
      worker_({std::string(tools.runtime_role)}, {settings.python, settings.memory_gib}) {}

void PythonRuntime::launch() {
  if (excuse_.empty()) worker_.launch();
}

std::optional<std::string> PythonRuntime::version() try {
  return excuse_.empty() ? std::optional(worker_.greeting().front()) : std::nullopt;
} catch (const OutOfTime&) {
  return std::nullopt;
} catch (const Unavailable& error) {
  excuse_ = fmt::format(
      "{0} cannot load {1} ({2}); install it with '{0} -m pip install {1}', or choose another interpreter "
      "with --python",
      python_, name(), error.what());
  return std::nullopt;
}

std::vector<RuntimeRun> PythonRuntime::run(const Graph& graph, const Written& written,
                                           const std::vector<std::vector<Tensor>>& samples,
                                           double seconds) try {
  if (!version()) throw Unsupported("{}", excuse_);
  const int64_t stored = stored_bytes(graph);
  const auto [form, made] = tools_.for_runtime(graph, written);
  const std::string names = encode(input_names(graph));
  const std::string inputs =
      pack_each(samples, [](const std::vector<Tensor>& sample) { return pack_each(sample, packed_tensor); });
  const double timeout =
      kSecondsForASmallModel + static_cast<double>(stored + std::ssize(inputs)) / kBytesInASecond;
  const auto answer = worker_.ask({form, made, names, fmt::format("{}", seconds), inputs}, timeout, stored);
  std::vector<RuntimeRun> runs;
  for (const std::string& packed : answer.value_or(std::vector<std::string>()))
    runs.push_back(unpacked_run(packed));
  if (answer) return runs;
  const Attempt& end = worker_.failure();
  // The system kills it for want of memory.
  const bool has_crashed = end.signal != 0 && end.signal != SIGKILL;
  if (!has_crashed || samples.size() == 1)
    return {samples.size(),
            {has_crashed ? RuntimeRun::End::Failed : RuntimeRun::End::Silent, "it " + end.message(),
             has_crashed}};
  for (const std::vector<Tensor>& sample : samples)
    runs.push_back(run(graph, written, {sample}, seconds).front());
  return runs;
} catch (const Unsupported& error) {
  return {samples.size(), {.message = error.what()}};
}

std::unique_ptr<PythonRuntime> runtime_for(const Graph& before, const OptimizerSettings& settings) {
  const Tools& tools = tools_for(dialect_of(before));
  if (tools.runtime.empty() || !tools.dialect.holds(before) || settings.runtime == RuntimeUse::None ||
      (!tools.starts_quickly && settings.runtime != RuntimeUse::Required))
    return nullptr;
  auto runtime = std::make_unique<PythonRuntime>(tools, settings);
  runtime->launch();
  return runtime;
}

void RuntimeLanes::launch(int lanes) {
  for (int lane = 0; lane < lanes; ++lane) {
    for (const Tools* tools : tools_) at(lane, *tools).launch();
  }
}

void RuntimeLanes::await(int lanes) {
  const bool is_required = settings_.runtime == RuntimeUse::Required;
  for (int lane = 0; lane < std::max(lanes, is_required ? 1 : 0); ++lane) {
    for (const Tools* tools : tools_) {
      if (PythonRuntime& runtime = at(lane, *tools);
          !runtime.version() && is_required && !runtime.excuse().empty())
        throw MissingRuntime("a runtime is required, and {}", runtime.excuse());
    }
  }
}

std::shared_ptr<RuntimeLanes> runtimes_for(const Pass& pass, const OptimizerSettings& settings) {
  return pass.tools == nullptr || pass.tools->runtime.empty() || settings.runtime == RuntimeUse::None
             ? nullptr
             : std::make_shared<RuntimeLanes>(std::array{pass.tools, pass.answer_tools}, settings);
}

}  // namespace passproof
