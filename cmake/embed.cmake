# embed_file(TARGET NAME FILE) lets the target include "embedded/NAME.h", which has the file's text as embedded::NAME.
# The program then needs no file beside it.
function(embed_file target name file)
  cmake_path(ABSOLUTE_PATH file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(CONFIGURE OUTPUT ${folder}/embedded/${name}.h @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace pciemon::embedded {
inline constexpr char @name@Bytes[] = "@bytes@";
inline constexpr std::string_view @name@{@name@Bytes, sizeof @name@Bytes - 1};
}
]])
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
