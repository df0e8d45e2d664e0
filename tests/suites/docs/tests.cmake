# The manual is tested as it is written. A page's `c` blocks make one program, which must print its
# `text` blocks; the commands in its `console` blocks must print the lines that follow them.
foreach(page README.md docs/tutorial.md)
    cmake_path(GET page STEM name)
    string(TOLOWER docs_${name} name)
    add_custom_command(OUTPUT ${name}.c
        COMMAND ${CMAKE_CURRENT_LIST_DIR}/blocks.sh c ${PROJECT_SOURCE_DIR}/${page} > ${name}.c
        DEPENDS ${PROJECT_SOURCE_DIR}/${page} ${CMAKE_CURRENT_LIST_DIR}/blocks.sh)
    add_executable(${name} ${name}.c)
    target_link_libraries(${name} PRIVATE clbroadcast::clbroadcast)
    clb_add_test(${name} LABELS docs
        COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_program.sh ${page} $<TARGET_FILE:${name}>)
endforeach()

if(TARGET clb)
    clb_add_test(docs_commands LABELS docs COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_commands.sh
        README.md docs/tutorial.md docs/expressions.md)
    clb_add_test(docs_functions LABELS docs COMMAND ${CMAKE_CURRENT_LIST_DIR}/check_functions.sh)
endif()

if(CLB_INSTALL)
    clb_add_test(docs_links LABELS docs COMMAND ${PROJECT_SOURCE_DIR}/tests/support/python.sh re
        ${CMAKE_CURRENT_LIST_DIR}/links.py ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
endif()
