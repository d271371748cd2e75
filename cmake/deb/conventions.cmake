# CPack runs this on the installed files, before it packs them. It does what Debian expects of a
# package and no other system does.

set(source ${CMAKE_CURRENT_LIST_DIR}/../..)

function(compress file)
  execute_process(COMMAND gzip -9nf ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(add_copyright_and_changelog docs)
  file(READ ${source}/NOTICE notice)
  file(WRITE ${docs}/copyright
    "${notice}\nThe Apache License 2.0 is in /usr/share/common-licenses/Apache-2.0.\n")
  string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
  file(WRITE ${docs}/changelog
    "weir (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
    "  * See /usr/share/doc/weir/CHANGELOG.md.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
  compress(${docs}/changelog)
endfunction()

function(arrange_base usr)
  file(CREATE_LINK ../../common-licenses/Apache-2.0 ${usr}/share/doc/weir/LICENSE SYMBOLIC)
  file(REMOVE ${usr}/share/doc/weir/NOTICE)
  file(GLOB manuals ${usr}/share/man/man1/*.1)
  foreach(manual IN LISTS manuals)
    compress(${manual})
  endforeach()
  if(EXISTS ${usr}/share/zsh)
    file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
  endif()
endfunction()

# Debian's GStreamer searches only the folder that is named after the architecture.
function(show_tracer_to_gstreamer usr)
  set(tracer ${usr}/${CPACK_WEIR_LIBDIR}/gstreamer-1.0/libgstweir.so)
  set(searched ${usr}/lib/${CPACK_WEIR_MULTIARCH}/gstreamer-1.0)
  if(NOT EXISTS ${searched})
    file(MAKE_DIRECTORY ${searched})
    file(RELATIVE_PATH way ${searched} ${tracer})
    file(CREATE_LINK ${way} ${searched}/libgstweir.so SYMBOLIC)
  endif()
endfunction()

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
foreach(package IN LISTS CPACK_COMPONENTS_ALL)
  set(usr ${CPACK_TEMPORARY_DIRECTORY}/${package}/usr)
  add_copyright_and_changelog(${usr}/share/doc/${package})
  if(package STREQUAL "weir")
    arrange_base(${usr})
  elseif(package STREQUAL "weir-gstreamer")
    show_tracer_to_gstreamer(${usr})
  endif()
  # Debian has every library where the loader looks, MPI's too.
  file(GLOB plugins ${usr}/${CPACK_WEIR_LIBDIR}/weir-*/*.so)
  foreach(plugin IN LISTS plugins)
    file(RPATH_REMOVE FILE ${plugin})
  endforeach()
  # Whatever the builder's umask.
  execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
