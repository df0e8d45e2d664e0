cmake_minimum_required(VERSION 3.21)

# The public header is the one place that holds the version.
file(STRINGS include/clbroadcast/core.h version REGEX "define CLB_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version "." version)
project(clbroadcast VERSION ${version} LANGUAGES C
    DESCRIPTION "PyTorch-style broadcasting on any OpenCL device")

# Inside another project only the library is built, and none of that project's settings change.
if(PROJECT_IS_TOP_LEVEL)
    option(BUILD_SHARED_LIBS "Build a shared library instead of a static one" ON)
    option(BUILD_TESTING "Build the tests and the examples" ON)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
    endif()
endif()
option(CLB_BUILD_COMMAND "Build the clb command" ${PROJECT_IS_TOP_LEVEL})
option(CLB_INSTALL "Generate the install and package rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/library.cmake)

if(CLB_BUILD_COMMAND)
    add_subdirectory(tools)
endif()
if(CLB_INSTALL)
    include(cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
    enable_testing()
    include(cmake/testing.cmake)
    add_subdirectory(tests)
    add_subdirectory(examples)
endif()
