add_layer(. PUBLIC pciemon_host Threads::Threads)
get_target_property(sources pciemon_load SOURCES)

if(PCIEMON_LOAD)
  list(FILTER sources EXCLUDE REGEX "/without_kernels.cpp$")
  target_link_libraries(pciemon_load PRIVATE PkgConfig::HIGHWAY ${CMAKE_DL_LIBS})
  # Highway compiles each of these files once for every instruction set, by including it again. They are optimised in
  # every kind of build, and the arrays that stand for registers must not be bounds-checked. Their vectors are all
  # written out, and the compiler's own would make the scalar code no longer scalar.
  file(GLOB simd_sources CONFIGURE_DEPENDS cpu/*_simd.cpp)
  set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "-O2;-U_GLIBCXX_ASSERTIONS;-fno-tree-vectorize;-fno-tree-slp-vectorize")
  # The same four sets with every Highway. Newer ones would add others, and emulate vectors in place of scalar code.
  target_compile_definitions(pciemon_load PRIVATE HWY_COMPILE_ALL_ATTAINABLE HWY_BROKEN_EMU128=1
    "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_SCALAR)")
else()
  # The table of kernels and the reports stay, so that the configuration and the command line are the same.
  list(FILTER sources EXCLUDE REGEX "/load/(run_kernel.cpp|io/.*|roofline/roofline.cpp|cpu/.*)$")
  list(APPEND sources cpu/fft_plan.cpp)
endif()
set_target_properties(pciemon_load PROPERTIES SOURCES "${sources}")
