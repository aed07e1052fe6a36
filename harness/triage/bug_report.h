// What an optimizer's maintainers need, and can use without passproof.
#pragma once

#include "core/support/files.h"
#include "harness/cases/check.h"

namespace passproof {

/// Writes after.onnx as the optimizer wrote it, if it did, and repro.py and report.md.
void save_bug_report(const Finding& finding, const Path& folder);

}  // namespace passproof
