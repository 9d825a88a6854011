# In the order in which data flows. docs/architecture.md has the diagram.
add_layer(host PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE spdlog::spdlog_header_only)
# A new commit changes only this file's compilation.
set_source_files_properties(host/version.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS "PCIEMON_VERSION=\"${PROJECT_VERSION}\";PCIEMON_REVISION=\"${revision}\"")
add_layer(pci PUBLIC pciemon_host)
add_layer(perf PUBLIC pciemon_host PRIVATE ${PFM_LIBRARY})
add_layer(model PUBLIC pciemon_pci)
add_layer(topology PUBLIC pciemon_model)
add_layer(devices PUBLIC pciemon_model PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_layer(estimate PUBLIC pciemon_model)
add_layer(sampling PUBLIC pciemon_estimate pciemon_perf)
add_layer(mapping PUBLIC pciemon_model)
add_layer(verify PUBLIC pciemon_mapping)
# A source implements the seams of topology and sampling, which therefore cannot see it.
add_layer(sources/socket PUBLIC pciemon_sampling)
add_layer(sources/iio PUBLIC pciemon_socket pciemon_topology pciemon_verify)
add_layer(sources/fabric PUBLIC pciemon_sampling pciemon_topology pciemon_verify)
add_layer(analysis PUBLIC pciemon_model)
add_layer(run PUBLIC pciemon_analysis)
add_layer(metrics PUBLIC pciemon_run PkgConfig::PROMETHEUS)
add_layer(record PUBLIC pciemon_run pciemon_topology pciemon_verify PRIVATE ZLIB::ZLIB)
add_layer(sim PUBLIC pciemon_model pciemon_perf)
add_subdirectory(load)
