#include "fuzz/attack/mutants.h"

#include "core/files/graph_file.h"
#include "core/testing.h"
#include "fuzz/attack/certificates.h"
#include "fuzz/attack/steps.h"

namespace passproof::soundness {
namespace {

// A prover that proves nothing has no false proofs either, so these also demand that the pairs are proved.

TEST(Soundness, NoMutantOfAGeneratedPairIsProved) {
  MutantTally tally;
  for (int number = 0; number < 60; ++number) {
    Choices choices(1, number);
    attack(generate_pair(choices), 12, choices, tally);
  }
  EXPECT_THAT(tally.false_proofs, IsEmpty());
  EXPECT_LE(tally.unproved_pairs, 6);
  EXPECT_GE(tally.told_apart, 100);
}

TEST(Soundness, NoMutantOfAHostilePairIsProved) {
  MutantTally tally;
  for (int number = 0; number < 60; ++number) {
    Choices choices(1, number);
    attack(generate_hostile_pair(choices), 12, choices, tally);
  }
  EXPECT_THAT(tally.false_proofs, IsEmpty());
  EXPECT_LE(tally.unproved_pairs, 6);
  EXPECT_GE(tally.told_apart, 100);
}

TEST(Soundness, NoMutantInAContextIsProved) {
  MutantTally tally;
  for (int number = 0; number < 100; ++number) {
    Choices choices(1, number);
    attack(generate_pair_in_a_context(choices), 10, choices, tally);
  }
  EXPECT_THAT(tally.false_proofs, testing::IsEmpty());
  EXPECT_EQ(tally.unproved_pairs, 0);
  EXPECT_GT(tally.told_apart, 200);
}

TEST(Soundness, RandomStepsConcludeNothingFalse) {
  StepTally tally;
  for (uint64_t seed = 0; seed < 150; ++seed) attack_rules(seed, tally);
  EXPECT_THAT(tally.forged, testing::IsEmpty());
  for (auto rule = size_t{0}; rule <= static_cast<size_t>(kernel::Rule::Rising); ++rule) {
    if (rule == static_cast<size_t>(kernel::Rule::Z3Ieee)) continue;
    EXPECT_GT(tally.accepted[kRuleWords[rule]][1], 3) << kRuleWords[rule];
  }
}

TEST(Soundness, NoChangedCertificateProvesAWrongPair) {
  CertificateTally tally;
  for (int number = 0; number < 40; ++number) {
    Choices choices(1, number);
    attack_certificate(generate_hostile_pair(choices), 10, choices, tally);
  }
  EXPECT_THAT(tally.forged, testing::IsEmpty());
  EXPECT_GT(tally.certificates, 50);
}

TEST(Soundness, AProverThatBelievesItsSampleIsCaught) {
  const Prover gullible = [](const Graph& before, const Graph& after, const Contract&,
                             const std::vector<Tensor>& sample) {
    return !sample.empty() && outputs_of(before, sample) == outputs_of(after, sample);
  };
  MutantTally tally;
  for (int number = 0; number < 30; ++number) {
    Choices choices(1, number);
    attack(generate_hostile_pair(choices), 12, choices, tally, gullible);
  }
  EXPECT_GE(tally.false_proofs.size(), 10);
}

TEST(Soundness, NoTwinOrMutantOfARelationIsProved) {
  MutantTally tally;
  CertificateTally certificates;
  for (const auto& entry : std::filesystem::directory_iterator(Path(PASSPROOF_CORPUS) / "relations")) {
    Choices choices{Random(stable_hash(entry.path().filename().string()))};
    const GraphPair pair{load_graph(entry.path() / "before.ppg"), load_graph(entry.path() / "after.ppg")};
    const Inputs sample = trials_of(pair, choices).value().sample;
    EXPECT_FALSE(is_proved(pair.before, load_graph(entry.path() / "wrong/after.ppg"), {}, sample)) << entry;
    attack(pair, 20, choices, tally);
    attack_certificate(pair, 20, choices, certificates);
  }
  EXPECT_THAT(tally.false_proofs, IsEmpty());
  EXPECT_THAT(certificates.forged, IsEmpty());
  EXPECT_EQ(tally.unproved_pairs, 0);
  EXPECT_GE(tally.told_apart, 60);
  EXPECT_GE(certificates.certificates, 30);
}

TEST(Soundness, NoMutantOfARealRewriteIsProved) {
  MutantTally tally;
  for (const auto& entry : std::filesystem::directory_iterator(Path(PASSPROOF_CORPUS) / "pairs")) {
    if (!entry.path().string().ends_with("-ok")) continue;
    Choices choices{Random(stable_hash(entry.path().filename().string()))};
    attack({load_graph(entry.path() / "before.onnx"), load_graph(entry.path() / "after.onnx")}, 12, choices,
           tally);
  }
  EXPECT_THAT(tally.false_proofs, IsEmpty());
  EXPECT_EQ(tally.unproved_pairs, 0);
  EXPECT_GE(tally.told_apart, 60);
}

}  // namespace
}  // namespace passproof::soundness
