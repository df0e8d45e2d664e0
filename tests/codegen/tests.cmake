# The sweeps again, on the code that a device without fused multiply-add gets. Only PoCL reads the
# variable, and the library's own cache would hand back the kernels that were built without it.
clb_add_test(codegen_accuracy_without_fma COMMAND codegen_accuracy 1 *bounds* LABELS codegen large
    ENVIRONMENT POCL_EXTRA_BUILD_FLAGS=-DNO_HARDWARE_FMA CLB_CACHE=off)

# It reads the machine code of the kernels that the self-test has compiled.
set_tests_properties(codegen_vectorised PROPERTIES DEPENDS check_selftest)
clb_test_needs_pocl(codegen_vectorised)
