# scripts/lib.sh names the Debian package of each. A least version is the oldest that has been tested.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(spdlog 1.10 REQUIRED)
find_package(ZLIB 1.2.11 REQUIRED)
# Its CMake package would also ask for the web server and the push client, which pciemon does not use.
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET prometheus-cpp-core>=1.0)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)
pkg_check_modules(SERVICE REQUIRED IMPORTED_TARGET libcap>=2.44 libsystemd>=249)
pkg_check_modules(GNUTLS REQUIRED IMPORTED_TARGET gnutls>=3.7)
pkg_check_modules(CURSES REQUIRED IMPORTED_TARGET ncursesw>=6.2)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.75)
find_library(PFM_LIBRARY pfm REQUIRED)  # 4.13; it publishes no version
# libxcrypt 4.4. Distributions give its shared library different names, so the archive is preferred.
find_library(CRYPT_LIBRARY NAMES libcrypt.a crypt REQUIRED)
# dygraphs 2.2, for the report's charts. Elsewhere, take it from npm, and name the file with -DDYGRAPHS=.
find_file(DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED)

if(PCIEMON_LOAD)
  pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
  find_path(VERBS_HEADERS infiniband/verbs.h REQUIRED)
  find_path(OPENCL_HEADERS CL/cl.h REQUIRED)  # 1.2
  # Debian ships mpicxx with Open MPI's runtime, and its headers apart. Without them, FindMPI ends in a fatal error.
  execute_process(COMMAND mpicxx -E -x c++ -include mpi.h /dev/null RESULT_VARIABLE mpicxx_status OUTPUT_QUIET ERROR_QUIET)
  if(mpicxx_status EQUAL 1 AND NOT MPI_HOME)
    message(STATUS "pciemon-mpi-fft is left out, because mpicxx finds no mpi.h")
  else()
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI COMPONENTS CXX)
  endif()
endif()
