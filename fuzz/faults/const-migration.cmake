# Equal types suffice.
fault(payload-not-compared 3 const_migration.cpp
  [[branch.node(copy).payload() != branches_.front().node(copies.front()).payload()]]
  [[Type::of(branch.node(copy).payload()) != Type::of(branches_.front().node(copies.front()).payload())]])

# A slot is reused if it is free in the first branch, though another reads it.
fault(reuse-checks-one-branch 3 const_migration.cpp
  [[return branch.has_unread_data(slot);]]
  [[return &branch == &branches_.front() ? branch.has_unread_data(slot) : branch.data_of_slot_.contains(slot);]]
  [[ private:
  struct State {]] [[  struct State {]])

# The text after the tag is dropped, so distinct keys collide.
fault(key-drops-suffix 5 const_migration.cpp [[name.substr(0, at) + name.substr(end)]] [[name.substr(0, at)]])

# The Data that is reused is deleted as an orphan.
fault(chosen-data-deleted 3 const_migration.cpp [[earlier == data || ]] [[]])

# An unread constant gets an empty key, which fails the pass.
fault(unread-const-keyed 1 const_migration.cpp
  [[node.is_constant() && state_[id].read)]] [[node.is_constant())]]
  [[const auto [entry, is_first] =]] [[if (key.empty()) throw PassError("a key is empty"); const auto [entry, is_first] =]])

# An unread constant is deleted whatever it follows, so an ordering is lost.
fault(unread-const-overdeleted 3 const_migration.cpp [[state_[id].read || !follows_only_data(id)]] [[state_[id].read]])

# A constant with only untagged readers is taken for unread, and deleted.
fault(untagged-reader-ignored 3 const_migration.cpp
  [[if (!reader) return;]] [[if (!reader) continue;]]
  [[const auto [entry, is_first] =]] [[if (key.empty()) { state_[constant].read = false; return; } const auto [entry, is_first] =]])

# The Cases after a branchless one are skipped.
fault(empty-case-stops-pass 4 const_migration.cpp [[bodies.empty()) continue;]] [[bodies.empty()) break;]])

# A migrated constant's outgoing control edges are lost.
fault(control-not-relinked 3 const_migration.cpp
  [[std::ranges::replace(graph_.nodes[later].control, constant, data);]] [[std::erase(graph_.nodes[later].control, constant);]])

# A free slot is ignored.
fault(always-append 3 const_migration.cpp [[int slot = reusable_slot(copies.front());]] [[int slot = kNone;]])
