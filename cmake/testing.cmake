# clb_add_test(NAME COMMAND program args... [LABELS labels...] [ENVIRONMENT VAR=value...])
#
# Adds a test that runs through tests/support/sandbox.sh. `program` may be a target. Exit status 77
# means skipped. A test labelled `large` runs only under `ctest -C large`.
function(clb_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;LABELS;ENVIRONMENT")
    list(POP_FRONT test_COMMAND program)
    if(TARGET ${program})
        set(program ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>)
    endif()
    if("large" IN_LIST test_LABELS)
        set(only_when_asked CONFIGURATIONS large)
    endif()
    if(TARGET clb)
        list(APPEND test_ENVIRONMENT CLB=$<TARGET_FILE:clb>)
    endif()
    add_test(NAME ${name} ${only_when_asked}
        COMMAND ${PROJECT_SOURCE_DIR}/tests/support/sandbox.sh ${PROJECT_BINARY_DIR}/sandbox
                ${program} ${test_COMMAND})
    set_tests_properties(${name} PROPERTIES
        LABELS "${test_LABELS}"
        ENVIRONMENT "PROJECT_ROOT=${PROJECT_SOURCE_DIR};${test_ENVIRONMENT}"
        SKIP_RETURN_CODE 77
        TIMEOUT 1800)
endfunction()

# clb_test_needs_pocl(NAME...): these tests stay on PoCL when the others run on a GPU.
function(clb_test_needs_pocl)
    foreach(name IN LISTS ARGN)
        if(TEST ${name})
            set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT TEST_NEEDS_POCL=1)
        endif()
    endforeach()
endfunction()
