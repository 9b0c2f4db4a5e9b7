# Each library comes from the system where it is installed, else from its pinned source (deps.lock).
#
#   deps::NAME          for shared libraries and tests
#   deps::NAME_program  for the program: the static archive where there is one, because loading
#                       shared libraries is a large part of a one-shot's cost

include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

function(ergtop_build_dependency name)
  execute_process(COMMAND bash ${PROJECT_SOURCE_DIR}/scripts/fetch-source ${name}
    OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "${name} is not installed, and its source could not be fetched")
  endif()
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
  set(CMAKE_C_EXTENSIONS ON)
  string(APPEND CMAKE_C_FLAGS " -w") # their warnings are not ours to mend
  set(BUILD_SHARED_LIBS OFF)
  set(LIBUV_BUILD_SHARED OFF)
  set(UTF8PROC_INSTALL OFF)
  set(WITH_EXAMPLES OFF)
  # A folder that does not exist keeps FetchContent from adding the project, with its install rules.
  FetchContent_Declare(${name} URL ${archive} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  add_subdirectory(${${name}_SOURCE_DIR} ${${name}_BINARY_DIR} EXCLUDE_FROM_ALL)
endfunction()

function(ergtop_dependency name)
  cmake_parse_arguments(ARG "" "HEADER;LIBRARY;TARGET" "ARCHIVES" ${ARGN})
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  add_library(deps::${name}_program INTERFACE IMPORTED GLOBAL)
  if(NOT ERGTOP_PINNED_DEPS)
    find_path(${name}_INCLUDE_DIR ${ARG_HEADER})
    find_library(${name}_LIBRARY ${ARG_LIBRARY})
  endif()
  if(NOT ERGTOP_PINNED_DEPS AND ${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    set(includes ${${name}_INCLUDE_DIR})
    set(shared ${${name}_LIBRARY})
    find_library(${name}_ARCHIVE NAMES ${ARG_ARCHIVES} ${ARG_LIBRARY})
    set(static ${${name}_ARCHIVE})
  else()
    ergtop_build_dependency(${name})
    get_target_property(includes ${ARG_TARGET} INTERFACE_INCLUDE_DIRECTORIES)
    set(shared ${ARG_TARGET})
    set(static ${ARG_TARGET})
  endif()
  target_include_directories(deps::${name} INTERFACE ${includes})
  target_link_libraries(deps::${name} INTERFACE ${shared})
  target_link_libraries(deps::${name}_program INTERFACE ${static})
endfunction()

find_package(Threads REQUIRED)
ergtop_dependency(libuv HEADER uv.h LIBRARY uv ARCHIVES libuv_a.a libuv.a TARGET uv_a)
ergtop_dependency(utf8proc HEADER utf8proc.h LIBRARY utf8proc ARCHIVES libutf8proc.a TARGET utf8proc)
if(ERGTOP_TESTS)
  ergtop_dependency(cmocka HEADER cmocka.h LIBRARY cmocka TARGET cmocka)
endif()
