# ergtop_install_licences(FOLDER [OPTION...]): the licences of the pinned libraries that this build
# links in, from their sources. The options are install()'s.

function(ergtop_install_licences folder)
  set(where DESTINATION ${folder} ${ARGN})
  install(FILES cmake/linked-libraries.txt RENAME README.txt ${where})
  install(FILES deps.lock ${where})
  foreach(name libuv utf8proc jansson)
    FetchContent_GetProperties(${name} SOURCE_DIR source)
    if(source)
      file(GLOB texts RELATIVE ${source} ${source}/LICENSE*)
      list(REMOVE_ITEM texts LICENSE-docs)
      foreach(text ${texts})
        install(FILES ${source}/${text} RENAME ${name}-${text} ${where})
      endforeach()
    endif()
    unset(source)
  endforeach()

  get_target_property(linked deps::microhttpd INTERFACE_COMPILE_DEFINITIONS)
  if(linked)
    get_target_property(includes deps::microhttpd INTERFACE_INCLUDE_DIRECTORIES)
    install(FILES ${includes}/../COPYING RENAME libmicrohttpd-COPYING ${where})
  endif()

  if(WIN32 OR ERGTOP_WINDOWS_PROGRAM)
    # Where Debian, Fedora and Arch keep it.
    find_file(ERGTOP_MINGW_LICENCE NAMES copyright COPYING.MinGW-w64-runtime.txt COPYING
      PATHS /usr/share/doc/mingw-w64-common /usr/share/licenses/mingw64-crt
        /usr/share/licenses/mingw-w64-crt
      NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The licence of mingw-w64's runtime")
    if(ERGTOP_MINGW_LICENCE)
      install(FILES ${ERGTOP_MINGW_LICENCE} RENAME mingw-w64-COPYING ${where})
    else()
      install(CODE [[message(FATAL_ERROR
        "Set ERGTOP_MINGW_LICENCE to the file with the licence of mingw-w64's runtime")]] ${ARGN})
    endif()
  endif()
endfunction()
