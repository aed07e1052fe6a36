// Graphs and tensors in files. The extension decides the format, and every error names the file.
#pragma once

#include <vector>

#include "core/formats/text/text.h"
#include "core/support/files.h"

namespace passproof {

/// Reads and validates a .onnx, .pt2 or .ppg file. What cannot be read is an InputError; what can, but is no
/// valid graph, is an InvalidGraph.
Document load_document(const Path& path);
inline Graph load_graph(const Path& path) { return load_document(path).graph; }

void save_graph(const Graph& graph, const Path& path);

/// Reads input_0.pb, input_1.pb and so on. As in ONNX's test data, they may leave out the inputs that have
/// initializers.
std::vector<Tensor> load_inputs(const Graph& graph, const Path& folder);

/// One sample for each .npz file in the folder, or for that file; without any, what `load_inputs` reads.
std::vector<std::vector<Tensor>> load_samples(const Graph& graph, const Path& folder);
/// Writes PREFIX_0.pb, PREFIX_1.pb and so on.
void save_tensors(const std::vector<Tensor>& tensors, const std::vector<std::string>& names,
                  const Path& folder, std::string_view prefix);

}  // namespace passproof
