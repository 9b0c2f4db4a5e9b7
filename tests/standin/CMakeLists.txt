# Python and other people's programs load these libraries, so nothing here is sanitized.
function(standin_part name)
  target_link_libraries(${name} PRIVATE ergtop_warnings)
  target_compile_options(${name} PRIVATE -O2 -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/standin
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/standin)
endfunction()

add_library(standin SHARED
  call.c counters.c device.c events.c limits.c os.c processes.c scenario.c system.c)
standin_part(standin)
target_include_directories(standin SYSTEM PUBLIC ${NVML_INCLUDE_DIR})
# A sanitized client checks our writes to its memory only if they are real calls of memcpy.
target_compile_options(standin PRIVATE -fno-builtin-memcpy -U_FORTIFY_SOURCE)

if(WIN32)
  set_target_properties(standin PROPERTIES PREFIX "" OUTPUT_NAME nvml)
  add_subdirectory(windows)
else()
  set_target_properties(standin PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
  target_link_libraries(standin PRIVATE Threads::Threads)
  # Unloading would turn the scenario into a leak in the client's report.
  target_link_options(standin PRIVATE LINKER:-z,nodelete)

  add_library(standin_no_library MODULE no_library.c)
  standin_part(standin_no_library)
  set_target_properties(standin_no_library PROPERTIES PREFIX "" OUTPUT_NAME no_library)
  add_library(slow_users MODULE slow_users.c)
  standin_part(slow_users)
  add_library(leaping_clock MODULE EXCLUDE_FROM_ALL leaping_clock.c)
  standin_part(leaping_clock)
  target_link_libraries(leaping_clock PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_executable(occupant occupant.c)
  standin_part(occupant)
  add_executable(chain chain.c)
  standin_part(chain)
  add_dependencies(standin standin_no_library occupant chain)
endif()
