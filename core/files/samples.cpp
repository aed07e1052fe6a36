#include "core/files/samples.h"

#include <algorithm>
#include <set>

#include "core/eval/interface.h"
#include "core/eval/run.h"
#include "core/files/npz.h"
#include "core/ir/serialized.h"
#include "core/support/error.h"
#include "core/support/strings.h"

namespace passproof {
namespace {

using Arrays = std::map<std::string, Tensor>;

/// Those that the caller must give.
std::vector<std::string> required_names(const Graph& graph) {
  std::vector<std::string> names;
  for (const Input& input : graph.inputs) {
    if (!input.fallback) names.push_back(graph.values[input.value].name);
  }
  return names;
}

std::vector<Tensor> sample_of(const Graph& graph, const Arrays& arrays, const Path& path) {
  std::vector<Tensor> inputs;
  for (const Input& input : graph.inputs) {
    const Value& value = graph.values[input.value];
    if (!arrays.contains(value.name) && !input.fallback)
      throw InputError("{}: it has no array for the input '{}', only {}", path.string(), value.name,
                       join(arrays, ", ", [](const auto& entry) { return entry.first; }));
    Tensor& tensor =
        inputs.emplace_back(arrays.contains(value.name) ? arrays.at(value.name) : input.fallback);
    // NumPy has no such type of its own.
    if (tensor.dtype() == DType::F32 && value.declared.value_or(Type{}).dtype == DType::BF16)
      tensor = tensor.converted(DType::BF16);
  }
  if (const std::string mismatch = input_mismatch(graph, inputs); !mismatch.empty())
    throw InputError("{}: {}", path.string(), mismatch);
  return inputs;
}

Arrays bare_array(const Graph& graph, const Path& path) {
  const std::vector<std::string> names = required_names(graph);
  if (names.size() != 1)
    throw InputError(
        "{}: it holds one array, and the graph takes {}; save them by name with numpy.savez(FILE, {})",
        path.string(), names.size(),
        join(names, ", ", [](const std::string& name) { return name + "=..."; }));
  return {{names[0], read_npy(path)}};
}

Arrays test_data(const Graph& graph, const Path& folder) {
  const auto path_of = [&](size_t number) { return folder / fmt::format("input_{}.pb", number); };
  const std::vector<std::string> all = input_names(graph);
  const std::vector<std::string> required = required_names(graph);
  std::vector<std::string> names;
  std::vector<Tensor> tensors;
  for (size_t number = 0; number < required.size() || (number < all.size() && exists(path_of(number)));
       ++number) {
    const std::string bytes = read_file(path_of(number));
    try {
      tensors.push_back(import_tensor(bytes, &names.emplace_back()));
    } catch (const Error& error) {
      throw InputError("{}: {}", path_of(number).string(), error.what());
    }
  }
  const auto is_an_input = [&](const std::string& name) { return std::ranges::count(all, name) == 1; };
  const bool goes_by_name =
      std::ranges::all_of(names, is_an_input) && std::set(names.begin(), names.end()).size() == names.size();
  const std::vector<std::string>& order = tensors.size() == all.size() ? all : required;
  Arrays arrays;
  for (size_t number = 0; number < (goes_by_name ? names : order).size(); ++number) {
    if (!goes_by_name && is_an_input(names[number]) && names[number] != order[number])
      throw InputError(
          "{}: its tensor is named '{}', but it stands in the place of '{}'; name all the tensors, or none",
          path_of(number).string(), names[number], order[number]);
    arrays[(goes_by_name ? names : order)[number]] = tensors[number];
  }
  return arrays;
}

}  // namespace

std::vector<std::vector<Tensor>> load_samples(const Graph& graph, const Path& folder) {
  std::error_code no_folder;
  std::set<Path> files(std::filesystem::directory_iterator(folder, no_folder), {});
  std::erase_if(files, [](const Path& file) { return file.filename().string().starts_with('.'); });
  if (no_folder) files.insert(folder);
  const std::vector<std::string> names = input_names(graph);
  // Beside those that are whole samples, a bare array holds something else, such as labels.
  const bool has_whole_samples =
      exists(folder / "input_0.pb", no_folder) ||
      std::ranges::any_of(files, [](const Path& file) { return extension_of(file) == ".npz"; });
  std::vector<std::vector<Tensor>> samples;
  for (const Path& file : files) {
    if (extension_of(file) == ".npz")
      samples.push_back(sample_of(graph, read_npz(file, {names.begin(), names.end()}), file));
    if (extension_of(file) == ".npy" && !has_whole_samples)
      samples.push_back(sample_of(graph, bare_array(graph, file), file));
  }
  if (samples.empty() && is_regular_file(folder))
    throw InputError("{}: samples are .npz or .npy files, or a folder that holds input_0.pb",
                     folder.string());
  if (samples.empty()) samples.push_back(sample_of(graph, test_data(graph, folder), folder));
  return samples;
}

void save_tensors(const std::vector<Tensor>& tensors, const std::vector<std::string>& names,
                  const Path& folder, std::string_view prefix) {
  make_folder(folder);
  for (size_t i = 0; i < tensors.size(); ++i)
    write_file(folder / fmt::format("{}_{}.pb", prefix, i), export_tensor(tensors[i], names[i]));
}

}  // namespace passproof
