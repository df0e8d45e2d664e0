# Each tests/FOLDER/test_NAME.c is one cmocka program and one CTest test, FOLDER_NAME.
file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC clbroadcast_internal cmocka)
target_compile_definitions(test_support PUBLIC TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
    PROJECT_ROOT="${PROJECT_SOURCE_DIR}")

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(program IN LISTS programs)
    string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${program})
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND ${name})
endforeach()
