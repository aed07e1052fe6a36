// The parts of a .pt2 archive, other than the nodes of its graph.
#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/eval/guards.h"
#include "core/files/zip.h"
#include "core/ir/graph.h"

namespace passproof::pt2 {

using Json = nlohmann::json;

// Numbers of the schema.
constexpr int kStridedLayout = 7;
constexpr int kKeywordArgument = 2;

/// The name and the value of the one field that a union of the schema has.
std::pair<std::string, const Json&> variant_of(const Json& choice);

/// The name of the one value that an argument is, or empty.
std::string name_in(const Json& argument);

/// Nothing unless the argument is a constant of that kind. Bools count as integers.
std::optional<Attribute> number_in(const Json& argument);
std::optional<Attribute> integers_in(const Json& argument);

/// `member` is for messages.
Json parsed_json(const std::string& text, const std::string& member);

/// The standard library matches patterns by recursion.
constexpr size_t kLongestExpression = 2000;
/// A size or a stride, with each symbol by its name alone.
std::string expression_of(const Json& size);
/// Nothing if it is beyond the expressions that passproof reads.
std::optional<SizeExpression> readable(const std::string& text);

/// Nothing for a number of the schema that passproof has no type for.
std::optional<DType> dtype_in_schema(int64_t number);

/// The strides of a tensor unless it is contiguous and starts with its memory; empty if they are not numbers
/// either.
std::optional<std::vector<int64_t>> unusual_strides(const Json& meta);

/// Of a value in this graph of an archive. Each size that is no number is a symbol, named by its expression.
Type recorded_type(const Json& argument, const Json& graph);

class Archive {
 public:
  /// Checks the versions.
  explicit Archive(std::string_view bytes);

  const Json& model() const { return model_; }
  /// What passproof's Python package has noted of the operators that were registered there: see
  /// torch_notes.py.
  const Json& notes() const { return notes_; }
  std::string extra(const std::string& name) const { return zip_.read(root_ + "extra/" + name); }
  /// The description of a parameter, a buffer or a constant, by its name in the module.
  const Json& meta_of(const std::string& name) const { return entries_.at(name).second.at("tensor_meta"); }
  Tensor tensor(const std::string& name) const;
  /// Another of them is in the same memory.
  bool is_tied(const std::string& name) const;

 private:
  Json parsed(const std::string& member) const { return parsed_json(zip_.read(root_ + member), member); }
  std::string file_of(const std::string& name) const;

  Zip zip_;
  std::string root_;
  Json model_;
  Json notes_ = Json::object();
  std::map<std::string, std::pair<std::string, Json>> entries_;  ///< Each with its folder.
};

}  // namespace passproof::pt2
