# Each fuzz_*.c holds targets. They are linked with brief.c, and for `make fuzz` with guided.c too.

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(brief|guided|test_found)\\.c$")
add_library(fuzz_targets OBJECT ${sources})
target_include_directories(fuzz_targets PUBLIC ../unit)
target_link_libraries(fuzz_targets PUBLIC test_helpers)
foreach(call write http_ask ask_locally read_ids perf_open perf_read)
  target_link_options(fuzz_targets INTERFACE LINKER:--wrap=erg__os_${call})
endforeach()

add_executable(fuzz_brief brief.c)
target_link_libraries(fuzz_brief PRIVATE fuzz_targets)
add_test(NAME fuzz_brief COMMAND fuzz_brief)
set_tests_properties(fuzz_brief PROPERTIES TIMEOUT 300 COST 100)

add_executable(test_found test_found.c)
target_link_libraries(test_found PRIVATE fuzz_targets)
add_test(NAME test_found COMMAND test_found)

# It links only with clang, in the build that `make fuzz` sets up.
add_executable(fuzz_guided EXCLUDE_FROM_ALL guided.c)
target_link_libraries(fuzz_guided PRIVATE fuzz_targets)
target_link_options(fuzz_guided PRIVATE -fsanitize=fuzzer)
