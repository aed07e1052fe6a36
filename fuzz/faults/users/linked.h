// Passes in C++. Each has one bug unless it is `fixed`.
#pragma once

#include <passproof/passproof.h>

struct LinkedFault {
  const char* name;
  void (*apply)(passproof::Graph& graph, bool fixed);
  const char* example;  ///< A graph that it gets right.
};

std::vector<LinkedFault> linked_faults();
std::vector<LinkedFault> later_linked_faults();
