# What `cmake --install` copies, as the component `weir`. The plug-ins, the Lua module, the manual
# page and the completions have their rules where they are made.

include(CMakePackageConfigHelpers)

install(TARGETS weir EXPORT weir INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/weir TYPE INCLUDE)

# The drop-in header has a folder of its own, so that it never shadows Google's by accident.
set(benchmark_headers ${CMAKE_INSTALL_INCLUDEDIR}/weir-benchmark)
install(TARGETS weir_benchmark weir_benchmark_main EXPORT weir
  INCLUDES DESTINATION ${benchmark_headers})
install(DIRECTORY include/weir-benchmark/ DESTINATION ${benchmark_headers})

install(DIRECTORY schema/ plans DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)
# Not CMAKE_INSTALL_DOCDIR, which may be a parent project's.
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/weir)
install(FILES CHANGELOG.md LICENSE NOTICE README.md DESTINATION ${doc_folder})
install(DIRECTORY docs examples DESTINATION ${doc_folder} PATTERN CMakeLists.txt EXCLUDE)

if(WEIR_BUILD_COMMAND)
  install(TARGETS weir_command EXPORT weir)
  install(FILES systemd/weir-serve.service DESTINATION lib/systemd/system)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)
install(EXPORT weir NAMESPACE weir:: FILE weir-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/weir-config.cmake cmake/weir-align.cmake DESTINATION ${package_dir})
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# So has the stand-in for Google's package: find_package(benchmark) does not look there by itself.
weir_benchmark_package(${weir_tree}/to_install/weir-benchmark ${lib_to_include}/weir-benchmark)
install(DIRECTORY ${weir_tree}/to_install/weir-benchmark DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake)

foreach(package IN ITEMS weir weir-benchmark)
  configure_file(cmake/${package}.pc.in ${package}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${package}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
