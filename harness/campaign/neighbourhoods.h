// The graphs around each rewrite.
//
// Most bugs are a missing precondition, one step from a graph that the pass gets right. So a graph on which
// it fires is cut down to what it needs to fire. Every single edit of that is tried, and then pairs of edits.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "generators/mutate/mutate.h"
#include "harness/passes/pass.h"

namespace passproof {

class Neighbourhoods {
 public:
  /// `call` is for cutting graphs down.
  Neighbourhoods(Pass& pass, Call call) : pass_(pass), call_(std::move(call)) {}

  /// Takes note of a graph on which the pass fired, and was not refuted.
  void offer(const Graph& graph, const std::vector<uint64_t>& traits, bool is_neighbour);
  /// Nothing if there is none left to try.
  std::optional<Graph> next(Choices& choices, const Profile& profile);

 private:
  struct Rewritten {
    Graph graph;
    std::optional<uint64_t> trait;  ///< That it has to keep while it is cut down.
  };

  void open(Rewritten rewritten, const Profile& profile);
  bool shows(const Graph& graph, std::optional<uint64_t> trait) const;

  Pass& pass_;
  Call call_;
  std::map<uint64_t, int> sightings_;
  std::deque<Rewritten> waiting_;
  std::deque<Neighbours> open_;
  std::map<std::string, int> opened_patterns_;
  std::vector<Graph> firing_;  ///< Neighbours, to edit once more.
  int64_t pairs_left_ = 0;
};

}  // namespace passproof
