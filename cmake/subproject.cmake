# Keeps Weir and a project that includes it out of each other's way. What is set here holds for
# Weir's folders only.

# project() lends its version to a parent that has none, and CPack would print it on the parent.
if(parent_version STREQUAL "")
  foreach(part IN ITEMS "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

# A parent in C alone could not link a target that asks for C++20.
get_directory_property(parent PARENT_DIRECTORY)
get_directory_property(parent_has_cxx DIRECTORY ${parent} DEFINITION CMAKE_CXX_COMPILER_LOADED)
if(NOT parent_has_cxx)
  cmake_language(DEFER CALL set_property TARGET weir PROPERTY INTERFACE_COMPILE_FEATURES)
endif()

# The parent's flags hold, as some change the ABI. But Weir throws, exports its symbols by default,
# tells NaN from a number, and cannot answer for warnings that it did not choose.
function(weir_drop_unfit_flags variable)
  string(JOIN "|" unfit -fno-exceptions -fno-rtti -fvisibility=[a-z]+ -ffast-math -ffinite-math-only
    -Werror=[-+=a-z0-9]+ -Werror -pedantic-errors)
  string(REGEX REPLACE "${unfit}" "" flags "${${variable}}")
  string(REPLACE -Ofast -O3 flags "${flags}")
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

weir_drop_unfit_flags(CMAKE_CXX_FLAGS)
foreach(type IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER ${type} type)
  weir_drop_unfit_flags(CMAKE_CXX_FLAGS_${type})
  # Plug-ins and the Lua module find files by name.
  set(CMAKE_${type}_POSTFIX "")
endforeach()
get_directory_property(options COMPILE_OPTIONS)
weir_drop_unfit_flags(options)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_VISIBILITY_INLINES_HIDDEN OFF)
# Weir's targets choose which of their files may be compiled as one.
set(CMAKE_UNITY_BUILD OFF)

# Unoptimised, Weir would be the bottleneck. Only a build type that asks for it gets that.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(PREPEND CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS_RELEASE} ")
  weir_drop_unfit_flags(CMAKE_CXX_FLAGS)
endif()
