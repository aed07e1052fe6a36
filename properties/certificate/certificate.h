// A proof as text: the moves that the kernel was told to make. docs/formats.md describes it.
//
// Neither direction is trusted. A certificate is only a list of suggestions, which the kernel checks again
// against the two graphs.
#pragma once

#include <string>

#include "properties/contract.h"
#include "properties/kernel/kernel.h"

namespace passproof {

constexpr std::string_view kCertificateWord = "passproof-certificate";
constexpr int kCertificateVersion = 2;

/// In the order of kernel::Topic and of kernel::Rule.
constexpr std::array<std::string_view, 4> kTopicWords{"equal", "defined", "total", "accepts"};
constexpr std::array<std::string_view, 23> kRuleWords{
    "ring",        "z3",    "z3-linear",   "z3-ieee",   "instance", "cases", "summands", "linear",
    "reindex",     "count", "unroll",      "dominates", "attained", "split", "division", "reciprocal",
    "reciprocals", "root",  "exponential", "logarithm", "rising",   "fold",  "unfold"};
static_assert(kRuleWords.size() == static_cast<size_t>(kernel::Rule::Unfold) + 1);

/// What a certificate of any version says that it proves. Throws kernel::Rejected.
Contract question_of(std::string_view text);

/// The kernel must have recorded its moves.
std::string write_certificate(const kernel::Kernel& kernel, const kernel::Question& question,
                              const Graph& before, const Graph& after);

/// The certificate with the definitions that its graphs were rewritten by. The fingerprints are of the
/// rewritten graphs, so they cover those.
std::string with_definitions(std::string certificate, const Definitions& definitions);
/// Throws kernel::Rejected.
Definitions definitions_of(std::string_view certificate);

/// The fingerprints and the checksum.
enum class Seals : uint8_t { Checked, Ignored };

/// Throws kernel::Rejected, which names the line that fails, or says how it proves less than is `asked`. The
/// graphs must be valid.
kernel::Theorem replay_certificate(std::string_view text, const Graph& before, const Graph& after,
                                   Solver& solver, Seals seals = Seals::Checked,
                                   const std::optional<Contract>& asked = {});

/// These tell a damaged certificate, or one for other graphs, from a wrong one. No proof rests on them.
std::string fingerprint(const Graph& graph);
std::string checksum(const std::vector<std::string>& words);
/// The words of a line, up to its comment.
std::vector<std::string> words_of(std::string_view line);

}  // namespace passproof
