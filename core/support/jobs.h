// Spreads independent computations over processes. The interpreter is not made for threads.
#pragma once

#include <functional>
#include <vector>

namespace passproof {

/// How many processes one verification may keep busy. It is 1 until it is set.
int job_count();
void set_job_count(int count);

/// The results of `compute(0)` to `compute(count - 1)`, which run at the same time. All but the first run in
/// children, so they can change nothing here. What a child does not finish is done again in this process.
std::vector<std::vector<double>> side_by_side(int count,
                                              const std::function<std::vector<double>(int)>& compute);

}  // namespace passproof
