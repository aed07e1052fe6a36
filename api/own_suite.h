// The properties that go with a Pass from passes.h.
#pragma once

#include "passproof/v1/check.h"
#include "properties/suites/suite.h"

namespace passproof::v1::detail {

struct OwnSuite {
  passproof::Suite suite;

  static Pass attach(Pass pass, passproof::Suite suite) {
    pass.suite_ = std::make_shared<const OwnSuite>(OwnSuite{std::move(suite)});
    return pass;
  }
  /// Null for any other pass.
  static const passproof::Suite* of(const Pass& pass) { return pass.suite_ ? &pass.suite_->suite : nullptr; }
};

}  // namespace passproof::v1::detail
