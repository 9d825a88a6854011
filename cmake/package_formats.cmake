# cpack reads this before it makes each kind of package. install.cmake writes the prefix into the systemd unit.
if(CPACK_GENERATOR STREQUAL TGZ)
  set(ENV{PCIEMON_PACKAGE_PREFIX} /usr/local)
else()
  set(ENV{PCIEMON_PACKAGE_PREFIX} /usr)
endif()
