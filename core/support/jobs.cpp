#include "core/support/jobs.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "core/support/worker.h"

namespace passproof {
namespace {

int allowed_jobs = 1;

}  // namespace

int job_count() { return allowed_jobs; }
void set_job_count(int count) { allowed_jobs = count; }

std::vector<std::vector<double>> side_by_side(int count,
                                              const std::function<std::vector<double>(int)>& compute) {
  std::deque<Worker> children;
  for (int job = 1; job < count; ++job) {
    children.emplace_back(
        [&](const Channel& channel) {
          const std::vector<double> numbers = compute(job);
          channel.send({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)});
        },
        Worker::Noise::Hidden);
  }
  std::vector<std::vector<double>> results(1);
  results[0] = compute(0);
  for (int job = 1; job < count; ++job) {
    const std::optional<std::string> bytes = children[job - 1].receive(HUGE_VAL);
    results.push_back(bytes ? std::vector<double>(bytes->size() / sizeof(double)) : compute(job));
    if (bytes) std::ranges::copy(*bytes, reinterpret_cast<char*>(results.back().data()));
  }
  return results;
}

}  // namespace passproof
