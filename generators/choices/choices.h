// The one source of randomness for generators: a stream of bounded choices, in which zero is the simplest.
//
// A seed, libFuzzer's bytes and RapidCheck all supply the same stream, so one generator serves the three,
// and whatever makes the stream shorter or smaller makes the graph simpler.
//
// Never draw twice among the arguments of one call: compilers evaluate those in different orders.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "core/support/error.h"
#include "core/support/random.h"

namespace passproof {

/// Gives up the current attempt unless the condition holds.
inline void require(bool condition) {
  if (!condition) throw Undefined("the recipe does not fit its operand");
}

/// Goes through every series of choices that some code can make, as the wheels of an odometer do.
class Odometer {
 public:
  int read(int count) {
    if (next_ == wheels_.size()) wheels_.push_back({0, count});
    return wheels_[next_++].shown;
  }

  int first_choice() const { return wheels_.empty() ? 0 : wheels_.front().shown; }

  /// Call it between two runs of the code. False after the last series.
  bool advance() {
    while (!wheels_.empty() && ++wheels_.back().shown == wheels_.back().count) wheels_.pop_back();
    next_ = 0;
    return !wheels_.empty();
  }

 private:
  struct Wheel {
    int shown;
    int count;
  };
  std::vector<Wheel> wheels_;
  size_t next_ = 0;
};

class Choices {
 public:
  /// An endless stream.
  explicit Choices(Random random) : random_(random) {}
  /// The endless stream of one case in a numbered series, whose cases take turns: see `turn`.
  Choices(uint64_t seed, int64_t number)
      : random_(Random(seed, number)), turn_(static_cast<int64_t>(Random(seed).next() >> 40) + number) {}
  /// After the last byte, every choice is zero.
  explicit Choices(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  explicit Choices(Odometer& odometer) : odometer_(&odometer) {}

  bool is_exhaustive() const { return odometer_ != nullptr; }
  bool exhausted() const { return !random_ && bytes_.empty(); }

  /// From 0 to count - 1, so it is safe as an index. With nothing to choose from, the attempt is given up.
  int pick(int64_t count) {
    require(count > 0);
    if (count == 1) return 0;
    if (is_exhaustive()) return odometer_->read(static_cast<int>(count));
    uint32_t bits = next_byte();
    if (count > 64) bits = bits << 8 | next_byte();
    return static_cast<int>(bits % count);
  }

  /// A number that rises by one from each case of a series to the next, so that the series can work through
  /// a list with no gap and no repeat. Outside a series it is a choice like any other.
  int64_t turn() {
    if (turn_) return *turn_;
    const int64_t high = pick(256);
    return high << 16 | pick(1 << 16);
  }

  /// Both bounds are included. If `most` is below `least`, the result is `least`.
  int between(int least, int64_t most) { return most < least ? least : least + pick(most - least + 1); }

  bool chance(int percent) {
    return percent > 0 && (is_exhaustive() ? pick(2) == 1 : (255 - next_byte()) * 100 < percent * 256);
  }

  template <class Item>
  Item one_of(std::initializer_list<Item> items) {
    return items.begin()[pick(std::ssize(items))];
  }
  template <class Item>
  const Item& one_of(const std::vector<Item>& items) {
    return items[pick(std::ssize(items))];
  }

 private:
  uint8_t next_byte() {
    if (random_) return static_cast<uint8_t>(random_->next());
    if (bytes_.empty()) return 0;
    const uint8_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte;
  }

  std::optional<Random> random_;
  std::optional<int64_t> turn_;
  std::span<const uint8_t> bytes_;
  Odometer* odometer_ = nullptr;
};

}  // namespace passproof
