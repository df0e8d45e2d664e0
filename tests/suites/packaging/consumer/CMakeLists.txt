# A user's project, which gets the library in one of three ways.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C CXX)
include(CTest) # turns BUILD_TESTING on, which must not bring in the library's tests

if(FROM_GIT)
    include(FetchContent)
    FetchContent_Declare(clbroadcast GIT_REPOSITORY ${FROM_GIT} GIT_TAG ${GIT_TAG})
    FetchContent_MakeAvailable(clbroadcast)
elseif(FROM_FOLDER)
    add_subdirectory(${FROM_FOLDER} clbroadcast)
else()
    find_package(clbroadcast 1.0 REQUIRED)
endif()

add_executable(job_c job.c)
target_link_libraries(job_c PRIVATE clbroadcast::clbroadcast m)

add_executable(job_cxx job.cpp)
target_link_libraries(job_cxx PRIVATE clbroadcast::clbroadcast)

if(TARGET clbroadcast::files)
    add_executable(model model.c)
    target_link_libraries(model PRIVATE clbroadcast::files)
endif()
