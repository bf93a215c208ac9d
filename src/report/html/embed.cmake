# Writes the style sheets and scripts in FOLDER to OUTPUT, as the C strings that assets.h declares.

function(append_array name extension)
    file(GLOB paths ${FOLDER}/*.${extension})
    list(FILTER paths EXCLUDE REGEX "/types\\.js$") # comments alone
    set(bytes "")
    foreach(path ${paths})
        file(READ ${path} content HEX)
        string(APPEND bytes ${content})
    endforeach()
    string(REPEAT .. 32 line)
    string(REGEX REPLACE "(${line})" "\\1\n" bytes "${bytes}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
    set(source "${source}const unsigned char ${name}[] = {\n${bytes}0};\n" PARENT_SCOPE)
endfunction()

set(source "#include \"report/html/assets.h\"\n")
append_array(kt_page_style css)
append_array(kt_page_script js)
file(WRITE ${OUTPUT} "${source}")
