# The command, end to end, beside real NumPy.
if(NOT TARGET clb)
    return()
endif()
foreach(name eval files models programs running safetensors usage values)
    clb_add_test(clb_${name} LABELS clb
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/python.sh numpy
                ${CMAKE_CURRENT_LIST_DIR}/test_${name}.py
        ENVIRONMENT "CLB_HAVE_LIBZIP=$<TARGET_EXISTS:PkgConfig::CLB_LIBZIP>"
                    "CLB_HAVE_JANSSON=$<TARGET_EXISTS:PkgConfig::CLB_JANSSON>"
                    "CLB_SANITIZE=${CLB_SANITIZE}")
endforeach()

target_link_options(clb_mismatch PRIVATE LINKER:--wrap=clb_expr_check,--wrap=clb_context_selftest)
