/* What the command needs of files beyond base/os/file.h. */
#ifndef KT_CLI_OS_FILES_H
#define KT_CLI_OS_FILES_H

#include "base/os/temporary.h"

typedef struct cli_file_facts {
    bool exists, is_regular, is_executable;
    bool raises_privileges; /* running it would: it is setuid or setgid to someone else, or has capabilities */
    int64_t size, modified_ns;
} cli_file_facts;

cli_file_facts cli_examine_file(const char *path);

/* Makes a private folder whose name is `prefix` and a few random letters, and gives its absolute path.
 * With a null prefix it goes among the system's temporary files. */
kt_status cli_make_private_folder(const char *prefix, char folder[KT_PATH_SIZE]);

/* A file with no name, to which every write appends. Children get it only where they are given it. */
kt_status cli_open_scratch_file(FILE **file);

/* Up to size - 1 bytes from the end of an open file, and a zero; returns how many. The file's position stays. */
size_t cli_read_end(FILE *file, char *text, size_t size);

/* Gives a file a second name, unless that is taken. */
bool cli_link_file(const char *path, const char *name);

/* The running program's file, with every link followed. */
kt_status cli_find_self(char path[KT_PATH_SIZE]);

#endif
