// Generated graphs in a RapidCheck property of your own.
#include <passproof/gtest.h>
#include <passproof/rapidcheck.h>

#include "fuse_transposes.h"

namespace {

using passproof::Graph;

TEST(FuseTransposes, NeverAddsAnOperator) {
  EXPECT_TRUE(rc::check([] {
    const Graph before = *passproof::graphs({.ops = {"Transpose", "Relu"}});
    Graph after = before;
    fuse_transposes(after);
    RC_ASSERT(after.nodes().size() <= before.nodes().size());
  }));
}

TEST(Graphs, ShrinkToWhatAFailureNeeds) {
  size_t operators = 0;
  EXPECT_FALSE(rc::check([&] {
    const Graph graph = *passproof::graphs({.nodes = 20, .ops = {"Transpose", "Relu", "Add"}});
    if (graph.nodes().size() < 3) return;
    operators = graph.nodes().size();
    RC_FAIL("this property is false on purpose");
  }));
  EXPECT_EQ(operators, 3U);
}

}  // namespace
