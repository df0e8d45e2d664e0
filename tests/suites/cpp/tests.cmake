# The script links the plain shared library. Debian's PoCL brings a Clang with a version in its name.
if(BUILD_SHARED_LIBS AND NOT CLB_SANITIZE AND NOT CLB_COVERAGE)
    set(check ${CMAKE_CURRENT_LIST_DIR}/check.sh $<TARGET_FILE:clbroadcast>
        $<IF:$<TARGET_EXISTS:PkgConfig::CLB_JANSSON>,$<TARGET_FILE:clbroadcast_files>,none>)
    clb_add_test(cpp_gcc LABELS cpp COMMAND ${check} g++)
    clb_add_test(cpp_clang LABELS cpp COMMAND ${check} clang++ clang++-15 clang++-14)
endif()
