#include "harness/cases/isolated.h"

#include <algorithm>

#include "core/ir/serialized.h"
#include "core/support/error.h"
#include "core/support/packing.h"

namespace passproof {
namespace {

// What a proof may take, on top of the time of the optimizers.
constexpr double kJudgingSeconds = 120;

/// What a child answers: a summary, or the words of an error.
enum class Reply : uint8_t { Summary, Unavailable, BadInput, Fault };

std::string reply_of(Reply kind, std::string_view contents) { return pack({bytes_of(kind), contents}); }

Summary summary_in(std::string_view reply) {
  std::vector<std::string> fields = unpack(reply);
  const auto kind = from_bytes<Reply>(fields.at(0));
  if (kind == Reply::Unavailable) throw Unavailable("{}", fields.at(1));
  if (kind == Reply::BadInput) throw InputError("{}", fields.at(1));
  if (kind == Reply::Fault) throw std::logic_error(fields.at(1));
  return decode<Summary>(std::move(fields.at(1)));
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

Summary summarize(const Pipeline& pipeline, Graph graph, const CheckOptions& options) try {
  Features features = features_of(graph);
  CaseResult result = check_case(pipeline, std::move(graph), options);
  Finding finding = std::move(result.finding).value_or(Finding{});
  std::vector<std::string> witness;
  for (const Tensor& input : finding.failure.witness.value_or(std::vector<Tensor>()))
    witness.push_back(export_tensor(input, ""));
  return {result.verdict,  result.changed,           std::move(features),
          finding.symptom, result.blocker,           false,
          result.declined, std::move(result.traits), std::move(finding.attempt),
          result.hazard,   std::move(witness),       result.measured};
} catch (const InputError&) {
  throw;
} catch (const Error& error) {
  return {.verdict = Verdict::Unsupported, .note = error.what()};
}

std::string encode_summary(const std::function<Summary()>& make) try {
  return reply_of(Reply::Summary, encode(make()));
} catch (const Unavailable& error) {
  return reply_of(Reply::Unavailable, error.what());
} catch (const InputError& error) {
  return reply_of(Reply::BadInput, error.what());
} catch (const SolverFault& error) {
  return reply_of(Reply::Fault, error.what());
} catch (const FalseProof& error) {
  return reply_of(Reply::Fault, error.what());
}

std::optional<Summary> receive_summary(Worker& child, const Pipeline& pipeline, double timeout) {
  const int64_t inside = std::ranges::count_if(pipeline, &Pass::runs_inside);
  // A call may be made twice, and judged.
  timeout += static_cast<double>(std::ssize(pipeline) - inside) * (2 * timeout + kJudgingSeconds);
  if (const std::optional<std::string> message = child.receive(timeout)) return summary_in(*message);
  if (child.end() == Worker::End::CutShort) return std::nullopt;
  if (inside == 0)
    return Summary{
        .verdict = Verdict::Unsupported, .note = "passproof's own check " + child.fate(), .died = true};
  return Summary{
      .verdict = Verdict::Refuted,
      .symptom = {to_string(pipeline), "OK",
                  child.end() == Worker::End::TimedOut ? FailureKind::Timeout : FailureKind::Crash},
      .note = "the pass " + child.fate(),
      .died = true};
}

std::optional<Summary> summarize_isolated(const Pipeline& pipeline, const Graph& graph,
                                          const CheckOptions& options) {
  for (Pass* pass : pipeline) pass->start(options.call.lane + 1);
  Worker child(
      [&](const Channel& channel) {
        channel.send(encode_summary([&] { return summarize(pipeline, graph, options); }));
      },
      options.call.is_quiet ? Worker::Noise::Hidden : Worker::Noise::Shown);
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
  if (!summary.witness.empty()) options.sampling.first.emplace();
  for (const std::string& input : summary.witness) options.sampling.first->push_back(import_tensor(input));
  // The solver may have found the fault at the last moment.
  options.proof_seconds *= 4;
  return check_case(pipeline, graph, options).finding;
}

CaseResult check_safely(const Pipeline& pipeline, const Graph& graph, const CheckOptions& options) try {
  if (!any_has(pipeline, &Pass::runs_inside)) return check_case(pipeline, graph, options);
  const Summary summary = summarize_isolated(pipeline, graph, options)
                              .value_or(Summary{.verdict = Verdict::Unsupported, .note = "it was stopped"});
  CaseResult result{.verdict = summary.verdict,
                    .changed = summary.changed,
                    .blocker = summary.note,
                    .declined = summary.declined,
                    .traits = summary.traits};
  if (summary.verdict != Verdict::Refuted) return result;
  result.finding = finding_behind(summary, pipeline, graph, options);
  if (!result.finding)
    return {Verdict::Unsupported, summary.changed, "it failed once, and not a second time"};
  return result;
} catch (const Unsupported& error) {
  return {.verdict = Verdict::Unsupported, .blocker = error.what()};
}

}  // namespace passproof
