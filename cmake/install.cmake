install(TARGETS pciemon RUNTIME_DEPENDENCY_SET libraries)
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DATADIR}/pciemon USE_SOURCE_PERMISSIONS)
install(FILES systemd/nvml.conf systemd/privilege-perfmon.conf systemd/privilege-none.conf
        DESTINATION ${CMAKE_INSTALL_DATADIR}/pciemon)
install(DIRECTORY dashboards DESTINATION ${CMAKE_INSTALL_DATADIR}/pciemon USE_SOURCE_PERMISSIONS
        PATTERN generate EXCLUDE PATTERN parts.py EXCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)
install(FILES packaging/pciemon.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME pciemon)
install(FILES systemd/pciemon.socket systemd/pciemon-socket-handover.service DESTINATION lib/systemd/system)
install(FILES systemd/pciemon.sysusers DESTINATION lib/sysusers.d RENAME pciemon.conf)

# The units name the program and its configuration, whose places are known only when installing. cpack installs into a
# folder of its own, and package_formats.cmake says where that will end up.
set(find_places "
  set(prefix \"\${CMAKE_INSTALL_PREFIX}\")
  set(CMAKE_INSTALL_FULL_SYSCONFDIR \"\${prefix}/etc\")
  if(DEFINED ENV{PCIEMON_PACKAGE_PREFIX})
    set(prefix \"\$ENV{PCIEMON_PACKAGE_PREFIX}\")
  endif()
  if(DEFINED ENV{PCIEMON_PACKAGE_PREFIX} OR prefix MATCHES \"^/usr/?$\")
    set(CMAKE_INSTALL_FULL_SYSCONFDIR /etc)
  endif()
  set(CMAKE_INSTALL_FULL_BINDIR \"\${prefix}/${CMAKE_INSTALL_BINDIR}\")
")
install(CODE "${find_places}
  foreach(unit pciemon.service pciemon-verify.service pciemon-holders.service)
    configure_file(\"${PROJECT_SOURCE_DIR}/systemd/\${unit}.in\" \"${PROJECT_BINARY_DIR}/\${unit}\" @ONLY)
    file(INSTALL \"${PROJECT_BINARY_DIR}/\${unit}\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/lib/systemd/system\")
  endforeach()
")

# A configuration that is already there is left alone. The packages' scripts do the same, so no upgrade asks a question.
install(CODE "${find_places}
  if(NOT EXISTS \"\$ENV{DESTDIR}\${CMAKE_INSTALL_FULL_SYSCONFDIR}/pciemon/pciemon.yaml\")
    file(INSTALL \"${PROJECT_SOURCE_DIR}/config/pciemon.yaml\" DESTINATION \"\${CMAKE_INSTALL_FULL_SYSCONFDIR}/pciemon\")
  endif()
" COMPONENT configuration)
