# The component `library`, which find_package(passproof) finds, and the Debian package.
include(CMakePackageConfigHelpers)

# Only passproof::passproof and passproof::gtest are public. They need the others to link.
foreach(part core generators kernel properties harness)
  set_target_properties(passproof_${part} PROPERTIES EXPORT_NAME detail_${part})
endforeach()
install(TARGETS passproof_api passproof_gtest passproof_core passproof_generators passproof_kernel
        passproof_properties passproof_harness
        EXPORT passproof ARCHIVE DESTINATION lib/passproof COMPONENT library INCLUDES DESTINATION include)
install(DIRECTORY api/include/passproof DESTINATION include COMPONENT library)

write_basic_package_version_file(passproofConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT passproof NAMESPACE passproof:: FILE passproofTargets.cmake DESTINATION lib/passproof/cmake
        COMPONENT library)
install(FILES cmake/passproofConfig.cmake cmake/passproofFuzzer.cmake
              ${PROJECT_BINARY_DIR}/passproofConfigVersion.cmake DESTINATION lib/passproof/cmake COMPONENT library)
install(FILES fuzz/user_suite.cpp DESTINATION lib/passproof/fuzz COMPONENT library)
install(DIRECTORY examples DESTINATION share/passproof COMPONENT library
        PATTERN "build*" EXCLUDE PATTERN corpus EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The passproof project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "proves or refutes the rewrites of ML graph-compiler passes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The passproof command, and the C++ library with its CMake package.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
# dpkg-shlibdeps adds what the program needs. These are for linking with the static libraries.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libmpfi-dev, libprotobuf-dev, libz3-dev, libzip-dev, pkg-config")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, libgmock-dev")
include(CPack)
