cmake_minimum_required(VERSION 3.18)
project(ergtop VERSION 0.1.0 LANGUAGES C)
if(NOT CMAKE_SYSTEM_NAME MATCHES "^(Linux|Windows)$" OR MSVC)
  message(FATAL_ERROR "ergtop builds for Linux, and for Windows with mingw-w64: see docs/install.md")
endif()

option(ERGTOP_TESTS "Build the tests and the benchmark's programs; needs NVML_INCLUDE_DIR" OFF)
option(ERGTOP_WERROR "Make compiler warnings errors" OFF)
option(ERGTOP_PINNED_DEPS "Build every library from deps.lock, even if the system has it" OFF)
set(ERGTOP_SANITIZE "" CACHE STRING "address (with undefined behaviour), thread, or nothing")

if(NOT CMAKE_BUILD_TYPE AND NOT ERGTOP_SANITIZE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

add_library(ergtop_warnings INTERFACE)
target_compile_options(ergtop_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wstrict-prototypes
  -Wmissing-prototypes -Wvla -Wformat=2 -Wno-format-nonliteral $<$<BOOL:${ERGTOP_WERROR}>:-Werror>)

add_library(ergtop_sanitizers INTERFACE)
if(ERGTOP_SANITIZE)
  string(REPLACE address address,undefined,float-cast-overflow sanitizers ${ERGTOP_SANITIZE})
  target_compile_options(ergtop_sanitizers INTERFACE
    -g -O1 -fno-omit-frame-pointer -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(ergtop_sanitizers INTERFACE -fsanitize=${sanitizers})
endif()

# What all code that sees the internals is compiled with.
add_library(ergtop_internal INTERFACE)
target_include_directories(ergtop_internal INTERFACE include src)
target_compile_definitions(ergtop_internal INTERFACE
  _GNU_SOURCE ERG_VERSION="${PROJECT_VERSION}" "ERG_API=__attribute__((visibility(\"default\")))")
# Or an old glibc makes macros of strcspn and its kind, which a compound literal breaks.
target_compile_definitions(ergtop_internal INTERFACE __NO_STRING_INLINES)
target_compile_options(ergtop_internal INTERFACE -fvisibility=hidden -ffunction-sections -fno-math-errno)
target_link_libraries(ergtop_internal INTERFACE
  ergtop_warnings ergtop_sanitizers Threads::Threads ${CMAKE_DL_LIBS} m)

# Every C file under src/ but the entry points and the other ports. The linker takes only what is
# called.
string(TOLOWER ${CMAKE_SYSTEM_NAME} system)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
file(GLOB port CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/os/${system}/*.c)
list(FILTER sources EXCLUDE REGEX "^src/os/[a-z]+/|^src/cli/main\\.c$")
list(FILTER port EXCLUDE REGEX "/entry\\.c$")

# The kernel maps a program's pages in large runs, so whatever lies among the plain monitor's code
# counts towards its memory. The rest is made small, and comes last.
set(occasional ${sources})
list(FILTER occasional INCLUDE REGEX "^src/(api|cli|cluster|energy|net|report|select|store|tune)/|\
^src/core/(rates_|times_parse|visible|when)|^src/export/prometheus|^src/sources/demo/|^src/tui/cluster")
list(FILTER occasional EXCLUDE REGEX "^src/cli/(command|config|flags|group_|print|viewing|watch)")
list(REMOVE_ITEM sources ${occasional})
add_library(ergtop_code STATIC ${sources} ${port} ${occasional})
list(FILTER occasional EXCLUDE REGEX "^src/(api|export)/")
set_property(SOURCE ${occasional} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)

target_link_libraries(ergtop_code PUBLIC ergtop_internal deps::sqlite deps::microhttpd)
set(libraries deps::libuv deps::utf8proc deps::jansson)
list(TRANSFORM libraries APPEND _program OUTPUT_VARIABLE program_libraries)
foreach(dependency ${libraries})
  target_include_directories(ergtop_code SYSTEM PUBLIC
    $<TARGET_PROPERTY:${dependency},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()

# The API's files come first, so that they pull in the rest. It is never unloaded, as a thread of
# ours may be stuck in a driver.
file(GLOB api CONFIGURE_DEPENDS src/api/*.c)
add_library(ergtop_shared SHARED ${api})
target_link_libraries(ergtop_shared PRIVATE ergtop_code ${libraries})
target_include_directories(ergtop_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(ergtop_shared PRIVATE LINKER:--gc-sections,--as-needed)
set_target_properties(ergtop_shared PROPERTIES OUTPUT_NAME ergtop SOVERSION 1)

foreach(example who joules)
  add_executable(${example} examples/${example}.c)
  target_link_libraries(${example} PRIVATE ergtop_shared ergtop_warnings ergtop_sanitizers)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
endforeach()

add_executable(ergtop src/cli/main.c)
if(NOT WIN32) # in the archive's order, rather than as each file is first called for
  target_link_libraries(ergtop PRIVATE
    -Wl,--whole-archive $<TARGET_FILE:ergtop_code> -Wl,--no-whole-archive)
endif()
target_link_libraries(ergtop PRIVATE ergtop_code ${program_libraries})
target_link_options(ergtop PRIVATE LINKER:--gc-sections,--as-needed)

# Packed relocations are a thirtieth the size, and every start reads them. A release's glibc is too old.
if(NOT CMAKE_CROSSCOMPILING AND NOT ERGTOP_PINNED_DEPS AND NOT SKBUILD)
  include(CheckCSourceRuns)
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:-z,pack-relative-relocs,--fatal-warnings)
  check_c_source_runs("int n, *volatile p = &n; int main(void) { return p != &n; }" PACKS_RELOCATIONS)
  unset(CMAKE_REQUIRED_LINK_OPTIONS)
  if(PACKS_RELOCATIONS)
    target_link_options(ergtop PRIVATE LINKER:-z,pack-relative-relocs)
  endif()
endif()

if(WIN32)
  include(cmake/Windows.cmake)
else()
  target_link_options(ergtop_shared PRIVATE LINKER:-z,nodelete
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()

include(cmake/Web.cmake)
include(cmake/Install.cmake)

if(ERGTOP_TESTS)
  enable_testing()
  add_subdirectory(tests/standin)
  add_subdirectory(tests/unit)
  if(NOT WIN32)
    add_subdirectory(bench)
    add_subdirectory(tests/stepper)
  endif()
  if(ERGTOP_SANITIZE STREQUAL address)
    add_subdirectory(tests/fuzz)
  endif()
endif()
