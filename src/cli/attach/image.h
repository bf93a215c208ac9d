/* A library as another process has it loaded. It is read from that memory, since the file may be in a container, or
 * have been replaced by an upgrade. */
#ifndef KT_CLI_ATTACH_IMAGE_H
#define KT_CLI_ATTACH_IMAGE_H

#include "cli/attach/process.h"

typedef struct cli_image {
    pid_t process;
    uint64_t bias;
    uint64_t symbols, names, gnu_hashes, elf_hashes;
    uint64_t padding_end, padding_size; /* the rest of the page in which its code ends, which nothing uses */
} cli_image;

/* The library that this code belongs to. False if there is none, or it is not for x86-64. */
bool cli_read_image(pid_t process, const cli_mappings *mappings, const cli_mapping *code, cli_image *image);

/* Where a function that it defines is, or 0. */
uint64_t cli_image_function(const cli_image *image, const char *name);

#endif
