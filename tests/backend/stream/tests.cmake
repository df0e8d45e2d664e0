# The test counts the library's reads and writes of files.
target_link_options(stream_traffic PRIVATE LINKER:--wrap=clbi_random_read,--wrap=clbi_random_write)
