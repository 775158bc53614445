# Installs the C++ core and the C library, for `find_package(hedgerow)` and the targets
# hedgerow::hedgerow and hedgerow::c.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/hedgerow)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/hedgerow)

install(TARGETS hedgerow EXPORT hedgerowTargets INCLUDES DESTINATION ${headers})
install(TARGETS hedgerow_c EXPORT hedgerowTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES cpp/c/hedgerow.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/ DESTINATION ${headers} FILES_MATCHING PATTERN "*.hpp"
        REGEX "/(bindings|c|x86|arm)$" EXCLUDE)
install(EXPORT hedgerowTargets NAMESPACE hedgerow:: DESTINATION ${config})
write_basic_package_version_file(hedgerowConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/hedgerowConfig.cmake ${PROJECT_BINARY_DIR}/hedgerowConfigVersion.cmake
        DESTINATION ${config})
