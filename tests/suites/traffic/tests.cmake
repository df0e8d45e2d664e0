# Not a CTest test: it needs Oclgrind and a plugin, which tools/gpu-traffic.sh installs and builds.
add_executable(traffic_workloads ${CMAKE_CURRENT_LIST_DIR}/workloads.c)
target_link_libraries(traffic_workloads PRIVATE test_support ${CMAKE_DL_LIBS})
