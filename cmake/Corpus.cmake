# Each case file in corpus/ is a test of its own.
file(GLOB_RECURSE cases CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/corpus ${PROJECT_SOURCE_DIR}/corpus/*.ppg)
list(FILTER cases EXCLUDE REGEX "(^|/)(before|after)\\.ppg$")
# These need an optimizer, so python/tests runs them.
list(FILTER cases EXCLUDE REGEX "^(optimizers|patterns)/")
foreach(case ${cases})
  add_test(NAME corpus/${case} COMMAND passproof replay ${PROJECT_SOURCE_DIR}/corpus/${case})
endforeach()
