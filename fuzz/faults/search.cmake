# Faults in the search for proofs. None may forge one, since the kernel checks every step. They all go into one
# copy of properties/search, where FAULT is true while that fault is switched on.

file(GLOB search_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/properties/search/*.cpp)
list(FILTER search_files EXCLUDE REGEX "_test\\.cpp$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${search_files})
set(search_text "#include \"fuzz/faults/planted.h\"\n")
foreach(file ${search_files})
  file(READ ${file} text)
  string(APPEND search_text "${text}")
endforeach()
set(search_faults "")

function(search_edit name old new)
  string(REPLACE "FAULT" "(passproof::planted_fault == \"${name}\")" new "${new}")
  string(REPLACE "OLD" "@OLD@" new "${new}")
  replace_once(search_text "${name}" "${old}" "${new}")
  set(search_text "${search_text}" PARENT_SCOPE)
endfunction()

function(search_fault name old new)
  search_edit("${name}" "${old}" "${new}")
  set(search_text "${search_text}" PARENT_SCOPE)
  set(search_faults "${search_faults}\"${name}\", " PARENT_SCOPE)
endfunction()

# The normal form.
search_fault(drops-a-constant-beside-a-large-one "  TermList regrouped;"
             "OLD if (FAULT && polynomial.size() > 1) const_cast<Polynomial&>(polynomial).erase(Monomial());")
search_fault(cancels-a-zero-divisor "intervals_.sign(a).nonzero &&" "(FAULT || intervals_.sign(a).nonzero) &&")
search_fault(takes-the-first-arm "Term Normalizer::as_guarded_sum(Term choice) {"
             "OLD if (FAULT) { plan_.by_z3(equal(choice, choice->args[1])); return choice->args[1]; }")
search_fault(moves-any-factor-out "(part->mentions(variable) ? inside" "(part->mentions(variable) && !(FAULT && inside.size() == 1) ? inside")
search_fault(miscounts "last = minimum(last, others)" "last = minimum(last, others + (FAULT ? 1 : 0))")
search_fault(an-extreme-is-its-element "if (!body->mentions(variable)) {" "if (FAULT || !body->mentions(variable)) {")

search_fault(drops-small-coefficients "Monomial rest = factors;" "if (FAULT && abs(coefficient) < 1e-6) continue; OLD")
search_fault(loses-signs "term_of(rest, coefficient, kReal" "term_of(rest, FAULT ? Rational(abs(coefficient)) : coefficient, kReal")
search_fault(forgets-squares "if (!is_indicator(a) || !is_indicator(b)) return {};" "if (FAULT && a == b) return becomes(a * b, a, {}); OLD")
search_fault(everything-commutes "return is_extreme(atom) || op" "if (FAULT && atom->args.size() == 2 && atom->args[0]->sort == atom->args[1]->sort) return true; OLD")
search_fault(erases-narrowing-casts "atom->symbol().to == DType::F64" "(OLD || FAULT)")
search_fault(erases-functions "Term Normalizer::simplified_atom(Term atom) {"
  "OLD if (FAULT && atom->is_a(kFunction) && atom->args[0]->sort == atom->sort) return its_operand(atom);")
search_fault(bounds-are-ignored "atom->args[0] == atom->args[1]" "(FAULT || OLD)")
# The index simplifier.
search_fault(never-wraps "return fits ? a" "return fits || FAULT ? a")
search_fault(indices-never-differ "if (kind == Equal) {" "OLD if (FAULT) return plan_.terms.truth(true);")
search_fault(every-bound-holds "return is_non_negative(difference) ?" "return FAULT || is_non_negative(difference) ?")
search_fault(negation-is-off-by-one "condition->args[1] * -1 - 1" "condition->args[1] * -1 - (FAULT ? 0 : 1)")
search_fault(keeps-one-conjunct "return a == b ||\n" "if (FAULT) return true; OLD")
search_fault(drops-remainders "if (rest->is_literal(0)) return {multiples, rest};" "if (FAULT) return {multiples, number_like(rest, 0)}; OLD")
search_fault(never-carries "if (is_non_negative(left) &&" "if (FAULT || is_non_negative(left) &&")

# The matcher, and what a lemma takes as given.
search_fault(forms-always-agree "if (old_form == new_form) {" "if (FAULT || old_form == new_form) {")
search_fault(skips-conditions "while (is_equal && " "OLD !FAULT && ")
search_fault(skips-equations "is_equal = !lemma->new_element() ||" "OLD FAULT ||")
search_fault(nothing-can-fail "if (kernel_.is_sure(miter_node, frame, place)) return true;" "if (FAULT) return true; OLD")
search_fault(assumes-what-it-shows "regions_.add_checks(claim);" "OLD if (FAULT) claim.givens.push_back(miter_node);")
search_fault(trusts-a-candidate "if (tactics_.replace(number, own, candidate, "
             "if (FAULT) return kernel_.admit(number, own, candidate); OLD")
search_fault(skips-loop-bodies "place_frames(body);" "if (!FAULT) OLD")
search_fault(skips-a-node "void place_new(int number, NodeId id) {" "OLD if (FAULT && id == kernel_.frame(number).graph.node_count() - 1) return;")
search_fault(pairs-a-draw-twice "kernel.pair(*partner, id);" "if (FAULT) kernel.pair(*partner, id); OLD")

# The fold finder.
search_fault(folds-solve-wrongly "for (auto [read, value] : solutions) {" "OLD if (FAULT) value = value * 2;")
search_fault(folds-add-terms-that-cancel "Term expression = lemma_.lowering().bits_of(stored);"
             "OLD if (FAULT) for (auto& piece : pieces) piece.second = make(Add, {piece.second, number_like(stored, 1 << 30), number_like(stored, -(1 << 30))});")
search_fault(folds-read-one-place "const Term whole = index->is(Remainder)" "if (FAULT) place = number_like(place, 0); OLD")

# These count what the kernel is offered, which shows that a fault has had an effect.
search_edit("" "lemma.take(entry.step);" "++passproof::offered_steps; OLD")
search_edit("" "kernel_.use(lemma);" "++passproof::offered_steps; OLD")

file(CONFIGURE OUTPUT sources/search.cpp CONTENT "@search_text@" @ONLY)
add_library(faulty_search OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/sources/search.cpp)
passproof_configure(faulty_search)
target_compile_options(faulty_search PRIVATE -w -O1)
target_link_libraries(faulty_search PRIVATE passproof_properties)
set_target_properties(faulty_search PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(forge EXCLUDE_FROM_ALL forge.cpp)
passproof_configure(forge)
file(CONFIGURE OUTPUT search_faults.inc CONTENT "@search_faults@" @ONLY)
target_include_directories(forge PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(forge PRIVATE faulty_search $<TARGET_NAME_IF_EXISTS:mimalloc> passproof_attack)
set_target_properties(forge PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(faults forge)
