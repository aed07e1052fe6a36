#include "harness/reports/json_values.h"

#include <cmath>

#include "core/ir/serialized.h"
#include "core/support/error.h"

namespace passproof {

constexpr int64_t kMostListedElements = 100'000;

// A name in a model need not be UTF-8.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json element(const Tensor& tensor, int64_t at) {
  if (!is_computable(tensor.dtype())) return nullptr;
  if (tensor.dtype() == DType::Bool) return tensor.index(at) != 0;
  if (tensor.dtype() == DType::U64) return static_cast<uint64_t>(tensor.integer(at));
  if (!is_float(tensor.dtype())) return tensor.index(at);
  return std::isfinite(tensor.real(at)) ? Json(tensor.real(at)) : Json(element_text(tensor, at));
}

Json described(const Tensor& tensor) {
  return {{"dtype", numpy_name(tensor.dtype())}, {"shape", tensor.shape()}};
}

Json witness(const Failure& failure, const Graph& before, const Path& folder) {
  if (!failure.witness) return nullptr;
  Json inputs = Json::object();
  for (size_t position = 0; position < failure.witness->size(); ++position) {
    const Tensor& tensor = (*failure.witness)[position];
    const std::string& name = before.values[before.inputs[position].value].name;
    Json& input = inputs[name] = described(tensor);
    if (tensor.size() > kMostListedElements) {
      const Path file = folder / fmt::format("input_{}.pb", position);
      write_file(file, export_tensor(tensor, name));
      input["file"] = file.string();
      continue;
    }
    input["values"] = Json::array();
    for (int64_t at = 0; at < tensor.size(); ++at) input["values"].push_back(element(tensor, at));
  }
  return inputs;
}

Json or_null(const std::string& text) { return text.empty() ? Json(nullptr) : Json(text); }

}  // namespace passproof
