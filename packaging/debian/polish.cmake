# What Debian asks of the files that CPack has gathered, beyond what `cmake --install` does.
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
file(GLOB archives ${usr}/lib/*/*.a)
execute_process(COMMAND strip --strip-debug --enable-deterministic-archives ${archives} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND gzip -9n ${usr}/share/man/man1/kerntime.1 ${usr}/share/doc/kerntime/changelog
                COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
