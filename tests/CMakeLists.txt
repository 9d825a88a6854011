find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support STATIC support/faulty_counters.cpp support/rig.cpp support/simulation.cpp fuzz/targets.cpp)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_support PUBLIC PCIEMON_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC pciemon_commands GTest::gmock PRIVATE spdlog::spdlog_header_only)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE test_support GTest::gmock_main)
# GoogleTest's headers and macros take longer to optimise than the tests take to run.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE <gmock/gmock.h>)
gtest_discover_tests(unit_tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit)

add_executable(read_and_spin support/read_and_spin.cpp)

# Debian's pytest belongs to the system's Python, whichever one comes first on PATH.
find_program(PYTEST NAMES pytest-3 pytest)
file(GLOB scripts CONFIGURE_DEPENDS end-to-end/test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  if(PYTEST)
    add_test(NAME end-to-end.${name} COMMAND ${PYTEST} -q ${script} --binary=$<TARGET_FILE:pciemon>
             --skips-are-not-passes)
  else()
    add_test(NAME end-to-end.${name} COMMAND sh -c "echo pytest is not installed; exit 77")
  endif()
  set_tests_properties(end-to-end.${name} PROPERTIES LABELS end-to-end SKIP_RETURN_CODE 77 TIMEOUT 600)
endforeach()

if(PCIEMON_SANITIZE MATCHES "fuzzer")
  add_custom_target(fuzzers)
  foreach(target parse_text parse_configuration read_capture garble_sysfs)
    add_executable(fuzz_${target} fuzz/fuzzer.cpp fuzz/targets.cpp)
    target_include_directories(fuzz_${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_compile_definitions(fuzz_${target} PRIVATE PCIEMON_FUZZ_TARGET=${target})
    target_link_libraries(fuzz_${target} PRIVATE pciemon_commands -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${target})
  endforeach()
endif()

add_subdirectory(bench)
