#include "generators/rapidcheck.h"

#include <algorithm>
#include <cstdlib>

namespace passproof {
namespace {

using Bytes = std::vector<uint8_t>;

/// Long runs first, since one success there saves many steps.
class SimplerStreams {
 public:
  explicit SimplerStreams(Bytes bytes) : bytes_(std::move(bytes)), length_(std::ssize(bytes_)) {}

  rc::Maybe<Bytes> operator()() {
    while (length_ > 0) {
      Bytes simpler = bytes_;
      const auto first = simpler.begin() + start_;
      const auto last = first + std::min(length_, simpler.end() - first);
      if (zeroing_) {
        std::fill(first, last, 0);
      } else {
        simpler.erase(first, last);
      }
      advance();
      if (simpler != bytes_) return simpler;
    }
    return rc::Nothing;
  }

 private:
  void advance() {
    // An operator takes only a few choices, so short runs are tried at every offset and length.
    start_ += length_ > kShortRun ? length_ : 1;
    if (start_ < std::ssize(bytes_)) return;
    start_ = 0;
    zeroing_ = !zeroing_;
    if (!zeroing_) length_ = length_ > kShortRun ? std::max(length_ / 2, kShortRun) : length_ - 1;
  }

  static constexpr int64_t kShortRun = 12;
  Bytes bytes_;
  int64_t length_;
  int64_t start_ = 0;
  bool zeroing_ = false;
};

}  // namespace

bool seed_rapidcheck(int cases) {
  return setenv("RC_PARAMS", ("seed=1 max_success=" + std::to_string(cases)).c_str(), 0) == 0;
}

rc::Gen<Graph> graphs(const Mix& mix) {
  const Profile profile{.mix = mix};
  const rc::Gen<Bytes> streams = [](const rc::Random& seed, int size) {
    rc::Random random = seed;
    Bytes bytes(16 + 4 * size_t(size));
    std::ranges::generate(bytes, [&] { return static_cast<uint8_t>(random.next()); });
    return rc::shrinkable::shrinkRecur(
        std::move(bytes), [](const Bytes& current) { return rc::makeSeq<SimplerStreams>(current); });
  };
  return rc::gen::map(streams, [profile](const Bytes& bytes) {
    Choices choices(bytes);
    return generate_graph(choices, profile);
  });
}

}  // namespace passproof
