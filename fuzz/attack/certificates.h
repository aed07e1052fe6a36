// Attacks the replay of certificates: that of a right pair is changed at random, and read against a wrong
// one.
#pragma once

#include "fuzz/attack/mutants.h"

namespace passproof::soundness {

struct CertificateTally {
  int64_t certificates = 0;  ///< That were read against a wrong pair.
  int64_t lines = 0;
  int64_t accepted_lines = 0;
  std::vector<std::string> forged;
};

/// Lines are dropped, repeated, swapped and given other numbers, and random steps go into each lemma, from
/// which its goals are then asked to follow. A line that is rejected is skipped, so whatever remains is a
/// certificate too.
void attack_certificate(const GraphPair& pair, int count, Choices& choices, CertificateTally& tally);

}  // namespace passproof::soundness
