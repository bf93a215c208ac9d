set(page ${CMAKE_CURRENT_SOURCE_DIR}/html/page)
set(embed ${CMAKE_CURRENT_SOURCE_DIR}/html/embed.cmake)
file(GLOB page_files CONFIGURE_DEPENDS ${page}/*.js ${page}/*.css)
add_custom_command(OUTPUT assets.c
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${page} -DOUTPUT=assets.c -P ${embed}
                   DEPENDS ${page_files} ${embed}
                   COMMENT "Embedding the report's page")

file(GLOB sources CONFIGURE_DEPENDS *.c sections/*.c json/*.c html/*.c)
kt_add_library_part(report ${sources} ${CMAKE_CURRENT_BINARY_DIR}/assets.c)
kt_add_folders(export)
