#include "harness/cases/case_file.h"

#include <charconv>

#include "core/files/graph_file.h"
#include "core/support/error.h"
#include "core/support/strings.h"
#include "harness/passes/catalog.h"

namespace passproof {
namespace {

template <class Enum, size_t Count>
Enum read_word(const std::array<std::string_view, Count>& names, const std::string& field,
               const std::string& word) {
  const std::optional<Enum> value = parse_word<Enum>(names, word);
  if (!value) throw InputError("the case's '{}' must be one of {}, not '{}'", field, join(names, ", "), word);
  return *value;
}

double read_tolerance(const std::string& field, std::string_view word) {
  double value = -1;
  if (std::from_chars(word.begin(), word.end(), value).ptr != word.end() || !(value >= 0))
    throw InputError("the case's '{}' must be a number from 0 up, not '{}'", field, word);
  return value;
}

void read_witness(const CaseBlock& block, Case& saved) {
  std::vector<Tensor> inputs;
  for (const auto& [name, tensor] : block.inputs) {
    const size_t position = inputs.size();
    if (position < saved.graph.inputs.size() &&
        saved.graph.values[saved.graph.inputs[position].value].name != name) {
      throw InputError("the case's input '{}' is not input {} of the graph", name, position);
    }
    inputs.push_back(tensor);
  }
  if (const std::string mismatch = input_mismatch(saved.graph, inputs); !mismatch.empty())
    throw InputError("{}", mismatch);
  saved.witness = std::move(inputs);
}

Case case_in(Document document, PassNames passes) {
  if (!document.case_block) throw InputError("it has no 'case' block");
  const CaseBlock& block = *document.case_block;
  Case saved{std::move(document.graph)};
  for (const char* required : {"pass", "expect"}) {
    if (!block.fields.contains(required)) throw InputError("the case has no '{}'", required);
  }
  for (const auto& [field, word] : block.fields) {
    if (field == "pass") {
      saved.symptom.pass = passes == PassNames::Any ? word : to_string(parse_pipeline(word));
    } else if (field == "expect") {
      saved.expect = read_word<Verdict>(kVerdictNames, field, word);
    } else if (field == "kind") {
      saved.symptom.kind = read_word<FailureKind>(kKindNames, field, word);
    } else if (field == "property") {
      saved.symptom.property = word;
    } else if (field == "note") {
      saved.note = word;
    } else if (field == "version") {
      saved.version = word;
    } else if (field == "floats") {
      saved.contract.set_name(kContractNames[read_word<size_t>(kContractNames, field, word)]);
    } else if (field == "form") {
      saved.form = word;
    } else if (field == "world") {
      saved.contract.meanings.world =
          static_cast<int>(std::min<double>(read_tolerance(field, word), kLargestWorld));
    } else if (field == "max_error") {
      saved.contract.limit_error(read_tolerance(field, word));
    } else if (field == "rtol" || field == "atol") {
      (field == "rtol" ? saved.contract.rtol : saved.contract.atol) = read_tolerance(field, word);
    } else {
      throw InputError("a case has no field '{}'", field);
    }
  }
  if (saved.expect == Verdict::Refuted &&
      (!block.fields.contains("property") || !block.fields.contains("kind"))) {
    throw InputError("a case that expects a refutation needs its 'property' and 'kind'");
  }
  if (!block.inputs.empty()) read_witness(block, saved);
  saved.contract.assumptions = with_stated({}, saved.graph);
  return saved;
}

}  // namespace

std::string to_text(const Case& saved) {
  CaseBlock block{{{"pass", saved.symptom.pass}, {"expect", to_string(saved.expect)}}};
  if (!saved.symptom.property.empty()) {
    block.fields["property"] = saved.symptom.property;
    block.fields["kind"] = to_string(saved.symptom.kind);
  }
  if (!saved.note.empty()) block.fields["note"] = saved.note;
  if (!saved.version.empty()) block.fields["version"] = saved.version;
  if (saved.contract.name() != Contract().name()) block.fields["floats"] = saved.contract.name();
  if (std::isfinite(saved.contract.max_error))
    block.fields["max_error"] = fmt::format("{}", saved.contract.max_error);
  if (!saved.form.empty()) block.fields["form"] = saved.form;
  if (const int world = saved.contract.meanings.world; world > 0)
    block.fields["world"] = std::to_string(world);
  if (saved.contract.rtol != 0) block.fields["rtol"] = fmt::format("{}", saved.contract.rtol);
  if (saved.contract.atol != 0) block.fields["atol"] = fmt::format("{}", saved.contract.atol);
  for (size_t i = 0; saved.witness && i < saved.witness->size(); ++i) {
    block.inputs.emplace_back(saved.graph.values[saved.graph.inputs[i].value].name, (*saved.witness)[i]);
  }
  Document document{saved.graph, std::move(block)};
  document.graph.assumed = applicable_to(saved.graph, saved.contract.assumptions).statements();
  return to_text(document);
}

CheckOptions options_for(const Case& saved) {
  return {.sampling = {.trials = 16, .first = saved.witness}, .contract = saved.contract};
}

Case read_case(Document document, const Path& path, PassNames passes) {
  try {
    return case_in(std::move(document), passes);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
}

}  // namespace passproof
