# Embeds the files of web/ as erg__web_files, which src/net/routes.h declares.

file(GLOB_RECURSE web_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/web web/*)
list(FILTER web_files INCLUDE REGEX "\\.(html|css|js|svg)$")
set(arrays "")
set(rows "")
foreach(name ${web_files})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS web/${name})
  file(READ web/${name} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  string(MAKE_C_IDENTIFIER "web_${name}" array)
  string(APPEND arrays "static const unsigned char ${array}[] = {${bytes}0};\n")
  string(APPEND rows "    {\"/${name}\", ${array}, sizeof ${array} - 1},\n")
endforeach()
file(CONFIGURE OUTPUT web_files.c CONTENT
  "#include \"net/routes.h\"\n${arrays}const erg_web_file erg__web_files[] = {\n${rows}    {0}};\n")
target_sources(ergtop_code PRIVATE ${PROJECT_BINARY_DIR}/web_files.c)
