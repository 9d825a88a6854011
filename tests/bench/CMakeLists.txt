# Built only on request, by scripts/bench.
add_executable(simulated_server EXCLUDE_FROM_ALL simulated_server.cpp ../support/simulation.cpp)
target_include_directories(simulated_server PRIVATE ..)
target_link_libraries(simulated_server PRIVATE pciemon_serve)

# FFTW is under the GPL. Only this benchmark links it.
find_library(FFTW_LIBRARY fftw3)
find_library(FFTW_THREADS_LIBRARY fftw3_threads)
pkg_check_modules(OPENBLAS IMPORTED_TARGET openblas)
if(FFTW_LIBRARY AND FFTW_THREADS_LIBRARY AND OPENBLAS_FOUND)
  add_executable(library_peers EXCLUDE_FROM_ALL library_peers.cpp)
  target_link_libraries(library_peers PRIVATE pciemon_load ${FFTW_THREADS_LIBRARY} ${FFTW_LIBRARY} PkgConfig::OPENBLAS)
endif()
