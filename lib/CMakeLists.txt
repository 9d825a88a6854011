# In the order in which data flows. docs/architecture.md has the diagram.
# Files, clock, errors, text, units, JSON, child processes and the log
add_layer(host PUBLIC fmt::fmt nlohmann_json::nlohmann_json PRIVATE spdlog::spdlog_header_only)
# A new commit changes only this file's compilation.
set_source_files_properties(host/version.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS "PCIEMON_VERSION=\"${PROJECT_VERSION}\";PCIEMON_REVISION=\"${revision}\"")
# The tree of devices, with their links, names and errors
add_layer(pci PUBLIC pciemon_host)
# PMUs, event encoding, and groups of open events
add_layer(perf PUBLIC pciemon_host PRIVATE ${PFM_LIBRARY})
# Plain values, such as Port, LinkFigure, Fault, Machine and Snapshot
add_layer(model PUBLIC pciemon_pci)
# The survey: ports, cards, holders, and how far each port's place is trusted
add_layer(topology PUBLIC pciemon_model)
# The cards' own counts, and every read that can hang
add_layer(devices PUBLIC pciemon_model PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# Spans to bytes, rates and peaks, and each link's figure
add_layer(estimate PUBLIC pciemon_model)
# Drives a source, and publishes the Snapshot
add_layer(sampling PUBLIC pciemon_estimate pciemon_perf)
# Evidence from traffic about where a port is counted
add_layer(mapping PUBLIC pciemon_model)
# Loads of known size against raw counters
add_layer(verify PUBLIC pciemon_mapping)
# A source implements the seams of topology and sampling, which therefore cannot see it. The socket has memory, UPI and
# DDIO; iio is the Xeon, and fabric the EPYC.
add_layer(sources/socket PUBLIC pciemon_sampling)
add_layer(sources/iio PUBLIC pciemon_socket pciemon_topology pciemon_verify)
add_layer(sources/fabric PUBLIC pciemon_sampling pciemon_topology pciemon_verify)
# Judgements of one moment: faults, the status, and the findings of doctor and check
add_layer(analysis PUBLIC pciemon_model)
# The steps of a run, their totals, and its causes
add_layer(run PUBLIC pciemon_analysis)
add_layer(metrics PUBLIC pciemon_run PkgConfig::PROMETHEUS)
# What is saved in files
add_layer(record PUBLIC pciemon_run pciemon_topology pciemon_verify PRIVATE ZLIB::ZLIB)
# The simulated server, whose counters have the real limits
add_layer(sim PUBLIC pciemon_model pciemon_perf)
add_subdirectory(load)
