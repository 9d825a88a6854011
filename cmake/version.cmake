# Sets `version` and `revision`. The version stands once, in the chart, because Helm can read it from nowhere else.
set(chart ${CMAKE_CURRENT_SOURCE_DIR}/packaging/helm/Chart.yaml)
file(STRINGS ${chart} version REGEX "^version:")
string(REGEX MATCH "[0-9.]+$" version "${version}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${chart})

set(PCIEMON_REVISION unknown CACHE STRING "The commit, for a build outside a git checkout")
set(revision ${PCIEMON_REVISION})
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/.git)
  execute_process(COMMAND git rev-parse --git-path logs/HEAD --short=7 HEAD WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                  OUTPUT_VARIABLE answers ERROR_QUIET)
  if(answers MATCHES "^(.*)\n([0-9a-f]+)\n$")
    set(revision ${CMAKE_MATCH_2})
    # That log grows with each commit.
    file(REAL_PATH ${CMAKE_MATCH_1} log_of_commits)
    if(EXISTS ${log_of_commits})
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${log_of_commits})
    endif()
  endif()
endif()
