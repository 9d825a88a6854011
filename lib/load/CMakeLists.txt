add_layer(.
  PUBLIC pciemon_host Threads::Threads
  PRIVATE PkgConfig::HIGHWAY PkgConfig::URING ${CMAKE_DL_LIBS})

# Highway compiles each of these files once for every instruction set, by including it again. They are optimised in
# every kind of build, and the arrays that stand for registers must not be bounds-checked.
file(GLOB simd_sources CONFIGURE_DEPENDS cpu/*_simd.cpp)
set_source_files_properties(${simd_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O2;-U_GLIBCXX_ASSERTIONS")
target_compile_definitions(pciemon_load PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
