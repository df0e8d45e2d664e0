# Each NAME.c is built as a user would build it, and run as a test on OpenCL and on the reference.
# An example checks its own results, and exits with 0 only if they are right.
find_package(CLBlast QUIET)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    if(name MATCHES clblast AND NOT CLBlast_FOUND)
        clb_add_test(example_${name} COMMAND sh -c "echo skipped: CLBlast is missing && exit 77"
            LABELS examples)
        continue()
    endif()
    add_executable(example_${name} ${program})
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(example_${name} PRIVATE clbroadcast::clbroadcast $<$<BOOL:${UNIX}>:m>)
    clb_add_test(example_${name} COMMAND example_${name} LABELS examples)
    if(name MATCHES clblast)
        target_link_libraries(example_${name} PRIVATE clblast OpenCL::OpenCL)
    else()
        clb_add_test(example_${name}_ref COMMAND example_${name}
            LABELS examples ENVIRONMENT CLB_DEVICE=ref)
    endif()
endforeach()
