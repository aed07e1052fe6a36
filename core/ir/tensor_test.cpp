#include "core/ir/tensor.h"

#include <gtest/gtest.h>

#include <bit>
#include <cstring>

namespace passproof {
namespace {

TEST(Tensor, ReadsEveryHalfAsTheCompilerDoes) {
  Tensor halves(DType::F16, {1 << 16});
  for (int64_t at = 0; at < halves.size(); ++at) {
    const auto bits = static_cast<uint16_t>(at);
    std::memcpy(halves.mutable_bytes() + 2 * at, &bits, sizeof bits);
  }
  const Tensor doubles = halves.converted(DType::F64);
  for (int64_t at = 0; at < halves.size(); ++at) {
    const auto expected = static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(at)));
    ASSERT_EQ(std::bit_cast<uint64_t>(doubles.real(at)), std::bit_cast<uint64_t>(expected)) << at;
  }
}

}  // namespace
}  // namespace passproof
