# What `make install` and the release archives hold. No installed file names the prefix, so the
# folder can be moved.

include(CMakePackageConfigHelpers)

set(ERGTOP_HOST_PROGRAM "" CACHE FILEPATH
  "For a cross build: an ergtop that runs here, to write the manual page and the completions")
set(ERGTOP_WINDOWS_PROGRAM "" CACHE FILEPATH "An ergtop.exe to install too, for WSL")

# A library from outside the system's folders, as from conda or Spack, is still found afterwards.
set_target_properties(ergtop ergtop_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(ergtop_shared PROPERTIES EXPORT_NAME ergtop)

install(TARGETS ergtop)
install(TARGETS ergtop_shared EXPORT ergtop INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/ergtop.h TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(ERGTOP_WINDOWS_PROGRAM)
  install(PROGRAMS ${ERGTOP_WINDOWS_PROGRAM} TYPE BIN)
endif()

# ---- pkg-config and CMake ----

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/ergtop)
install(EXPORT ergtop NAMESPACE ergtop:: FILE ergtop-config.cmake DESTINATION ${package})
write_basic_package_version_file(ergtop-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ergtop-config-version.cmake DESTINATION ${package})

set(from ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH to_prefix ${from} ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
file(RELATIVE_PATH libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ergtop.pc.in ergtop.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ergtop.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# ---- The manual page and the completions ----

# ergtop_install_printed(FILE FOLDER ARGUMENT...): installs what the program prints.
function(ergtop_install_printed name folder)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  set(file ${PROJECT_BINARY_DIR}/printed/${name})
  # The old one may be root's, from a `sudo make install`.
  install(CODE "
    file(REMOVE [[${file}]])
    execute_process(COMMAND ${printer} ${ARGN} OUTPUT_FILE [[${file}]] RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR \"ergtop could not write ${name}: \${failed}\")
    endif()")
  install(FILES ${file} DESTINATION ${folder})
endfunction()

if(ERGTOP_HOST_PROGRAM)
  set(printer "[[${ERGTOP_HOST_PROGRAM}]]")
elseif(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  set(printer "${CMAKE_CROSSCOMPILING_EMULATOR} [[$<TARGET_FILE:ergtop>]]")
endif()
if(printer)
  set(data ${CMAKE_INSTALL_DATADIR})
  ergtop_install_printed(ergtop.1 ${CMAKE_INSTALL_MANDIR}/man1 manual)
  ergtop_install_printed(ergtop ${data}/bash-completion/completions completions bash)
  ergtop_install_printed(_ergtop ${data}/zsh/site-functions completions zsh)
  ergtop_install_printed(ergtop.fish ${data}/fish/vendor_completions.d completions fish)
else()
  install(CODE [[message(WARNING "No manual page and no completions: a cross build needs "
    "ERGTOP_HOST_PROGRAM or CMAKE_CROSSCOMPILING_EMULATOR for them")]])
endif()

include(cmake/InstallLicences.cmake)
ergtop_install_licences(${CMAKE_INSTALL_DOCDIR}/licences)
if(SKBUILD)
  include(cmake/Wheel.cmake)
endif()
