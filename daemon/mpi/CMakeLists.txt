add_executable(pciemon-mpi-fft main.cpp distributed_fft.cpp)
target_link_libraries(pciemon-mpi-fft PRIVATE pciemon_load pciemon_host CLI11::CLI11 MPI::MPI_CXX)
set_target_properties(pciemon-mpi-fft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# It is installed only on request, or the package would make every server install MPI.
install(TARGETS pciemon-mpi-fft COMPONENT mpi EXCLUDE_FROM_ALL)
