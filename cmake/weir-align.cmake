# weir_align(TARGET...) starts each function and hot loop of the targets on a cache line, so that
# an edit elsewhere in the program cannot move them within one. Give it the benchmark and the
# libraries that it measures, in both builds that are compared.
function(weir_align)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:C,CXX>:-falign-functions=64;-falign-loops=64>")
  endforeach()
endfunction()
