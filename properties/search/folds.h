// Finds what the constants that AFTER stores stand for, by solving the equations between coefficients.
#pragma once

#include "properties/search/alignment.h"

namespace passproof::search {

/// Declares a fold for each stored constant of the lemma: its solution if the kernel accepts that, and else
/// its own bits. Returns why the first solution was refused; empty if none was.
std::string declare_folds(Lemma& lemma, const Equations& equations);

}  // namespace passproof::search
