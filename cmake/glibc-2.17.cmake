# The toolchain of the Linux releases. CC names a compiler from scripts/release-toolchain.
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER $ENV{CC})
endif()
execute_process(COMMAND ${CMAKE_C_COMPILER} -dumpmachine OUTPUT_VARIABLE machine)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${machine}")
set(CMAKE_SYSTEM_NAME Linux)

# This machine's headers and libraries are for its own glibc.
execute_process(COMMAND ${CMAKE_C_COMPILER} -print-sysroot
  OUTPUT_VARIABLE CMAKE_FIND_ROOT_PATH OUTPUT_STRIP_TRAILING_WHITESPACE)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
