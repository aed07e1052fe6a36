#include "harness/passes/reviewer.h"

namespace passproof {

Reviewer::Reviewer(const std::string& role, std::string needs, Prefaces prefaces,
                   const OptimizerSettings& settings)
    : worker_({role}, {settings.python, settings.memory_gib}),
      lack_(fmt::format("{} cannot load {}", settings.python, std::move(needs))),
      prefaces_(prefaces) {}

Opinion Reviewer::saying(Opinion::Stance stance, const std::string& remark) const {
  return {stance, std::string(prefaces_[static_cast<size_t>(stance)]) + remark, versions_};
}

Opinion Reviewer::ask(const std::vector<std::string>& request, double timeout) {
  try {
    if (excuse_.empty()) versions_ = worker_.greeting().front();
  } catch (const Unavailable& error) {
    excuse_ = fmt::format("{} ({}); see --python", lack_, error.what());
  } catch (const OutOfTime& error) {
    return saying(Opinion::Stance::Absent, error.what());
  }
  if (!excuse_.empty()) return saying(Opinion::Stance::Absent, excuse_);
  const auto answer = worker_.ask({request.begin(), request.end()}, timeout);
  return answer ? saying(*parse_word<Opinion::Stance>(kStanceNames, answer->at(0)), answer->at(1))
                : saying(Opinion::Stance::Absent, "it " + worker_.failure().message());
}

}  // namespace passproof
