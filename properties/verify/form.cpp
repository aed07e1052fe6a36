#include "properties/verify/form.h"

#include <algorithm>

#include "core/ops/validate.h"

namespace passproof {

Form check_validity(const Graph& before, const Facts& before_facts, const Graph& after) try {
  Form form{.after_facts = validate(after)};
  if (std::string refusal = new_refusal(before, after, *form.after_facts); !refusal.empty())
    form.failure = {FailureKind::Invalid, std::move(refusal)};
  form.leniency.warnings = false_hints(before, before_facts, "BEFORE");
  std::ranges::move(false_hints(after, *form.after_facts, "AFTER"),
                    std::back_inserter(form.leniency.warnings));
  return form;
} catch (const InvalidGraph& error) {
  return {Failure{FailureKind::Invalid, error.what()}};
}

Form compare_forms(const Graph& before, const Facts& before_facts, const Graph& after) {
  Form form = check_validity(before, before_facts, after);
  if (!form.after_facts) return form;
  if (std::optional<Failure> change = compare_interfaces(before, after, &form.leniency))
    form.failure = std::move(change);
  return form;
}

std::optional<Failure> refused_input(const Graph& before, const Graph& after, Samples& samples,
                                     const std::string& narrowing) {
  for (size_t i = 0; !narrowing.empty() && samples.at(i) != nullptr; ++i) {
    if (!accepts(before, after, samples.at(i)->inputs))
      return Failure{FailureKind::Interface, narrowing, samples.at(i)->inputs};
  }
  return std::nullopt;
}

}  // namespace passproof
