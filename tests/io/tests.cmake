# The same DLPack test, on the library as it is built where there is no dlpack.h.
add_library(dlpack_alone OBJECT ${PROJECT_SOURCE_DIR}/src/io/dlpack.c)
target_compile_definitions(dlpack_alone PRIVATE CLBI_IGNORE_DLPACK_HEADER)
target_link_libraries(dlpack_alone PRIVATE clbroadcast_internal)
add_executable(io_dlpack_alone ${CMAKE_CURRENT_LIST_DIR}/test_dlpack.c)
target_link_libraries(io_dlpack_alone PRIVATE dlpack_alone test_support)
clb_add_test(io_dlpack_alone COMMAND io_dlpack_alone LABELS io)

# A locale with a decimal comma, which few machines have compiled. Without one that test skips.
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
if(NOT EXISTS ${locales})
    file(MAKE_DIRECTORY ${locales})
    execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 ${locales}/de_DE ERROR_QUIET)
endif()
set_property(TEST io_format APPEND PROPERTY ENVIRONMENT LOCPATH=${locales})
