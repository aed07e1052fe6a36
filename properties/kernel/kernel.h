// The proof kernel. Nothing else can make a Theorem, and a mistake anywhere else can only lose a proof.
//
// The argument. Both graphs are flattened, and their nodes are placed one by one in the miter. Suppose
// that BEFORE does not fail. Then two things stay true:
//
// 1. Wherever a node runs and does not fail, each of its results equals the miter value that stands for it.
//    Congruence gives this when the node is placed, and a finished lemma lets another value take its place.
// 2. A miter node that is `sure` under a guard does not fail where the guard holds. BEFORE's nodes are sure
//    under their own guards. Any other needs a lemma.
//
// So if every node of AFTER is sure where it runs, and each pair of outputs has become one value, AFTER keeps
// the outputs and their shapes. Z3 then shows that effects, draws and edges are kept as well.
//
// Over the reals, "equals" allows AFTER's element to differ where BEFORE's could only reach an output as NaN
// or an infinity, and speaks of AFTER with its folded constants replaced by what they stand for. BEFORE must
// be valid.
#pragma once

#include <deque>

#include "core/eval/assumptions.h"
#include "core/eval/infer.h"
#include "properties/extensions/extensions.h"
#include "properties/kernel/flatten.h"
#include "properties/kernel/lemma.h"

namespace passproof::kernel {

struct Question {
  EmptyDims empty_dims = EmptyDims::Excluded;
  Sizes sizes;  ///< Of some of the dimensions of BEFORE's inputs.
  /// The pass only regroups, so each value must also keep its readers. Needs origins on BEFORE.
  bool regroups = false;
  Assumptions assumptions;
  Opening opening;  ///< A proof about graphs that this changes is over the reals.
  bool is_for_every_rank = false;
  /// If set, the proof is about the graphs without their roundings. Of BEFORE, only grids can be suggested.
  std::optional<std::array<Erasing, 2>> erasing;
  Sizes least_sizes;  ///< Below each, BEFORE surely fails.
};

/// What the kernel was told to do, for a certificate.
struct Move {
  enum class Verb : uint8_t { Pair, Place, Evaluate, Use, EnterLoops, LeaveLoops, Derive } verb;
  std::array<int, 3> numbers{};
  std::shared_ptr<const Lemma> lemma;
  std::shared_ptr<const Node> derived;
};

struct Conclusion {
  std::string gap;  ///< Not empty: why the outputs are not proved.
  Answer multiplicity = Answer::Holds;
  bool crosses_twice = false;
  Answer order = Answer::Holds;
  std::optional<Theorem> theorem;
  /// All else is proved, but this weight is further from its original than was assumed.
  std::optional<WeightCheck> moved;
};

/// Any function throws Rejected if it is asked for something that does not follow.
class Kernel {
 public:
  Kernel(const Graph& before, const Graph& after, Question question, Solver& solver, bool records = false);

  const Miter& miter() const { return miter_; }
  const Frame& frame(int number) const { return frames_.at(number); }
  const std::vector<Move>& moves() const { return moves_; }
  /// The miter node that the latest move made, if it made one.
  NodeId newest() const { return newest_; }
  bool is_sure(NodeId node, int frame, NodeId place) { return is_sure(node, guard_of(frame, place)); }

  /// Makes two nodes with an identity partners, before AFTER's is placed.
  void pair(NodeId old_node, NodeId new_node);
  /// Places a node whose operands have been placed. One of AFTER may be placed again.
  void place(int frame, NodeId id);
  /// Takes the constant results of the node just placed at their bits, and not at their exact values.
  void evaluate(int frame, NodeId id);
  /// Adds a node that moves or scales values of the miter. If those are BEFORE's, it is a *view* of them and
  /// counts as BEFORE's too, except that it may fail until a lemma shows otherwise.
  ValueId derive(const Node& step);

  std::shared_ptr<Lemma> state(const Claim& claim);
  void use(const std::shared_ptr<Lemma>& lemma);

  /// Begins an induction over two Loops that start alike. Returns the frame of BEFORE's body; AFTER's is
  /// next.
  int enter_loops(int frame, NodeId new_loop, NodeId old_miter_loop);
  void leave_loops(int after_body);

  /// Takes a match on trust, to learn how much of the rest can be proved. There will be no theorem.
  void admit(int frame, ValueId value, ValueId old_value);

  /// AFTER declares narrower inputs, and BEFORE has not been shown to fail on the others.
  bool may_refuse_inputs() const { return !accepts_inputs_; }
  /// Values of BEFORE that must be shown to meet no pole, since the sign of its infinity would matter.
  std::set<ValueId> signed_poles() const;
  /// Why the outputs are not proved yet; empty if they are.
  std::string gap();
  Conclusion conclude();

 private:
  static constexpr int kAlways = 0;
  static constexpr int kNever = -1;
  static bool is_index(int index, size_t count) { return index >= 0 && static_cast<size_t>(index) < count; }

  void start(const Graph& before, const Graph& after);
  void start_without_roundings(const Graph& before, const Graph& after);
  Frame& checked_frame(int number);
  void add_frame(const Graph& graph, const std::vector<ValueId>& arguments, int outer_guard);
  void add_root_frame(const Graph& graph, const std::vector<ValueId>& inputs);
  int guard_within(int parent, ValueId selector, int branch, int branch_count);
  int miter_guard(const Frame& frame, int guard);
  int guard_of(int frame, NodeId id);
  bool is_sure(NodeId id, int guard) const;
  void make_sure(NodeId id, int guard);
  bool has_sure_operands(NodeId id, int guard);
  ValueId settled(ValueId value, bool takes_bits);
  std::string gap_in(int after_frame);
  struct Sensitivity {
    bool is_watched = false;
    bool is_rigid = false;
  };
  Sensitivity sensitivity(int number, ValueId value);
  void record(Move move);

  const Graph& before_;
  const Graph& after_;
  Question question_;
  Solver& solver_;
  bool records_;
  Miter miter_;
  std::pair<Dims, Dims> accepted_sizes_;
  std::deque<Frame> frames_;
  std::vector<Guard> guards_{{kNever, kNone, 0, 0}};
  std::map<Guard, int> guard_numbers_;
  std::vector<bool> always_sure_;
  std::set<std::pair<NodeId, int>> sure_;
  std::set<NodeId> paired_;
  std::set<NodeId> evaluated_;
  std::map<ValueId, ValueId> replacements_;  ///< Exact, and under no guard.
  std::map<int, std::vector<Sensitivity>> sensitivities_;
  std::set<ValueId> near_their_bits_;
  std::set<ValueId> scaled_;
  NodeId newest_ = kNone;
  bool accepts_inputs_ = false;
  bool is_admitted_ = false;
  bool rests_on_rounding_ = false;
  std::set<ValueId> signed_poles_;
  ProofSummary summary_;
  std::vector<Move> moves_;
};

}  // namespace passproof::kernel
