#include "harness/cases/isolated.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/support/error.h"

namespace passproof {
namespace {

using Message = nlohmann::json;

// What a proof may take, on top of the time of the optimizers.
constexpr double kJudgingSeconds = 120;

// CBOR, since a model is no text.
std::string to_bytes(const Message& message) {
  std::string bytes;
  Message::to_cbor(message, bytes);
  return bytes;
}

Message message_of(const Attempt& attempt) {
  return {attempt.end,     Message::binary({attempt.model.begin(), attempt.model.end()}),
          attempt.message, attempt.place,
          attempt.log,     attempt.hit_limit,
          attempt.reached};
}

Attempt attempt_in(const Message& fields) {
  const Message::binary_t& model = fields[1].get_binary();
  return {fields[0], {model.begin(), model.end()}, fields[2], fields[3], fields[4], fields[5], fields[6]};
}

Summary decode_summary(std::string_view bytes) {
  const Message message = Message::from_cbor(bytes);
  if (message.contains("unavailable")) throw Unavailable("{}", message["unavailable"].get<std::string>());
  if (message.contains("error")) throw InputError("{}", message["error"].get<std::string>());
  if (message.contains("fault")) throw std::logic_error(message["fault"].get<std::string>());
  return {.verdict = message["verdict"],
          .changed = message["changed"],
          .features = {message["features"].get<uint64_t>(), message["ops"]},
          .symptom = {message["pass"], message["property"], message["kind"]},
          .note = message["note"],
          .declined = message["declined"],
          .traits = message["traits"],
          .attempt = attempt_in(message["attempt"]),
          .hazard = message["hazard"]};
}

/// A dead child names no pass. The guilty one is the first that does not survive alone.
Finding finding_of_death(const Summary& summary, const Pipeline& pipeline, const Graph& graph,
                         CheckOptions options) {
  Finding finding{summary.symptom, {summary.symptom.kind, summary.note}, graph};
  const bool is_model = !std::exchange(options.model_file, {}).empty();
  options.call.is_quiet = true;
  for (Pass* pass : pipeline) {
    finding.before = pass->receive(std::move(finding.before), is_model, {}).graph;
    finding.symptom.pass = pass->name;
    finding.pass = pass;
    if (pass == pipeline.back()) break;
    const std::optional<Summary> alone = summarize_isolated({pass}, finding.before, options);
    if (!alone || alone->verdict == Verdict::Refuted) break;
    finding.before = run_passes({pass}, finding.before, options.call);
  }
  return finding;
}

}  // namespace

std::string encode(const Attempt& attempt) { return to_bytes(message_of(attempt)); }

Attempt decode_attempt(std::string_view message) { return attempt_in(Message::from_cbor(message)); }

Summary summarize(const Pipeline& pipeline, Graph graph, const CheckOptions& options) try {
  Features features = features_of(graph);
  CaseResult result = check_case(pipeline, std::move(graph), options);
  Finding finding = std::move(result.finding).value_or(Finding{});
  return {result.verdict,  result.changed,           std::move(features),
          finding.symptom, result.blocker,           false,
          result.declined, std::move(result.traits), std::move(finding.attempt),
          result.hazard};
} catch (const InputError&) {
  throw;
} catch (const Error& error) {
  return {.verdict = Verdict::Unsupported, .note = error.what()};
}

std::string encode_summary(const std::function<Summary()>& make) try {
  const Summary summary = make();
  return to_bytes({{"verdict", summary.verdict},
                   {"changed", summary.changed},
                   {"features", summary.features.present.to_ullong()},
                   {"ops", summary.features.op_kinds},
                   {"pass", summary.symptom.pass},
                   {"property", summary.symptom.property},
                   {"kind", summary.symptom.kind},
                   {"note", summary.note},
                   {"declined", summary.declined},
                   {"traits", summary.traits},
                   {"hazard", summary.hazard},
                   {"attempt", message_of(summary.attempt)}});
} catch (const Unavailable& error) {
  return to_bytes({{"unavailable", error.what()}});
} catch (const InputError& error) {
  return to_bytes({{"error", error.what()}});
} catch (const SolverFault& error) {
  return to_bytes({{"fault", error.what()}});
} catch (const FalseProof& error) {
  return to_bytes({{"fault", error.what()}});
}

std::optional<Summary> receive_summary(Subprocess& child, const Pipeline& pipeline, double timeout) {
  const int64_t ours = std::ranges::count_if(pipeline, &Pass::is_ours);
  // A call may be made twice, and judged.
  timeout += static_cast<double>(std::ssize(pipeline) - ours) * (2 * timeout + kJudgingSeconds);
  if (const std::optional<std::string> message = child.receive(timeout)) return decode_summary(*message);
  if (interrupted()) return std::nullopt;
  const std::string end = child.timed_out() ? fmt::format("does not finish within {:.3g} s", timeout)
                                            : "dies with " + child.cause_of_death();
  if (ours == 0)
    return Summary{.verdict = Verdict::Unsupported, .note = "passproof's own check " + end, .died = true};
  return Summary{
      .verdict = Verdict::Refuted,
      .symptom = {to_string(pipeline), "OK", child.timed_out() ? FailureKind::Timeout : FailureKind::Crash},
      .note = "the pass " + end,
      .died = true};
}

std::optional<Summary> summarize_isolated(const Pipeline& pipeline, const Graph& graph,
                                          const CheckOptions& options) {
  for (Pass* pass : pipeline) pass->start(options.call.lane + 1);
  Subprocess child(
      [&](const Subprocess::Send& send) {
        send(encode_summary([&] { return summarize(pipeline, graph, options); }));
      },
      options.call.is_quiet ? Subprocess::Noise::Hidden : Subprocess::Noise::Shown);
  std::optional<Summary> summary = receive_summary(child, pipeline, options.call.timeout);
  if (!summary || summary->died) {
    for (Pass* pass : pipeline) pass->stop(options.call.lane);
  }
  return summary;
}

std::optional<Finding> finding_behind(const Summary& summary, const Pipeline& pipeline, const Graph& graph,
                                      CheckOptions options) {
  if (summary.died) return finding_of_death(summary, pipeline, graph, std::move(options));
  if (pipeline.size() == 1) options.call.recorded = summary.attempt;
  // The solver may have found the witness at the last moment.
  options.proof_seconds *= 4;
  return check_case(pipeline, graph, options).finding;
}

CaseResult check_safely(const Pipeline& pipeline, const Graph& graph, const CheckOptions& options) try {
  if (std::ranges::none_of(pipeline, &Pass::is_ours)) return check_case(pipeline, graph, options);
  const Summary summary =
      summarize_isolated(pipeline, graph, options)
          .value_or(Summary{.verdict = Verdict::Unsupported, .note = "it was interrupted"});
  CaseResult result{summary.verdict, summary.changed,  summary.note,
                    std::nullopt,    summary.declined, summary.traits};
  if (summary.verdict != Verdict::Refuted) return result;
  result.finding = finding_behind(summary, pipeline, graph, options);
  if (!result.finding)
    return {Verdict::Unsupported, summary.changed, "it failed once, and not a second time"};
  return result;
} catch (const Unsupported& error) {
  return {.verdict = Verdict::Unsupported, .blocker = error.what()};
}

}  // namespace passproof
