# The notices of the libraries that are linked into the wheel, from the packages that they came in.
set(licences ${SKBUILD_METADATA_DIR}/licenses/third-party)
set(packages libzstd-dev zlib1g-dev libsqlite3-dev libiberty-dev libnanopb-dev libdw-dev libelf-dev liblzma-dev libbz2-1.0)

set(versions "")
foreach(package ${packages})
    file(STRINGS ${KT_LINKED_PACKAGES}/versions version REGEX "^${package} ")
    string(APPEND versions "    ${version}\n")
    install(FILES ${KT_LINKED_PACKAGES}/usr/share/doc/${package}/copyright DESTINATION ${licences} RENAME ${package}
            COMPONENT command)
endforeach()

file(STRINGS ${KT_LINKED_PACKAGES}/release release)
configure_file(NOTICE.in NOTICE @ONLY)
set(texts GPL-2 GPL-3 LGPL-2 LGPL-2.1 LGPL-3)
list(TRANSFORM texts PREPEND /usr/share/common-licenses/)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/NOTICE ${texts} DESTINATION ${licences} COMPONENT command)
