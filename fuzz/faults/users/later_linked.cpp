#include "fuzz/faults/users/linked.h"

std::vector<LinkedFault> later_linked_faults() { return {}; }
