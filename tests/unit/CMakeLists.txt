# Each test_*.c is a cmocka program; the other C files here are helpers for all of them.
# Those that start threads run under ThreadSanitizer too.
file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS *.c)
list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")
if(WIN32) # a console's keys come as records, and need no decoder
  list(FILTER tests EXCLUDE REGEX "/test_input\\.c$")
endif()

add_library(test_helpers STATIC ${helpers})
target_link_libraries(test_helpers PUBLIC ergtop_code ${libraries} deps::cmocka)
target_include_directories(test_helpers SYSTEM PUBLIC ${NVML_INCLUDE_DIR})

add_custom_target(threaded_tests)
add_dependencies(threaded_tests ergtop) # for tests/test_serve_threads.py
foreach(file ${tests})
  get_filename_component(name ${file} NAME_WE)
  add_executable(${name} ${file})
  target_link_libraries(${name} PRIVATE test_helpers)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 120)
  if(name MATCHES "^test_(monitor|windows_counters)")
    set_tests_properties(${name} PROPERTIES LABELS threaded)
    add_dependencies(threaded_tests ${name})
  endif()
endforeach()
