// The dialects. For each NAME here, a folder defines NAME_dialect(), NAME_recipes() and NAME_tools().
#pragma once

#ifndef PASSPROOF_DIALECTS
#define PASSPROOF_DIALECTS(X) X(onnx) X(aten)
#endif
