// Bounds that keep a small file from exhausting the machine. Each is above what real models need.
#pragma once

#include <cstdint>

namespace passproof {

struct Limit {
  const char* what;
  const char* variable;  ///< The environment variable that overrides it.
  int64_t value;

  Limit(const char* description, const char* environment_variable, int64_t standard);

  /// Throws Unsupported, saying how to raise the limit, if `amount` is above it.
  void enforce(int64_t amount) const {
    if (amount > value) refuse(amount);
  }

 private:
  [[noreturn]] void refuse(int64_t amount) const;
};

struct Limits {
  // Protocol buffers end here too. External data is not counted.
  Limit file_bytes{"bytes in one file", "PASSPROOF_MAX_FILE_BYTES", INT32_MAX};
  Limit tensor_bytes{"bytes in one tensor", "PASSPROOF_MAX_TENSOR_BYTES", int64_t{1} << 31};
  Limit memory{"bytes in the computed tensors that are in use", "PASSPROOF_MAX_MEMORY_BYTES",
               int64_t{3} << 30};
  Limit rank{"dimensions of one tensor", "PASSPROOF_MAX_RANK", 64};
  Limit nodes{"nodes in one model", "PASSPROOF_MAX_NODES", 5'000'000};
  Limit nesting{"levels of nested bodies", "PASSPROOF_MAX_NESTING", 32};
  Limit iterations{"loop iterations in one run", "PASSPROOF_MAX_ITERATIONS", 100'000};
  Limit steps{"arithmetic steps in one operator", "PASSPROOF_MAX_STEPS", int64_t{1} << 38};
};

const Limits& limits();

}  // namespace passproof
