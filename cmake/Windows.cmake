# What Windows adds to the targets of CMakeLists.txt.

target_compile_definitions(ergtop_internal INTERFACE
  _WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN UTF8PROC_STATIC)
target_link_options(ergtop_internal INTERFACE -static LINKER:--wrap=getenv,--undefined=__wrap_getenv)
target_link_libraries(ergtop_code PUBLIC ntdll user32)

target_sources(ergtop PRIVATE src/os/windows/entry.c)
target_link_options(ergtop PRIVATE -municode -s)

# The DLL exports what the public header declares, wherever in the sources that is defined.
set(header ${PROJECT_SOURCE_DIR}/include/ergtop.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "\nERG_API [^(]*" names "${declarations}")
list(TRANSFORM names REPLACE ".*[ *\n]" "")
list(JOIN names "\n" names)
file(CONFIGURE OUTPUT ergtop.def CONTENT "LIBRARY ergtop.dll\nEXPORTS\n${names}\n")
target_sources(ergtop_shared PRIVATE ${PROJECT_BINARY_DIR}/ergtop.def)
target_link_options(ergtop_shared PRIVATE -s)
set_target_properties(ergtop_shared PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)

# Windows looks for a program's DLLs beside it.
set_target_properties(who PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
