#pragma once

#include <passproof/passproof.h>

/// Turns each Transpose of a Transpose into one.
void fuse_transposes(passproof::Graph& graph);
