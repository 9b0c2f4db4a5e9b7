add_executable(stepper stepper.c still_clock.c)
target_link_libraries(stepper PRIVATE ergtop_code ${libraries})
# The stand-in driver and libuv must find its clock before the C library's.
set_target_properties(stepper PROPERTIES ENABLE_EXPORTS ON)
