# All but main is a library, so that tests and benchmarks can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "daemon/(main\\.cpp|mpi/[^/]*)$")
add_library(pciemon_daemon STATIC ${sources})
target_include_directories(pciemon_daemon PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS status_page.html)
file(READ status_page.html STATUS_PAGE)
configure_file(status_page.h.in status_page.h @ONLY)
# Its macros would leak into the other files of a unity build.
set_source_files_properties(terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(pciemon_daemon
  PUBLIC pciemon_load pciemon_metrics pciemon_sim Threads::Threads yaml-cpp
  PRIVATE CLI11::CLI11 PkgConfig::CURSES PkgConfig::MICROHTTPD PkgConfig::SECURITY PkgConfig::SERVICE nlohmann_json::nlohmann_json spdlog::spdlog ZLIB::ZLIB)

add_executable(pciemon main.cpp)
target_link_libraries(pciemon PRIVATE pciemon_daemon CLI11::CLI11)
set_target_properties(pciemon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(MPI_FOUND)
  add_subdirectory(mpi)
endif()
