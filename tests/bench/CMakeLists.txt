# Built only on request, by scripts/bench.
add_executable(simulated_server EXCLUDE_FROM_ALL simulated_server.cpp)
target_link_libraries(simulated_server PRIVATE pciemon_daemon)
