// A graph's inputs and outputs in files, as people save them. Every error names the file.
#pragma once

#include <vector>

#include "core/ir/graph.h"
#include "core/support/files.h"

namespace passproof {

/// One sample for each .npz or .npy file in the folder, or for that file. Without any, the folder holds
/// input_0.pb, input_1.pb and so on, which go by the names inside them if all have one. Hidden files and
/// arrays that no input takes are passed over. An input that has an initializer may be left out.
std::vector<std::vector<Tensor>> load_samples(const Graph& graph, const Path& folder);

/// Writes PREFIX_0.pb, PREFIX_1.pb and so on.
void save_tensors(const std::vector<Tensor>& tensors, const std::vector<std::string>& names,
                  const Path& folder, std::string_view prefix);

}  // namespace passproof
