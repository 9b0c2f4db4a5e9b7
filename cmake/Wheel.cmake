# What a wheel holds beside python/ergtop. pyproject.toml asks for this component alone.

set(for_wheel COMPONENT wheel EXCLUDE_FROM_ALL)

# Among the scripts, so that the `ergtop` command is the program itself.
install(TARGETS ergtop RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} ${for_wheel})
if(WIN32)
  install(TARGETS ergtop_shared RUNTIME DESTINATION ergtop ${for_wheel})
else()
  install(TARGETS ergtop_shared LIBRARY DESTINATION ergtop NAMELINK_SKIP ${for_wheel})
endif()

# The program and the library each look beside themselves. One copy would not do: the way from
# either to the other depends on the installer.
if(ERGTOP_WINDOWS_PROGRAM)
  install(PROGRAMS ${ERGTOP_WINDOWS_PROGRAM} DESTINATION ${SKBUILD_SCRIPTS_DIR} ${for_wheel})
  install(PROGRAMS ${ERGTOP_WINDOWS_PROGRAM} DESTINATION ergtop ${for_wheel})
endif()

ergtop_install_licences(${SKBUILD_METADATA_DIR}/licenses ${for_wheel})
