# Installs the C++ core, for `find_package(hedgerow)` and the target hedgerow::hedgerow.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/hedgerow)
set(config ${CMAKE_INSTALL_LIBDIR}/cmake/hedgerow)

install(TARGETS hedgerow EXPORT hedgerowTargets INCLUDES DESTINATION ${headers})
install(DIRECTORY cpp/ DESTINATION ${headers} FILES_MATCHING PATTERN "*.hpp"
        REGEX "/(bindings|x86|arm)$" EXCLUDE)
install(EXPORT hedgerowTargets NAMESPACE hedgerow:: DESTINATION ${config})
write_basic_package_version_file(hedgerowConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/hedgerowConfig.cmake ${PROJECT_BINARY_DIR}/hedgerowConfigVersion.cmake
        DESTINATION ${config})
