#include "generators/motifs/pair_cover.h"

#include <algorithm>

namespace passproof {
namespace {

bool is_prime(int64_t number) {
  for (int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

/// `op`, reading `x` itself if `directly`; kNone if it does not fit.
ValueId after(Draft& draft, ValueId x, const Operator& op, bool directly) {
  const NodeId first = draft.graph().node_count();
  const auto step = [&] {
    const ValueId result = draft.apply(op, x);
    const std::vector<Node>& nodes = draft.graph().nodes;
    const auto joins = [&](const Node& node) {
      return node.op == op.name && std::ranges::count(node.operands, x) > 0;
    };
    return !directly || std::any_of(nodes.begin() + first, nodes.end(), joins) ? result : kNone;
  };
  return draft.fits(op, x) ? draft.tentatively(step, 2) : kNone;
}

Stretch operators_between(const Profile& profile, Usage least, Usage most) {
  Stretch found;
  for (const Operator& op : prim_recipes()) {
    const bool wanted =
        profile.ops.empty() ? op.usage >= least && op.usage <= most : profile.ops.contains(op.name);
    if (wanted && (profile.opset == 0 || op.exists_in(profile.opset))) found.push_back(&op);
  }
  return found;
}

Stretch ring_of(Stretch operators) {
  for (size_t repeated = 0; !is_prime(std::ssize(operators)); ++repeated)
    operators.push_back(operators[repeated]);
  return operators;
}

const Operator* stop_on(const Stretch& ring, int64_t position) {
  const int64_t length = std::ssize(ring);
  const int64_t stride = 1 + position / length % (length - 1);
  return ring[position % length * stride % length];
}

}  // namespace

Stretch stretch_of_cover(const Profile& profile, Cover cover, int64_t number) {
  const Stretch hubs = operators_between(profile, Usage::Everywhere, Usage::Everywhere);
  const Stretch ring =
      ring_of(operators_between(profile, cover == Cover::Common ? Usage::Common : Usage::Rare,
                                cover == Cover::Hubs ? Usage::Rare : Usage::Everywhere));
  // The other nodes start a chain anew, where a pair does not fit the one before.
  const int64_t pairs = std::max(profile.nodes * 3 / 4, 1);
  Stretch stretch;
  for (int64_t position = number * pairs; position <= (number + 1) * pairs; ++position) {
    const int64_t half = position / 2;
    if (cover == Cover::Hubs) {
      const int64_t lap = half / std::ssize(ring);
      stretch.push_back(position % 2 == 0 ? hubs[lap % std::ssize(hubs)] : ring[half % std::ssize(ring)]);
    } else {
      stretch.push_back(stop_on(ring, cover == Cover::Repeats ? half : position));
    }
  }
  return stretch;
}

void follow(Draft& draft, const Stretch& stretch) {
  ValueId tip = kNone;
  for (size_t i = 1; i < stretch.size(); ++i) {
    const Operator& first = *stretch[i - 1];
    const Operator& second = *stretch[i];
    const bool lively = tip != kNone && draft.is_lively(tip);
    const ValueId before = tip;
    tip = lively ? after(draft, before, second, true) : kNone;
    int tries = 0;
    const auto anew = [&] {
      const ValueId x = ++tries == 1 ? draft.subject(first) : draft.fresh_subject(first, &second);
      const ValueId middle = after(draft, x, first, false);
      // Some operators never vary, such as Size.
      return middle != kNone && (tries > 3 || draft.probes().varies(middle))
                 ? after(draft, middle, second, true)
                 : kNone;
    };
    if (tip == kNone) tip = draft.tentatively(anew, 6);
    if (tip == kNone && before != kNone) tip = after(draft, before, second, false);
  }
}

}  // namespace passproof
