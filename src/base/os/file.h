/* Files and folders. Every failure's message names the path and the cause.
 * kt_read_* and kt_share_file work aside by themselves. Whoever calls the others unasked in a program does it in a job
 * of base/os/aside.h. */
#ifndef KT_BASE_OS_FILE_H
#define KT_BASE_OS_FILE_H

#include "base/buffer.h"

#define KT_PATH_SIZE 4096

/* Files that a folder's listing leaves out: those of earlier runs, and those that a killed writer left. */
#define KT_OLD_ENDING ".old"
#define KT_UNFINISHED_ENDING ".unfinished"

/* Fails with errno's message: "cannot VERB PATH: ...". */
kt_status kt_fail_to(const char *verb, const char *path);

/* Up to size - 1 bytes from the start of a small file, and a zero; returns how many. 0 if it cannot be read. */
size_t kt_read_start(const char *path, char *text, size_t size);

/* The first line without its end, or "". */
void kt_read_line(const char *path, char *text, size_t size);

/* Appends a whole file to `into`; one of more than `limit` bytes is refused. */
kt_status kt_read_file(const char *path, size_t limit, kt_buffer *into);

/* -1 unless it is a regular file. */
int64_t kt_file_size(const char *path);

bool kt_is_folder(const char *path);
bool kt_is_same_file(const char *path, const char *other);
void kt_remove_file(const char *path);
kt_status kt_rename_file(const char *path, const char *name);

/* Where a symbolic link leads, whether or not anything is there. Another path stays as it is. */
kt_status kt_follow_links(const char *path, char real[KT_PATH_SIZE]);

/* The descriptor that a name such as /dev/stdout stands for, or -1. */
int kt_descriptor_named(const char *path);

/* Whether a rename would destroy what is there: a device, a pipe, or a shell's log behind /dev/stdout. */
bool kt_is_written_in_place(const char *path);

/* Makes the folders that a file is to be in. */
kt_status kt_make_folders_for(const char *path, bool are_private);

/* Puts a word before the extension: run.ktrace becomes run.WORD.ktrace, and likewise with .gz after both. */
void kt_insert_word(const char *path, const char *word, char result[KT_PATH_SIZE]);

typedef struct kt_folder_lock {
    int descriptor;
} kt_folder_lock;

/* Keeps other kerntime processes from changing the folder that a file is in, where its file system has locks.
 * Fails if one of them holds it for longer than `patience_ns`. */
kt_status kt_lock_folder_of(const char *path, int64_t patience_ns, kt_folder_lock *lock);
void kt_unlock_folder(kt_folder_lock *lock);

/* Visits each entry of a folder but the hidden, old and unfinished ones, in name order, until one fails. */
kt_status kt_list_folder(const char *folder, kt_status (*visit)(void *user, const char *path), void *user);

/* A free name beside `path` that ends in KT_UNFINISHED_ENDING. */
void kt_name_unfinished(const char *path, char name[KT_PATH_SIZE]);

/* A regular file on its way to its path. It has no name meanwhile, so that nothing is left if the process is killed.
 * On a file system that cannot do that, such as NFS, it has the temporary one. */
typedef struct kt_new_file {
    int descriptor;
    bool has_name;
    unsigned mode; /* the umask's, or that of the file that it replaces */
    char path[KT_PATH_SIZE], temporary[KT_PATH_SIZE];
} kt_new_file;

/* Follows a symbolic link. A private file is its owner's alone until it is published. */
kt_status kt_new_file_open(kt_new_file *file, const char *path, bool is_private);
kt_status kt_new_file_publish(kt_new_file *file);

/* Closes it, which is the end of one that was not published. */
void kt_new_file_discard(kt_new_file *file);

/* A file that appears whole or not at all, unless it has to be written in place. */
typedef struct kt_output {
    kt_buffer buffer;        /* write here */
    char kept[KT_PATH_SIZE]; /* may be set to a new name for the file that this one replaces */
    bool is_in_place;
    kt_new_file file;
} kt_output;

kt_status kt_output_open(kt_output *output, const char *path);

/* Puts the file in place if `status` and every write were good, and removes it if not. Returns the first failure. */
kt_status kt_output_close(kt_output *output, kt_status status);

/* Whether a journal is open on the file, in any process. */
bool kt_is_being_written(const char *path);

/* Maps the first `size` bytes of a file so that processes share them, making it first if asked. Null on failure. */
void *kt_share_file(const char *path, size_t size, bool create);

/* Puts another file in its place, or with a null path zeros, in one step: other threads may be reading it. */
kt_status kt_reshare_file(void *memory, const char *path, size_t size);
void kt_unshare_file(void *memory, size_t size);

#endif
