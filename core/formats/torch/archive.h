// The parts of a .pt2 archive, other than the nodes of its graph.
#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/zip.h"
#include "core/ir/graph.h"

namespace passproof::pt2 {

using Json = nlohmann::json;

// Numbers of the schema.
constexpr int kStridedLayout = 7;
constexpr int kKeywordArgument = 2;

/// The name and the value of the one field that a union of the schema has.
std::pair<std::string, const Json&> variant_of(const Json& choice);

/// Nothing for a number of the schema that passproof has no type for.
std::optional<DType> dtype_in_schema(int64_t number);

/// The strides of a tensor unless they are contiguous; empty if they are not numbers either.
std::optional<std::vector<int64_t>> unusual_strides(const Json& meta);

class Archive {
 public:
  /// Checks the versions.
  explicit Archive(std::string_view bytes);

  const Json& model() const { return model_; }
  /// The description of a parameter, a buffer or a constant, by its name in the module.
  const Json& meta_of(const std::string& name) const { return entries_.at(name).second.at("tensor_meta"); }
  Tensor tensor(const std::string& name) const;
  /// Another of them is in the same memory.
  bool is_tied(const std::string& name) const;

 private:
  Json parsed(const std::string& member) const;
  std::string file_of(const std::string& name) const;

  Zip zip_;
  std::string root_;
  Json model_;
  std::map<std::string, std::pair<std::string, Json>> entries_;  ///< Each with its folder.
};

/// Gives the sizes of a program's inputs names, and states the program's ranges and guards in them.
class SizeNames {
 public:
  /// `inputs` are the tensors that the caller passes, by name.
  SizeNames(const Json& model, const std::vector<std::string>& inputs);

  const Dims& dims_of(const std::string& input) const { return dims_.at(input); }
  const std::vector<std::string>& statements() const { return statements_; }

 private:
  Dim derived(const std::string& expression, const std::string& own_name);
  void state_range(const std::string& symbol, const Json& range);
  void state_guard(const std::string& code);

  std::map<std::string, Dims> dims_;
  Sizes symbols_;  ///< Those that are a dimension of an input.
  /// Any other symbol, as a * symbol + b of the dimension that it first appears in.
  struct Root {
    std::string dimension;
    int64_t factor;
    int64_t shift;
  };
  std::map<std::string, Root> roots_;
  std::vector<std::string> statements_;
};

}  // namespace passproof::pt2
