#include "fuse_transposes.h"

#include <passproof/gtest.h>

PASSPROOF_SUITE(FuseTransposes, fuse_transposes, .ops = {"Transpose", "Relu", "Add"});

// The wrong fusion gets this one right too.
TEST(FuseTransposes, JoinsALayoutChangeAndItsInverse) {
  const passproof::Graph before = passproof::Graph::parse(R"(
    input x: f32[N,3,8,8]
    t = Transpose(x, perm=[0,2,3,1])
    y = Transpose(t, perm=[0,3,1,2])
    output y)");
  passproof::Graph after = before;
  fuse_transposes(after);
  EXPECT_EQ(after.nodes().size(), 1U);
  EXPECT_THAT(after, passproof::EquivalentTo(before));
}
