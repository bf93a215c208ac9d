/* Files and folders. Every failure's message names the path and the cause. */
#ifndef KT_BASE_OS_FILE_H
#define KT_BASE_OS_FILE_H

#include "base/buffer.h"

#define KT_PATH_SIZE 4096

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

/* Makes the folders that a file is to be in. */
kt_status kt_make_folders_for(const char *path, bool are_private);

/* Puts a word before the extension: run.ktrace becomes run.WORD.ktrace. */
void kt_insert_word(const char *path, const char *word, char result[KT_PATH_SIZE]);

typedef struct kt_folder_lock {
    int descriptor;
} kt_folder_lock;

/* Keeps other kerntime processes from changing the folder that a file is in, where its file system has locks.
 * Fails if one of them holds it for longer than `patience_ns`. */
kt_status kt_lock_folder_of(const char *path, int64_t patience_ns, kt_folder_lock *lock);
void kt_unlock_folder(kt_folder_lock *lock);

/* Visits each entry of a folder but the hidden ones, in name order, until one fails. */
kt_status kt_list_folder(const char *folder, kt_status (*visit)(void *user, const char *path), void *user);

/* A file that appears whole or not at all: written privately under a temporary name beside its path, then renamed.
 * A device, a pipe or a name such as /dev/stdout is written in place, and a symbolic link is followed. */
typedef struct kt_output {
    kt_buffer buffer; /* write here */
    char path[KT_PATH_SIZE], temporary[KT_PATH_SIZE];
    unsigned mode; /* for when it is whole */
} kt_output;

kt_status kt_output_open(kt_output *output, const char *path);

/* Puts the file in place if `status` and every write were good, and removes it if not. Returns the first failure. */
kt_status kt_output_close(kt_output *output, kt_status status);

/* A file that only grows, and that one writer at a time holds. */
typedef struct kt_journal {
    int descriptor;
    bool is_open;
} kt_journal;

/* Replaces whatever is at `path` with a file that begins with `bytes`. KT_NOT_READY if another writer holds it. */
kt_status kt_journal_create(kt_journal *journal, const char *path, const void *bytes, size_t size);

/* Never raises SIGPIPE or SIGXFSZ. */
kt_status kt_journal_append(kt_journal *journal, const void *bytes, size_t size);
void kt_journal_close(kt_journal *journal);

/* Whether a journal is open on the file, in any process. */
bool kt_is_being_written(const char *path);

/* Maps the first `size` bytes of a file so that processes share them, making it first if asked. Null on failure. */
void *kt_share_file(const char *path, size_t size, bool create);
void kt_unshare_file(void *memory, size_t size);

#endif
