// What the caller of a PyTorch program sees, besides its tensors.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace passproof {

struct Calling {
  /// An input or an output of this name, or else a constant or a container, in words.
  struct Item {
    std::string name;
    std::string what = "a tensor";
    bool operator==(const Item&) const = default;
  };
  /// By their places, such as "argument 0['mask']" and "the result[1]". Both are empty if the archive has no
  /// trees, and the program then takes and returns plain lists.
  std::map<std::string, Item> arguments;
  std::map<std::string, Item> results;
  /// For an input or an output that lies in a dict or a dataclass: its key there.
  std::map<std::string, std::string> keys;
  /// Without these it raises. They are in the form of core/eval/guards.h, as far as they could be read.
  std::vector<std::string> conditions;
  std::vector<std::string> unread_conditions;

  bool has_trees() const { return !results.empty(); }
};

}  // namespace passproof
