# What find_package(weir) reads. Through /lib, a link to /usr/lib, the prefix would seem to be /.
get_filename_component(_weir_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_weir_folder}/weir-targets.cmake")
include("${_weir_folder}/weir-align.cmake")
unset(_weir_folder)
