// The program in which people run a model. It knows nothing of our definitions, so it can show them wrong.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/graph.h"
#include "core/support/files.h"

namespace passproof {

/// A model as its author wrote it, which may say more than its graph does. With neither, the graph is
/// exported.
struct Written {
  Path file;
  std::string_view bytes;
};

struct RuntimeRun {
  /// `Silent`: the runtime lacks something or has passed a limit, which says nothing about the model.
  enum class End : uint8_t { Ran, Failed, Silent };
  End end = End::Silent;
  std::string message;
  bool is_loaded = false;
  /// The graph's outputs, and in PyTorch then its inputs after the call. None where it is no plain tensor.
  std::vector<Tensor> outputs;

  bool ran() const { return end == End::Ran; }
};

class Runtime {
 public:
  virtual ~Runtime() = default;

  virtual std::string name() const = 0;
  /// Waits until it has started. Nothing if it is not installed.
  virtual std::optional<std::string> version() = 0;
  /// One run for each sample. Once one has run and `seconds` have passed, the rest are silent.
  virtual std::vector<RuntimeRun> run(const Graph& graph, const Written& written,
                                      const std::vector<std::vector<Tensor>>& samples, double seconds) = 0;
  /// Gives up a call that a forked process has left unfinished.
  virtual void stop() = 0;
};

/// What a runtime has said about a pair.
struct RuntimeOpinion {
  std::string name;
  std::string version;
  int samples = 0;  ///< On which it ran BEFORE, and gave an answer for AFTER.
  /// With what passproof found by itself. Nothing if it has no opinion.
  std::optional<bool> agrees;
  std::string remark;  ///< Goes on from its name. Empty if it has simply agreed.
  /// It contradicts passproof, so either it or a definition has a bug. These inputs show that.
  std::optional<std::vector<Tensor>> contradiction;
  /// The first operator at which it leaves our interpreter.
  std::string departure;
  std::string partner;       ///< Of a pair of two dialects: "BEFORE in torch 2.16.0".
  bool was_stopped = false;  ///< By Ctrl-C or a limit on the time.
};

}  // namespace passproof
