if(TARGET files_archive)
    target_compile_definitions(files_archive PRIVATE
        HAVE_JANSSON=$<TARGET_EXISTS:PkgConfig::CLB_JANSSON>)
endif()
