cmake_minimum_required(VERSION 3.18)
project(clbroadcast VERSION 1.0.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
    -ffp-contract=off)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=120 _DEFAULT_SOURCE)

find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*.cl)
add_custom_command(OUTPUT embedded.c
    COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/kernels -DOUTPUT=embedded.c
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${kernels} cmake/embed.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(clbroadcast_internal STATIC ${sources} embedded.c)
target_include_directories(clbroadcast_internal PUBLIC include src)
target_link_libraries(clbroadcast_internal PUBLIC OpenCL::OpenCL Threads::Threads m)

include(CTest)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
