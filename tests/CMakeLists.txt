# Each FOLDER/test_NAME.c (a cmocka program) or test_NAME.sh, at any depth, is the test FOLDER_NAME,
# labelled FOLDER. A folder that needs more, such as link options, says so in a tests.cmake.
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support} ../tools/report/loop_cases.c ../tools/report/loop_job.c)
target_include_directories(test_support PUBLIC . ../tools)
target_include_directories(test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_link_libraries(test_support PUBLIC clbroadcast_internal ${CMOCKA_LIBRARY})
target_compile_definitions(test_support PUBLIC TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
    PROJECT_ROOT="${PROJECT_SOURCE_DIR}")

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c test_*.sh)
foreach(file IN LISTS tests)
    string(REGEX REPLACE "(.*/)?([^/]*)/test_(.*)\\..*" "\\2_\\3" name ${file})
    string(REGEX REPLACE "_.*" "" folder ${name})
    if((folder MATCHES "^(clb|bench)$" AND NOT TARGET clb) OR
       (folder STREQUAL "files" AND NOT TARGET clbroadcast_files))
        continue()
    endif()
    if(file MATCHES "\\.sh$")
        clb_add_test(${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${file} LABELS ${folder})
        continue()
    endif()
    add_executable(${name} ${file})
    if(folder MATCHES "^(clb|bench)$")
        target_link_libraries(${name} PRIVATE clb_parts)
    endif()
    if(folder MATCHES "^(clb|bench|files)$")
        target_link_libraries(${name} PRIVATE clbroadcast_files_internal)
    endif()
    target_link_libraries(${name} PRIVATE test_support)
    clb_add_test(${name} COMMAND ${name} LABELS ${folder})
endforeach()

file(GLOB_RECURSE extras CONFIGURE_DEPENDS tests.cmake)
foreach(extra IN LISTS extras)
    include(${extra})
endforeach()

# They set PoCL's variables, for two devices or little memory.
clb_test_needs_pocl(stream_command stream_mpi)
# Its counts of kernels depend on the size of the device.
clb_test_needs_pocl(schedule_counts)

# The longest start first, so that no core is left idle at the end of a first run.
set_tests_properties(loops_cases loops_layouts loops_cross semantics_cases check_selftest
    PROPERTIES COST 100)
