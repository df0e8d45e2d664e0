# Instrumented builds add symbols and libraries of their own.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CLB_SANITIZE AND NOT CLB_COVERAGE)
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    clb_add_test(packaging_layers LABELS packaging
        COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/layers.py
                $<JOIN:$<TARGET_OBJECTS:clbroadcast_objects>,$<COMMA>>)
    if(BUILD_SHARED_LIBS)
        set(libraries $<TARGET_FILE:clbroadcast>)
        if(TARGET clbroadcast_files)
            list(APPEND libraries $<TARGET_FILE:clbroadcast_files>)
        endif()
        clb_add_test(packaging_symbols LABELS packaging
            COMMAND ${CMAKE_CURRENT_LIST_DIR}/symbols.sh ${libraries})
    endif()
endif()
