# One target for each folder. Its dependencies are listed here, and point one way.
function(add_pciemon_library name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(pciemon_${name} STATIC ${sources})
  target_include_directories(pciemon_${name} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(pciemon_${name} ${ARGN})
endfunction()

add_pciemon_library(host PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE spdlog::spdlog)
target_compile_definitions(pciemon_host PUBLIC PCIEMON_VERSION="${PROJECT_VERSION}")
add_pciemon_library(pci PUBLIC pciemon_host)
add_pciemon_library(perf PUBLIC pciemon_host PRIVATE ${PFM_LIBRARY})
add_pciemon_library(iio PUBLIC pciemon_pci pciemon_perf)
add_pciemon_library(topology PUBLIC pciemon_iio)
add_pciemon_library(sampling PUBLIC pciemon_topology)
add_pciemon_library(metrics PUBLIC pciemon_sampling)
add_pciemon_library(sim PUBLIC pciemon_iio)

add_subdirectory(load)
