// Integer expressions over symbolic dimensions.
//
// A Dim is a polynomial in canonical form, so `==` means "equal for every size". The converse does not
// hold: unequal Dims may still agree. An expression that grows too large becomes an unknown.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace passproof {

/// Proofs assume that no symbolic dimension is larger.
constexpr int64_t kLargestDim = INT32_MAX;

/// Nor has an input more elements. That keeps a product such as batch * sequence * 4096 from wrapping.
constexpr int64_t kMostInputElements = int64_t{1} << 40;

class Dim {
 public:
  struct Atom;
  struct Term {
    int64_t coefficient;
    std::vector<std::shared_ptr<const Atom>> factors;  ///< Sorted, never empty.
  };

  Dim(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor): a number is a Dim.

  /// A named size between `least` and `most`.
  static Dim symbol(const std::string& name, int64_t least = 1, uint64_t inputs = 0,
                    int64_t most = kLargestDim);
  /// A size about which nothing is known. It equals only its own copies.
  static Dim unknown(int64_t least = 0);

  bool is_constant() const { return terms_ == nullptr; }
  /// The constant term: the whole value if is_constant().
  int64_t constant() const { return constant_; }
  const std::vector<Term>& terms() const;
  /// The atom, if the expression is nothing more.
  const Atom* as_atom() const;
  /// The name, if the expression is one symbol; otherwise empty.
  std::string symbol_name() const;
  bool has_unknown() const;

  /// Bounds, which saturate at the limits of int64_t.
  int64_t least() const;
  int64_t most() const;

  /// Differs between any two different expressions, unlike to_string, which prints every unknown alike.
  std::string key() const;

  bool operator==(const Dim& other) const;
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim floor_div(const Dim& a, const Dim& b);

 private:
  static Dim from_terms(int64_t constant, std::vector<Term> terms);
  static Dim from_atom(Atom atom);
  friend Dim min(const Dim& a, const Dim& b);
  friend Dim max(const Dim& a, const Dim& b);
  friend Dim broadcast(const Dim& a, const Dim& b);

  int64_t constant_;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Dim::Atom {
  enum class Kind : uint8_t { Symbol, Unknown, FloorDiv, Min, Max, Broadcast };
  Kind kind;
  Dim left;
  Dim right;
  int64_t least = 0;
  int64_t most = 0;
  std::string name;  ///< Of a symbol.
  std::string key;
  uint64_t inputs = 0;  ///< Of a symbol: a bit for each input that is never empty and has it as a dimension.
};

using Dims = std::vector<Dim>;

// Arithmetic throws Undefined when a constant overflows or a constant divisor is zero.
inline Dim operator-(const Dim& a) { return a * -1; }
inline Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
Dim floor_div(const Dim& a, const Dim& b);
/// For a positive divisor.
inline Dim ceil_div(const Dim& a, const Dim& b) { return floor_div(a - 1, b) + 1; }
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// The size of two broadcast dimensions, given that they are compatible.
Dim broadcast(const Dim& a, const Dim& b);

/// True only if an i64 holds it for every size.
bool never_wraps(const Dim& dim);

/// True only if the two differ for every size.
bool never_equal(const Dim& a, const Dim& b);

/// A size for each symbol, by name.
using Sizes = std::map<std::string, int64_t>;

/// Nothing if the expression holds an unknown, or a symbol that has no size.
std::optional<int64_t> evaluate(const Dim& dim, const Sizes& sizes);

/// The product of dims[first, last); `last` defaults to the end.
Dim product(const Dims& dims, size_t first = 0, size_t last = SIZE_MAX);

std::string to_string(const Dim& dim);
std::string to_string(const Dims& dims);

}  // namespace passproof
