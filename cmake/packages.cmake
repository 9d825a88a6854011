# `cpack` makes a .deb, an .rpm and a tarball. They carry the libraries that distributions lack or have in other
# versions, and take from the host only those that every system has, TLS and systemd among them.
set(host_libraries ld-linux "libc\\." "libm\\." "libstdc\\+\\+" libgcc_s "libz\\." "libcap\\." libgnutls libsystemd)
list(TRANSFORM host_libraries PREPEND "^")
install(RUNTIME_DEPENDENCY_SET libraries PRE_EXCLUDE_REGEXES ${host_libraries}
        LIBRARY DESTINATION lib/pciemon COMPONENT bundled EXCLUDE_FROM_ALL)
# RPATH, unlike RUNPATH, also serves the libraries that those libraries need.
set_target_properties(pciemon PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/pciemon")
target_link_options(pciemon PRIVATE LINKER:--disable-new-dtags)

# The licences of all that is linked in or carried along. A missing one fails the packaging.
set(licenses DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses COMPONENT bundled EXCLUDE_FROM_ALL)
foreach(package libcli11-dev libcrypt-dev libfmt-dev libhwy-dev libibverbs-dev libjs-dygraphs libmicrohttpd-dev
        libncurses-dev libpfm4-dev libspdlog-dev libyaml-cpp-dev nlohmann-json3-dev prometheus-cpp-dev)
  install(FILES /usr/share/doc/${package}/copyright RENAME ${package} ${licenses})
endforeach()
execute_process(COMMAND dpkg-query --show "--showformat=    apt-get source \${source:Package}=\${source:Version}\n"
                libcrypt-dev libmicrohttpd-dev OUTPUT_VARIABLE commands_for_the_source ERROR_QUIET)
configure_file(packaging/SOURCE.in SOURCE @ONLY)
install(FILES /usr/share/common-licenses/LGPL-2.1 ${PROJECT_BINARY_DIR}/SOURCE ${licenses})

set(CPACK_GENERATOR DEB RPM TGZ)
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} pciemon Unspecified / ${PROJECT_BINARY_DIR} pciemon bundled /)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/package_formats.cmake)
set(CPACK_PACKAGE_FILE_NAME pciemon-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pciemon maintainers")
set(CPACK_PACKAGE_VENDOR "${CPACK_PACKAGE_CONTACT}")
set(CPACK_PACKAGE_DESCRIPTION "A daemon that exports it to Prometheus, with link health, alert rules and dashboards.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.34)" "libstdc++6 (>= 11)" libgcc-s1 libcap2 zlib1g
       "libgnutls30 (>= 3.7) | libgnutls30t64" libsystemd0 init-system-helpers passwd pci.ids procps)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE "Apache-2.0 AND MIT AND BSD-3-Clause AND LGPL-2.1-or-later")
set(CPACK_RPM_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
set(CPACK_RPM_COMPRESSION_TYPE xz)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
# Found automatically, the carried libraries would be both required from the system and offered to it.
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
string(JOIN ", " CPACK_RPM_PACKAGE_REQUIRES "libc.so.6(GLIBC_2.34)(64bit)" "libstdc++.so.6(GLIBCXX_3.4.29)(64bit)"
       "libgcc_s.so.1()(64bit)" "libcap.so.2()(64bit)" "libz.so.1()(64bit)" "libgnutls.so.30()(64bit)"
       "libsystemd.so.0()(64bit)" hwdata shadow-utils)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none\n%define __os_install_post %{nil}")
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/systemd /usr/lib/systemd/system /usr/lib/sysusers.d
    /usr/share/man /usr/share/man/man1 /usr/share/bash-completion /usr/share/bash-completion/completions)
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/rpm/post)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/rpm/preun)
set(CPACK_RPM_POST_UNINSTALL_SCRIPT_FILE ${PROJECT_SOURCE_DIR}/packaging/rpm/postun)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
