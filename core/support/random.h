#pragma once

#include <cstdint>
#include <string_view>

namespace passproof {

/// SplitMix64. Unlike the standard distributions, it gives the same numbers with every library, so a
/// printed seed reproduces a run on another machine.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// An independent stream for each `index` under one seed.
  Random(uint64_t seed, uint64_t index) : state_(Random(Random(seed).next() ^ index).next()) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  /// Both bounds are included.
  int64_t between(int64_t least, int64_t most) {
    const uint64_t span = static_cast<uint64_t>(most) - static_cast<uint64_t>(least) + 1;
    return static_cast<int64_t>(static_cast<uint64_t>(least) + (span == 0 ? next() : next() % span));
  }

  /// Uniform in [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  uint64_t state_;
};

/// FNV-1a, for seeds and file names that must not change between builds.
inline uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace passproof
