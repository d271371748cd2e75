# The flags that every target of this project is built with.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

add_library(weir_warnings INTERFACE)
target_compile_options(weir_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<COMPILE_LANGUAGE:CXX>:-Wnon-virtual-dtor>
  -Wno-missing-field-initializers
  # GCC 12 reports both inside std::string and std::variant, falsely (its bugs 105329 and 80635).
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")

# DT_RPATH is searched before LD_LIBRARY_PATH and the default DT_RUNPATH after it, so this keeps a
# binary with the library it was built with, whatever else is installed.
add_link_options(LINKER:--disable-new-dtags)

# weir_finds_library(TARGET FOLDER...): an installed target looks for libweir in these folders, which
# are relative to its own, in the build tree too. CMake's path for the build tree would end in an
# empty entry, which loads libraries from the current folder.
function(weir_finds_library target)
  list(TRANSFORM ARGN PREPEND "$ORIGIN/")
  list(REMOVE_DUPLICATES ARGN)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${ARGN}" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
endfunction()

# weir_export(TARGET MAP): a shared library exports what that version script names, and no more.
function(weir_export target map)
  get_filename_component(name ${map} NAME)
  configure_file(${map} ${name} @ONLY)
  target_link_options(${target} PRIVATE "LINKER:--version-script,${CMAKE_CURRENT_BINARY_DIR}/${name}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name})
endfunction()

if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -O1
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

# weir_compile_by_folder(TARGET [APART...]): compiles the target's sources under each top folder as
# one file. Most of a small file's time goes on headers and templates that its neighbours use too. So
# names in unnamed namespaces must differ there. The folders APART each get a file of their own.
function(weir_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, in which an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  string(JOIN "|" folders ${ARGN} "[^/]+")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    string(REGEX MATCH "^(${folders})/" folder ${name})
    # Clang's analyser looks into included sources only from a file with this in its name.
    string(MAKE_C_IDENTIFIER "UnifiedSource/${folder}" group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()
