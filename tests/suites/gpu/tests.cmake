# Not a CTest test: the GPU compilers are large, so tools/gpu-compilers.sh installs and runs them.
add_executable(gpu_write_kernels ${CMAKE_CURRENT_LIST_DIR}/write_kernels.c)
target_link_libraries(gpu_write_kernels PRIVATE test_support)
