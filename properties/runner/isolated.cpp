#include "properties/runner/isolated.h"

#include <cstring>

#include "core/ir/error.h"

namespace passproof {
namespace {

enum class Tag : uint8_t { Summary, InputError, Fault };

/// Parent and child are the same program, so this crosses the pipe as it is. The texts follow it.
struct Header {
  Tag tag = Tag::Summary;
  Verdict verdict = Verdict::Proved;
  FailureKind kind = FailureKind::Property;
  bool changed = false;
  Features features;
  size_t pass_length = 0;
  size_t property_length = 0;
};

std::string encode(Tag tag, const Summary& summary) {
  const Symptom& symptom = summary.symptom;
  const Header header{tag,
                      summary.verdict,
                      symptom.kind,
                      summary.changed,
                      summary.features,
                      symptom.pass.size(),
                      symptom.property.size()};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + symptom.pass +
         symptom.property + summary.note;
}

Summary decode(std::string_view message) {
  Header header;
  std::memcpy(&header, message.data(), sizeof header);
  message.remove_prefix(sizeof header);
  const std::string note(message.substr(header.pass_length + header.property_length));
  if (header.tag == Tag::InputError) throw InputError("{}", note);
  if (header.tag == Tag::Fault) throw std::logic_error(note);
  const Symptom symptom{std::string(message.substr(0, header.pass_length)),
                        std::string(message.substr(header.pass_length, header.property_length)), header.kind};
  return {header.verdict, header.changed, header.features, symptom, note};
}

bool is_fatal(FailureKind kind) { return kind == FailureKind::Crash || kind == FailureKind::Timeout; }

}  // namespace

std::string check_and_encode(const Pipeline& pipeline, const Graph& graph, const CheckOptions& options) {
  try {
    const CaseResult result = check_case(pipeline, graph, options);
    return encode(Tag::Summary, {result.verdict, result.changed, features_of(graph),
                                 result.finding ? result.finding->symptom : Symptom{}, result.blocker});
  } catch (const InputError& error) {
    return encode(Tag::InputError, {.note = error.what()});
  } catch (const Error& error) {
    return encode(Tag::Summary, {.verdict = Verdict::Unsupported, .note = error.what()});
  } catch (const SolverFault& error) {
    return encode(Tag::Fault, {.note = error.what()});
  }
}

std::optional<Summary> receive_summary(Subprocess& child, const Pipeline& pipeline, double timeout) {
  if (const std::optional<std::string> message = child.receive(timeout)) return decode(*message);
  if (interrupted()) return std::nullopt;
  return Summary{
      .verdict = Verdict::Refuted,
      .symptom = {to_string(pipeline), "OK", child.timed_out() ? FailureKind::Timeout : FailureKind::Crash},
      .note = child.timed_out() ? fmt::format("the pass does not finish within {} s", timeout)
                                : "the pass dies with " + child.cause_of_death()};
}

std::optional<Summary> summarize_isolated(const Pipeline& pipeline, const Graph& graph,
                                          const CheckOptions& options, double timeout,
                                          Subprocess::Noise noise) {
  Subprocess child([&](const Subprocess::Send& send) { send(check_and_encode(pipeline, graph, options)); },
                   noise);
  return receive_summary(child, pipeline, timeout);
}

Finding finding_behind(const Summary& summary, const Pipeline& pipeline, const Graph& graph,
                       const CheckOptions& options, double timeout) {
  Finding finding{
      summary.symptom, {summary.symptom.kind, summary.note}, graph, std::nullopt, pipeline.front()};
  if (!is_fatal(summary.symptom.kind)) return check_case(pipeline, graph, options).finding.value_or(finding);
  // A dead child names no pass. The guilty one is the first that does not survive alone.
  for (const Suite* suite : pipeline) {
    if (options.is_model && suite->prepare) finding.before = suite->prepare(finding.before);
    finding.symptom.pass = suite->name;
    finding.suite = suite;
    if (suite == pipeline.back()) break;
    const std::optional<Summary> alone = summarize_isolated({suite}, finding.before, options, timeout);
    if (!alone || alone->verdict == Verdict::Refuted) break;
    finding.before = run_passes({suite}, finding.before);
  }
  return finding;
}

}  // namespace passproof
