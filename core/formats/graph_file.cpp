#include "core/formats/graph_file.h"

#include <set>

#include "core/formats/npz.h"
#include "core/formats/onnx/onnx.h"
#include "core/formats/torch/torch.h"
#include "core/ops/aten/schema.h"
#include "core/ops/run.h"
#include "core/ops/validate.h"
#include "core/support/error.h"

namespace passproof {
namespace {

std::string graph_extension(const Path& path) {
  std::string extension = extension_of(path);
  if (extension != ".onnx" && extension != ".ppg" && extension != ".pt2")
    throw InputError("{}: a graph file ends in .onnx, .pt2 or .ppg", path.string());
  return extension;
}

/// "FILE:LINE:COLUMN: cause" or "FILE: cause".
std::string located(const Path& path, std::string_view message) {
  const bool has_line = !message.empty() && message.find_first_not_of("0123456789") == message.find(':');
  return fmt::format("{}:{}{}", path.string(), has_line ? "" : " ", message);
}

std::vector<Tensor> load_npz_sample(const Graph& graph, const Path& path) {
  const std::map<std::string, Tensor> arrays = read_npz(path);
  std::vector<Tensor> inputs;
  for (const Input& input : graph.inputs) {
    const std::string& name = graph.values[input.value].name;
    if (!arrays.contains(name) && !input.fallback)
      throw InputError("{}: it has no array for the input '{}', only {}", path.string(), name,
                       join(arrays, ", ", [](const auto& entry) { return entry.first; }));
    inputs.push_back(arrays.contains(name) ? arrays.at(name) : input.fallback);
  }
  if (const std::string mismatch = input_mismatch(graph, inputs); !mismatch.empty())
    throw InputError("{}: {}", path.string(), mismatch);
  return inputs;
}

}  // namespace

Document load_document(const Path& path) {
  const MappedFile file = extension_of(path) == ".pt2" ? map_file(path) : map_small_file(path);
  const std::string_view bytes = file.bytes();
  const std::string extension = graph_extension(path);
  try {
    Document document = extension == ".onnx"  ? Document{import_onnx(bytes, std::filesystem::absolute(path))}
                        : extension == ".pt2" ? Document{import_pt2(bytes)}
                                              : parse_document(bytes);
    validate(document.graph);
    return document;
  } catch (const InvalidGraph& error) {
    throw InvalidGraph("{}", located(path, error.what()));
  } catch (const Error& error) {
    throw InputError("{}", located(path, error.what()));
  }
}

void save_graph(const Graph& graph, const Path& path) {
  try {
    if (graph_extension(path) == ".pt2") throw Unsupported("passproof only reads .pt2 files");
    if (graph_extension(path) == ".onnx" && aten::is_aten(graph))
      throw Unsupported("ONNX does not have PyTorch's operators");
    write_file(path, graph_extension(path) == ".onnx" ? export_onnx(graph) : to_text(graph));
  } catch (const Unsupported& error) {
    throw Unsupported("{}: {}; write a .ppg file instead", path.string(), error.what());
  }
}

std::vector<Tensor> load_inputs(const Graph& graph, const Path& folder) {
  const auto path_of = [&](size_t number) { return folder / fmt::format("input_{}.pb", number); };
  const bool all_given = graph.inputs.empty() || std::filesystem::exists(path_of(graph.inputs.size() - 1));
  std::vector<Tensor> inputs;
  size_t next = 0;
  for (const Input& input : graph.inputs) {
    if (input.fallback && !all_given) {
      inputs.push_back(input.fallback);
      continue;
    }
    const Path path = path_of(next++);
    const std::string bytes = read_file(path);
    try {
      inputs.push_back(import_tensor(bytes));
    } catch (const Error& error) {
      throw InputError("{}: {}", path.string(), error.what());
    }
  }
  if (const std::string mismatch = input_mismatch(graph, inputs); !mismatch.empty()) {
    throw InputError("{}: {}", folder.string(), mismatch);
  }
  return inputs;
}

std::vector<std::vector<Tensor>> load_samples(const Graph& graph, const Path& folder) {
  std::error_code no_folder;
  std::set<Path> files(std::filesystem::directory_iterator(folder, no_folder), {});
  if (no_folder) files.insert(folder);
  std::vector<std::vector<Tensor>> samples;
  for (const Path& file : files) {
    if (extension_of(file) == ".npz") samples.push_back(load_npz_sample(graph, file));
  }
  if (samples.empty()) samples.push_back(load_inputs(graph, folder));
  return samples;
}

void save_tensors(const std::vector<Tensor>& tensors, const std::vector<std::string>& names,
                  const Path& folder, std::string_view prefix) {
  make_folder(folder);
  for (size_t i = 0; i < tensors.size(); ++i) {
    write_file(folder / fmt::format("{}_{}.pb", prefix, i), export_tensor(tensors[i], names[i]));
  }
}

}  // namespace passproof
