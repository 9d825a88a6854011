install(TARGETS pciemon)
install(FILES config/pciemon.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/pciemon)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
