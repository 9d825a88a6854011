add_layer(http PUBLIC pciemon_host Threads::Threads PRIVATE PkgConfig::MICROHTTPD PkgConfig::GNUTLS ${CRYPT_LIBRARY} ZLIB::ZLIB)
add_layer(config PUBLIC pciemon_http pciemon_load pciemon_sampling pciemon_topology PkgConfig::YAML)
# Formatting only
add_layer(views PUBLIC pciemon_run pciemon_verify PRIVATE pciemon_record PkgConfig::CURSES)
# What every command needs: the environment, the monitor, the event loop and the local protocol
add_layer(runtime PUBLIC pciemon_config pciemon_devices pciemon_fabric pciemon_iio pciemon_mapping pciemon_record
          pciemon_sim
          PRIVATE PkgConfig::SERVICE spdlog::spdlog_header_only)
# The daemon's routes, outputs, privilege and systemd protocol
add_layer(serve PUBLIC pciemon_metrics pciemon_runtime PRIVATE pciemon_views PkgConfig::SERVICE)
# One file for each command, with its flags and its help
add_layer(commands PUBLIC pciemon_serve pciemon_views CLI11::CLI11)

# The macros of ncurses would leak into the other files of a unity build.
set_source_files_properties(views/terminal.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# CLI11 takes longer to compile than all the commands together, so they always share one compilation.
set_target_properties(pciemon_commands PROPERTIES UNITY_BUILD ON)
target_compile_options(pciemon_commands PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

embed_file(pciemon_serve kStatusPage serve/status_page.html)
embed_file(pciemon_views kRunPage views/run_page.html)
embed_file(pciemon_views kRunPageScript views/run_page.js)
embed_file(pciemon_views kChartLibrary ${DYGRAPHS})

add_executable(pciemon main.cpp portability.cpp)
target_link_libraries(pciemon PRIVATE pciemon_commands)
set_target_properties(pciemon PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(PCIEMON_LOAD AND MPI_FOUND)
  add_subdirectory(mpi)
endif()
