# Builds the plans under plans/ into the library, so that they can be named without a path.

function(weir_embed_plans)
  file(GLOB plans CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/plans/*.toml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${plans})
  set(entries "")
  foreach(plan ${plans})
    get_filename_component(name ${plan} NAME_WE)
    file(READ ${plan} text)
    string(APPEND entries "{\"${name}\", R\"toml(${text})toml\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT plans/built_in_plans.inc CONTENT "@entries@" @ONLY)
  target_include_directories(weir PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/plans)
endfunction()
