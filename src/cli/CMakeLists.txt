file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weir_command ${sources})
add_executable(weir::command ALIAS weir_command)
weir_compile_by_folder(weir_command)
target_link_libraries(weir_command PRIVATE weir weir_internals)
set_target_properties(weir_command PROPERTIES
  OUTPUT_NAME weir
  EXPORT_NAME command
  RUNTIME_OUTPUT_DIRECTORY ${weir_tree}/bin)
weir_finds_library(weir_command ${bin_to_lib} ../lib)

# The command writes its own manual page, so a cross build has one only if it has an emulator. A
# sanitiser's runtime may refuse to start where it is built.
if((CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR) OR WEIR_SANITIZE)
  message(STATUS "Building without the manual page, which `weir --manual` prints")
else()
  set(manual ${weir_tree}/share/man/man1/weir.1)
  add_custom_command(TARGET weir_command POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E make_directory ${weir_tree}/share/man/man1
    COMMAND weir_command --manual > ${manual})
  if(WEIR_INSTALL)
    install(FILES ${manual} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

# weir_completion(SOURCE PLACE) puts a script where its shell looks for it, under share/.
function(weir_completion source place)
  file(GENERATE OUTPUT ${weir_tree}/share/${place} INPUT ${PROJECT_SOURCE_DIR}/completions/${source})
  if(WEIR_INSTALL)
    get_filename_component(folder ${place} DIRECTORY)
    install(FILES ${weir_tree}/share/${place} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
  endif()
endfunction()

weir_completion(weir.bash bash-completion/completions/weir)
weir_completion(_weir zsh/site-functions/_weir)
weir_completion(weir.fish fish/vendor_completions.d/weir.fish)
