// `forgeries steps COUNT SEED` offers the kernel so many random steps, and `forgeries certificates COUNT
// SEED` has it read so many changed certificates against wrong pairs.

#include "core/support/clock.h"
#include "fuzz/attack/certificates.h"
#include "fuzz/attack/steps.h"

namespace passproof::soundness {
namespace {

constexpr int kCertificatesPerPair = 20;

int offer_steps(int64_t count, uint64_t seed) {
  StepTally tally;
  for (uint64_t lemma = 0; tally.offered < count; ++lemma) attack_rules(Random(seed, lemma).next(), tally);
  for (const auto& [rule, counts] : tally.accepted) {
    const auto forged = tally.forged.find(rule);
    fmt::print("{:12} {:8} accepted, {:8} evaluated, {}\n", rule, counts[0], counts[1],
               forged == tally.forged.end()
                   ? "none false"
                   : fmt::format("{} FALSE, as in {}", forged->second.size(), forged->second[0]));
  }
  fmt::print("{} steps", tally.offered);
  return tally.forged.empty() ? 0 : 1;
}

int change_certificates(int64_t count, uint64_t seed) {
  CertificateTally tally;
  for (int64_t number = 0; tally.certificates < count; ++number) {
    Choices choices(seed, number);
    attack_certificate(number % 2 == 0 ? generate_pair(choices) : generate_hostile_pair(choices),
                       kCertificatesPerPair, choices, tally);
  }
  for (const std::string& forged : tally.forged) fmt::print(stderr, "FORGED: {}\n", forged);
  fmt::print("{} certificates, {} of their {} lines accepted, {} forged", tally.certificates,
             tally.accepted_lines, tally.lines, tally.forged.size());
  return tally.forged.empty() ? 0 : 1;
}

}  // namespace
}  // namespace passproof::soundness

int main(int argc, char** argv) try {
  using namespace passproof;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 3 || (words[0] != "steps" && words[0] != "certificates"))
    throw InputError("usage: forgeries steps|certificates COUNT SEED");
  const Stopwatch stopwatch;
  const int status = (words[0] == "steps" ? soundness::offer_steps : soundness::change_certificates)(
      std::stoll(words[1]), std::stoull(words[2]));
  fmt::print("; {:.0f} s\n", stopwatch.seconds());
  return status;
} catch (const std::exception& error) {
  std::fprintf(stderr, "forgeries: %s\n", error.what());
  return 2;
}
