#include "core/passes/const_migration.h"

#include "core/ir/queries.h"
#include "core/testing.h"

namespace passproof {
namespace {

/// In a branch, `$` stands for its tag, and d1 is the Data of x.
std::string multi_batch(const std::string& operands, const std::string& first, const std::string& second,
                        const std::string& result = "y") {
  const auto branch = [](const std::string& statements, int number) {
    const auto tag = [&](char c) {
      return c == '$' ? fmt::format("{}{}", kBatchMarker, number) : std::string(1, c);
    };
    return fmt::format(" body b{} {{ d1 = Data(parent_index=1, index=0); {}; output r }}", number,
                       join(statements, "", tag));
  };
  return fmt::format("{} = Case(s, x{}, multi_batch=1){}{}\n", result, operands, branch(first, 0),
                     branch(second, 1));
}

Graph root_around(const std::string& statements) {
  return valid_graph("input s: i32; input x: f32[1,1,1]\n" + statements + "output y");
}
Graph both(const std::string& operands, const std::string& branch) {
  return root_around(multi_batch(operands, branch, branch));
}

Graph migrated(const Graph& graph) {
  Graph result = migrate_constants(graph);
  validate(result);
  for (const double selector : {0, 1}) {
    const std::vector inputs{Tensor::scalar(DType::I32, selector), tensor("f32[1,1,1] {5}")};
    EXPECT_EQ(outputs_of(result, inputs), outputs_of(graph, inputs));
  }
  return result;
}

const Node& case_of(const Graph& graph) { return graph.producer(named(graph, "y")); }
const Graph& branch_of(const Graph& graph, int number) { return *case_of(graph).bodies[number].graph; }
int64_t constants_in(const Graph& graph) { return std::ranges::count_if(graph.nodes, &Node::is_constant); }

const std::string kSpare = "d2 = Data(parent_index=2, index=1); ";
const std::string kAddOne = "k = f32 {1}; r = Add(d1, k) name \"add$\"";

TEST(ConstMigration, Example1FreeSlotsAreReused) {
  const Graph result = migrated(both(", f32 {0}, f32 {0}", kSpare + R"(d3 = Data(parent_index=3, index=2)
    w = f32[1,1,1] {2} after d2; b = f32[1] {3} after d3; r = Conv(d1, w, b) name "conv$")"));
  ASSERT_EQ(case_of(result).operands.size(), 4);
  EXPECT_EQ(result.producer(case_of(result).operands[2]).payload(), tensor("f32[1,1,1] {2}"));
  EXPECT_EQ(result.producer(case_of(result).operands[3]).payload(), tensor("f32[1] {3}"));
  EXPECT_EQ(constants_in(result), 2) << "the slots' previous producers are gone";
  EXPECT_EQ(constants_in(branch_of(result, 0)) + constants_in(branch_of(result, 1)), 0);
}

TEST(ConstMigration, Example2WithoutAPredecessorASlotIsAppended) {
  const Graph result = migrated(both("", kAddOne));
  ASSERT_EQ(case_of(result).operands.size(), 3);
  const Graph& branch = branch_of(result, 1);
  EXPECT_EQ(parent_slot(branch, producer_of(branch, "k")), 2);
  EXPECT_EQ(branch.values[named(branch, "k")].declared, Type::of(tensor("f32 {1}")));
}

TEST(ConstMigration, Example3ASlotThatIsReadIsNotReused) {
  EXPECT_EQ(case_of(migrated(both("", "k = f32 {1} after d1; r = Add(d1, k) name \"add$\""))).operands.size(),
            3);
}

TEST(ConstMigration, Example4ConstantsThatDifferStay) {
  for (const char* other :
       {"k = f32 {2}; r = Add(d1, k) name \"add$\"", "k = f32[1] {1}; r = Add(d1, k) name \"add$\"",
        "r = Add(d1, d1) name \"add$\"", "k = f32 {1}; r = Add(d1, k) name \"add$_other\"",
        "k = f32 {1}; r = Add(d1, k) name add"}) {
    const Graph graph = root_around(multi_batch("", kAddOne, other));
    EXPECT_TRUE(same_graph(migrated(graph), graph)) << other;
  }
}

TEST(ConstMigration, Example5AnUnreadConstantGoesUnlessItFollowsAComputation) {
  EXPECT_EQ(constants_in(branch_of(migrated(both("", "k = f32 {1} after d1; r = Neg(d1)")), 0)), 0);
  EXPECT_EQ(constants_in(branch_of(migrated(both("", "r = Neg(d1); k = f32 {1} after r")), 0)), 1);
}

TEST(ConstMigration, Example6TheDataTakesOverControlEdges) {
  const Graph result = migrated(both("", kAddOne + "; n = Neg(d1) after k"));
  const Graph& branch = branch_of(result, 0);
  const Node& follower = branch.producer(named(branch, "n"));
  ASSERT_EQ(follower.control.size(), 1);
  EXPECT_EQ(parent_slot(branch, follower.control[0]), 2);
}

TEST(ConstMigration, OneMigrationEnablesAnother) {
  const Graph result = migrated(
      both("", "z = f32 {1}; a = f32 {2} after z; t = Add(d1, z) name \"z$\"; r = Mul(t, a) name \"a$\""));
  EXPECT_EQ(constants_in(result), 2);
}

TEST(ConstMigration, ABranchlessCaseIsSkipped) {
  EXPECT_EQ(constants_in(migrated(
                root_around("^empty = Case(s, multi_batch=1)\n" + multi_batch("", kAddOne, kAddOne)))),
            1);
}

TEST(ConstMigration, AProducerWithSideEffectsStays) {
  const std::string branch = kSpare + "k = f32 {1} after d2; r = Add(d1, k) name \"add$\"";
  const Graph result =
      migrate_constants(root_around("p = RandomUniform(shape=[1])\n" + multi_batch(", p", branch, branch)));
  EXPECT_EQ(case_of(result).operands.size(), 3);
  EXPECT_TRUE(result.producer(named(result, "p")).is(prim::RandomUniform));
}

TEST(ConstMigration, LeavesUnmarkedCasesAndNestedGraphsAlone) {
  Graph graph = both("", kAddOne);
  EXPECT_TRUE(same_graph(migrate_constants(graph, Nesting::Nested), graph));
  graph.nodes.back().attributes.clear();
  EXPECT_TRUE(same_graph(migrate_constants(graph), graph));
}

TEST(ConstMigration, AMissingBranchOrParentIndexIsAnError) {
  Graph graph = both("", kAddOne);
  graph.nodes.back().bodies[1].graph = nullptr;
  EXPECT_THROW(migrate_constants(graph), PassError);
  EXPECT_THROW(migrate_constants(parse_graph(
                   "input s: i32; y = Case(s, s, multi_batch=1) body b { d = Data(); output d }; output y")),
               PassError);
}

TEST(ConstMigration, TwoConstantsWithOneKeyBothStay) {
  const Graph result = migrated(
      both("", R"(a = f32 {1}; b = f32 {1}; t = Add(d1, a) name "add$"; r = Add(t, b) name "add$")"));
  EXPECT_EQ(constants_in(result), 0);
}

TEST(ConstMigration, DeletingAConstantFreesOneThatCameAfterIt) {
  const std::string stuck = "k = f32 {1} after u; r = Add(d1, k) name \"add$\"; u = f32 {2}";
  EXPECT_EQ(constants_in(migrated(root_around(multi_batch("", stuck, kAddOne)))), 1);
}

TEST(ConstMigration, ADataThatOrdersAnotherNodeStays) {
  const std::string branch =
      kSpare + R"(d3 = Data(parent_index=3, index=2); a = f32 {1} after d2; b = f32 {2} after d2, d3
    t = Add(d1, a) name "first$" after a, d2; r = Add(t, b) name "second$")";
  const Graph result = migrated(both(", f32 {0}, f32 {0}", branch));
  EXPECT_EQ(branch_of(result, 0).producer(named(branch_of(result, 0), "t")).control.size(), 1);
}

}  // namespace
}  // namespace passproof
