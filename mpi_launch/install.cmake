# What `cmake --install` puts where, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

# A cluster's MPI often lies outside the loader's path, also on the hosts that ssh reaches.
set_target_properties(ibmatrix PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ibmatrix)
foreach(launcher openmpi slurm)
  install(PROGRAMS mpi_launch/${launcher} TYPE BIN RENAME ibmatrix-${launcher})
endforeach()

install(DIRECTORY docs/ TYPE DOC PATTERN man EXCLUDE)
install(DIRECTORY hostfiles TYPE DOC)
install(PROGRAMS mpi_launch/prolog TYPE DOC)
install(DIRECTORY analysis DESTINATION ${CMAKE_INSTALL_DATADIR}/ibmatrix PATTERN page EXCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ibmatrix authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "connectivity and bandwidth tester for InfiniBand and RoCE")
set(CPACK_PACKAGE_DESCRIPTION
    "Measures every pair of ports of a cluster under MPI, joins the results to the
fabric's routes, and names the cable, port, switch, host or route to fix.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libibverbs finds no adapter without its providers, and Open MPI cannot start without its daemons.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ibverbs-providers, openmpi-bin, iproute2")
include(CPack)
