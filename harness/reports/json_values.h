// The pieces that JSON reports are made of.
#pragma once

#include <nlohmann/json.hpp>

#include "core/ir/graph.h"
#include "core/support/files.h"
#include "properties/verdict.h"

namespace passproof {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json);
Json or_null(const std::string& text);
Json element(const Tensor& tensor, int64_t at);
/// Its element type and shape.
Json described(const Tensor& tensor);
/// A tensor that is too large to list is written to `folder`, and named by its file.
Json witness(const Failure& failure, const Graph& before, const Path& folder);

}  // namespace passproof
