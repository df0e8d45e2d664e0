# Each NAME.c is built as a user would build it, and run as a test on OpenCL and on the reference.
# An example checks its own results, and exits with 0 only if they are right. The models
# have many kernels, so here they run small and only on the reference; `.ci/run models` does the rest.
find_package(CLBlast QUIET)

# These read a model's file, which a script provides for the test.
set(tiny_run_model stored_model.py)
set(tiny_generate_text tiny_llama.py)

file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
foreach(program IN LISTS programs)
    cmake_path(GET program STEM name)
    if(name MATCHES clblast AND NOT CLBlast_FOUND)
        clb_add_test(example_${name} COMMAND sh -c "echo skipped: CLBlast is missing && exit 77"
            LABELS examples)
        continue()
    endif()
    if(DEFINED tiny_${name} AND NOT TARGET PkgConfig::CLB_JANSSON)
        clb_add_test(example_${name}_ref
            COMMAND sh -c "echo skipped: built without Jansson && exit 77" LABELS examples)
        continue()
    endif()
    add_executable(example_${name} ${program})
    set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(example_${name} PRIVATE clbroadcast::clbroadcast $<$<BOOL:${UNIX}>:m>)
    set(command example_${name})
    if(DEFINED tiny_${name})
        target_link_libraries(example_${name} PRIVATE clbroadcast::files)
        set(command ${PROJECT_SOURCE_DIR}/tests/support/python.sh numpy
            ${PROJECT_SOURCE_DIR}/tests/suites/models/${tiny_${name}}
            $<TARGET_FILE:example_${name}>)
    elseif(name STREQUAL train_classifier)
        list(APPEND command small)
    elseif(name MATCHES clblast) # which compiles for half a minute
        clb_add_test(example_${name} COMMAND ${command} LABELS examples large)
    else()
        clb_add_test(example_${name} COMMAND ${command} LABELS examples)
    endif()
    if(name MATCHES clblast)
        target_link_libraries(example_${name} PRIVATE clblast OpenCL::OpenCL)
    else()
        clb_add_test(example_${name}_ref COMMAND ${command}
            LABELS examples ENVIRONMENT CLB_DEVICE=ref)
    endif()
endforeach()
