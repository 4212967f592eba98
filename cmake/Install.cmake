include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/PyFlameVision)
install(TARGETS pyflame_vision EXPORT PyFlameVisionTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT PyFlameVisionTargets NAMESPACE PyFlameVision:: DESTINATION ${package_folder})
write_basic_package_version_file(PyFlameVisionConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/Dependencies.cmake cmake/PyFlameVisionConfig.cmake
              ${PROJECT_BINARY_DIR}/PyFlameVisionConfigVersion.cmake DESTINATION ${package_folder})
