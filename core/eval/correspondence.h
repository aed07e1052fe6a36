// Which input or output of one graph is which of another, where the two are not called alike: they are of two
// dialects, or the user says so. Both are then put behind BEFORE's interface, and only values are compared.
#pragma once

#include <set>

#include "core/eval/assumptions.h"
#include "core/eval/dialect.h"
#include "core/eval/wiring.h"

namespace passproof {

/// What the user says of the two interfaces.
struct Matching {
  std::vector<std::string> names;    ///< Each is OLD=NEW.
  std::vector<std::string> outputs;  ///< If there are any, only these are compared.
  std::optional<Graph> input_adapter;
  std::optional<Graph> output_adapter;
  /// Dimensions of AFTER alone that have size 0. An input that has one needs no partner.
  std::set<std::string> empty_dims;

  bool is_empty() const {
    return names.empty() && outputs.empty() && !input_adapter && !output_adapter && empty_dims.empty();
  }
  /// Moves the assumptions NAME=0 here that name a dimension of AFTER alone.
  void take_empty_dims(Assumptions& assumptions, const Graph& before, const Graph& after);
  /// An assumption may name an input or a dimension as AFTER does.
  void use_names_of_before(Assumptions& assumptions, const Graph& before, const Graph& after) const;
};

struct Correspondence {
  enum class By : uint8_t { Name, Position, Map, Adapter, Emptiness };
  static constexpr std::array<std::string_view, 5> kWords{"name", "position", "map", "adapter", "emptiness"};

  /// With an adapter or an empty input, one of the names is empty.
  struct Link {
    std::string before;
    std::string after;
    By by = By::Name;
  };
  std::vector<Link> inputs;
  std::vector<Link> outputs;
  std::vector<std::string> not_compared;  ///< In words.

  /// A warning for each input whose position outranks its name.
  std::vector<std::string> crossings() const;
  /// A line for each link.
  std::vector<std::string> lines() const;
};

struct Matched {
  std::string mismatch;  ///< Why the interfaces do not correspond. The rest is then empty.
  Correspondence correspondence;
  std::array<Wiring, 2> wirings;
  Observed observed;  ///< Its graphs are the wired ones.
};

/// The graphs are of two dialects. One that could be of any is not.
bool crosses_dialects(const Graph& before, const Graph& after);

/// Nothing if the graphs must be called alike. Throws InputError if `asked` does not fit them, and
/// InvalidGraph if AFTER is invalid.
std::optional<Matched> match_interfaces(const Graph& before, const Graph& after, const Matching& asked,
                                        const Assumptions& assumptions);

}  // namespace passproof
