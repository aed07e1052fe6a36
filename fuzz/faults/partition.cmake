# One parameter for each read.
fault(input-per-use 1 call_builder.cpp [[inputs.position_of(operand)]] [[inputs.append(operand)]])

# One result for each reader.
fault(output-per-use 1 call_builder.cpp [[outputs.position_of(value)]] [[outputs.append(value)]])

# Only consecutive duplicates merge.
fault(adjacent-only-dedup 2 call_builder.cpp
  [[return is_new ? append(value) : known->second;]]
  [[return values.empty() || values.back() != value ? append(value) : values.size() - 1;]])

# Namesakes merge.
fault(dedup-by-name 1 call_builder.cpp
  [[std::map<Entry, int> positions_;]] [[std::map<std::string, int> positions_;]]
  [[const Entry entry = builder_.entries_[value];]] [[const std::string entry = builder_.graph_.values[value].name;]])

# The versions of a variable merge.
fault(version-ignored 2 call_builder.cpp
  [[const Entry entry = builder_.entries_[value];]] [[Entry entry = builder_.entries_[value]; entry.version = 0;]])

# The search revisits nodes, and stops after as many steps as the graph has nodes.
fault(cycle-search-capped 6 contraction.cpp
  [[if (in_group_[unit] == mark || visited_[unit] == mark || !between_ends) return;]]
  [[if (in_group_[unit] == mark || std::ssize(reach.units) >= graph_.node_count()) return;]])

# Earlier groups do not count as single nodes, so two convex groups can form a cycle.
fault(earlier-groups-ignored 6 partition.cpp
  [[if (calls_.offer(members, backend_)) contraction_.contract(members);]] [[calls_.offer(members, backend_);]])

# What the filter leaves is taken as one group.
fault(filter-not-rechecked 3 partition.cpp [[if (survivors == grown) {]] [[if (!survivors.empty()) {]])

# Results are wired by position.
fault(backend-map-ignored 2 call_builder.cpp [=[built->result_of_output[output]]=] [[output]])
