# All but main is a library, so that tests and benchmarks can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(pciemon_daemon STATIC ${sources})
target_include_directories(pciemon_daemon PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pciemon_daemon
  PUBLIC pciemon_load pciemon_metrics pciemon_sim Threads::Threads yaml-cpp
  PRIVATE PkgConfig::MICROHTTPD PkgConfig::SECURITY PkgConfig::SERVICE nlohmann_json::nlohmann_json spdlog::spdlog ZLIB::ZLIB)

add_executable(pciemon main.cpp)
target_link_libraries(pciemon PRIVATE pciemon_daemon CLI11::CLI11)
set_target_properties(pciemon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
