#include "core/ir/tensor.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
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

TEST(Tensor, FindsItsPeakInEveryFloatType) {
  for (const DType type : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
    for (const double odd : {-8.0, 8.0, -HUGE_VAL, static_cast<double>(NAN), -static_cast<double>(NAN)}) {
      for (const int position : {0, 40, 66}) {
        std::vector<double> values(67, -2);
        values[position] = odd;
        const Tensor tensor = Tensor::of(type, {67}, values);
        EXPECT_EQ(fmt::format("{}", peak(tensor)), fmt::format("{}", std::abs(odd))) << to_string(type);
        EXPECT_EQ(is_finite(tensor), std::isfinite(odd));
      }
    }
    EXPECT_EQ(peak(Tensor(type, {0})), 0);
  }
}

}  // namespace
}  // namespace passproof
