# Installation and packages. Nothing installed names the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS clbroadcast EXPORT clbroadcast-targets)
install(DIRECTORY include/ TYPE INCLUDE PATTERN files.h* EXCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/clbroadcast)
get_target_property(library_type clbroadcast TYPE)
configure_file(cmake/clbroadcast-config.cmake.in clbroadcast-config.cmake @ONLY)
write_basic_package_version_file(clbroadcast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT clbroadcast-targets NAMESPACE clbroadcast:: DESTINATION ${package_dir})
install(FILES
    ${PROJECT_BINARY_DIR}/clbroadcast-config.cmake
    ${PROJECT_BINARY_DIR}/clbroadcast-config-version.cmake
    DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_include
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(library_type STREQUAL "STATIC_LIBRARY")
    set(pc_libs "-lOpenCL -lm -pthread")
endif()
configure_file(cmake/clbroadcast.pc.in clbroadcast.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/clbroadcast.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(origin "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
if(TARGET clbroadcast_files)
    set_property(TARGET clbroadcast_files APPEND PROPERTY INSTALL_RPATH ${origin})
    install(TARGETS clbroadcast_files EXPORT clbroadcast-targets)
    install(FILES include/clbroadcast/files.h include/clbroadcast/files.hpp
            DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/clbroadcast)
    if(library_type STREQUAL "STATIC_LIBRARY")
        list(JOIN files_modules " " pc_requires)
    endif()
    configure_file(cmake/clbroadcast-files.pc.in clbroadcast-files.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/clbroadcast-files.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(TARGET clb)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_property(TARGET clb APPEND PROPERTY INSTALL_RPATH ${origin}/${bin_to_lib})
    install(TARGETS clb)
    install(FILES tools/clb/clb.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 OPTIONAL)
    install(FILES tools/clb/clb.bash RENAME clb OPTIONAL
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

if(PROJECT_IS_TOP_LEVEL)
    install(CODE "set(SOURCE [[${PROJECT_SOURCE_DIR}]])
        set(DESTINATION [[${CMAKE_INSTALL_DOCDIR}]])
        include([[${CMAKE_CURRENT_LIST_DIR}/install_manual.cmake]])" COMPONENT manual)

    set(CPACK_GENERATOR DEB TGZ)
    set(CPACK_PACKAGE_CONTACT "The clbroadcast project")
    set(CPACK_PACKAGE_FILE_NAME
        clbroadcast-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
    set(CPACK_PACKAGE_DESCRIPTION "The C libraries, their headers and the clb command.")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION science)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd, ocl-icd-opencl-dev")
    include(CPack)
endif()
