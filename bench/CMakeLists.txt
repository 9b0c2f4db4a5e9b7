# What `make bench` runs beside ergtop. Only the last is built for any other target.
include(ExternalProject)

add_executable(floor EXCLUDE_FROM_ALL floor.c)
target_link_libraries(floor PRIVATE standin ergtop_warnings)
add_executable(measure EXCLUDE_FROM_ALL measure.c)
target_link_libraries(measure PRIVATE ergtop_warnings)
add_executable(many_windows EXCLUDE_FROM_ALL windows.c)
target_link_libraries(many_windows PRIVATE ergtop_shared ergtop_warnings)
foreach(program floor measure)
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
endforeach()

# With the NVIDIA backend alone, nvtop is at its lightest: it loads neither libdrm nor libudev.
foreach(backend AMDGPU INTEL MSM PANFROST PANTHOR V3D TPU)
  list(APPEND nvtop_options -D${backend}_SUPPORT=OFF)
endforeach()
ExternalProject_Add(nvtop
  EXCLUDE_FROM_ALL ON
  DOWNLOAD_COMMAND bash ${PROJECT_SOURCE_DIR}/scripts/fetch-source nvtop
    | xargs -I {} tar -xf {} --strip-components=1 -C <SOURCE_DIR>
  CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DNVIDIA_SUPPORT=ON ${nvtop_options}
    -DCMAKE_RUNTIME_OUTPUT_DIRECTORY=${CMAKE_CURRENT_BINARY_DIR}
  INSTALL_COMMAND ""
  LOG_CONFIGURE ON
  LOG_BUILD ON
  LOG_OUTPUT_ON_FAILURE ON)

add_custom_target(bench_programs DEPENDS floor measure nvtop standin)

# The tests of replay use this one too.
add_executable(make_history make_history.c)
target_include_directories(make_history PRIVATE ../tests/unit)
target_link_libraries(make_history PRIVATE test_helpers)
