# Planted faults, which measure the harness. The passes themselves hold no switches: each fault is a few edits
# that are applied to a copy of one source file. Linked before the library, the copy displaces the original,
# which gives a whole passproof program with that one fault, build/faults/NAME.

include(anchors.cmake)
add_custom_target(faults)
set(manifest "")

# fault(NAME SMALLEST FILE OLD NEW [OLD NEW]...) belongs to the pass that the variable `pass` names. SMALLEST
# is the number of operators in the specification's smallest graph. Each OLD must occur exactly once in FILE,
# which may be anywhere in core/.
function(fault name smallest file)
  file(GLOB_RECURSE original ${PROJECT_SOURCE_DIR}/core/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} text)
  math(EXPR last "${ARGC} - 1")
  foreach(old RANGE 3 ${last} 2)
    math(EXPR new "${old} + 1")
    replace_once(text ${name} "${ARGV${old}}" "${ARGV${new}}")
  endforeach()
  file(CONFIGURE OUTPUT sources/${name}.cpp CONTENT "@text@" @ONLY)

  add_executable(fault-${name} EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/sources/${name}.cpp)
  passproof_configure(fault-${name})
  # An edit may well leave something unused.
  target_compile_options(fault-${name} PRIVATE -w -O1)
  target_link_libraries(fault-${name} PRIVATE passproof_cli)
  set_target_properties(fault-${name} PROPERTIES OUTPUT_NAME ${name} EXPORT_COMPILE_COMMANDS OFF
                                                 RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(faults fault-${name})
  set(manifest "${manifest}${name}\t${pass}\t${smallest}\n" PARENT_SCOPE)
endfunction()

foreach(pass partition const-migration shape-relevance rewrite linearize)
  include(${pass}.cmake)
endforeach()
file(CONFIGURE OUTPUT faults.tsv CONTENT "@manifest@" @ONLY)

include(search.cmake)
include(mutated.cmake)

# Passes such as users write, for python/tools/hunt_user_passes.py.
add_executable(user-passes EXCLUDE_FROM_ALL users/main.cpp users/linked.cpp users/later_linked.cpp)
passproof_configure(user-passes)
target_link_libraries(user-passes PRIVATE passproof::passproof)
add_dependencies(faults user-passes)
