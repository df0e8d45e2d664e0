target_link_options(threads_compiling PRIVATE LINKER:--wrap=clBuildProgram)
