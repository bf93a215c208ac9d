/* The process that kerntime is in: who it is, and its forks and its exit. */
#ifndef KT_BASE_OS_PROCESS_H
#define KT_BASE_OS_PROCESS_H

#include "base/status.h"

uint32_t kt_process_id(void);

/* The program and its arguments, each with a zero after it, cut to fit. Returns their length. */
size_t kt_process_arguments(char *arguments, size_t size);

/* Copies from this process's own memory. False, and no crash, if any of it is not there. */
bool kt_process_read(void *copy, uintptr_t address, size_t size);

/* Lists that end in null. The innermost launcher is first: torchrun and mpirun are often started by srun. */
extern const char *const kt_rank_variables[];
extern const char *const kt_world_size_variables[];

/* What the job's launcher says (torchrun, MPI, Slurm), or -1. */
int kt_process_rank(void);
int kt_process_world_size(void);

/* The variable that gave the rank, or null. */
const char *kt_rank_variable(void);

/* The variable's value; null when it is unset or empty, or the process has raised privileges. */
const char *kt_environment(const char *name);

/* Never 0, and different in a forked child. State made under another generation belongs to the parent: its threads
 * are gone and its locks may be held, so the child must leave it alone. An interrupted exit changes it too. */
uint32_t kt_fork_generation(void);

typedef struct kt_exit_hook {
    /* is_interrupted: a callback or a signal handler called exit while this thread had locks, which it never frees. */
    void (*run)(void *user, bool is_interrupted);
    void *user;
    struct kt_exit_hook *next;
} kt_exit_hook;

/* Runs the hook once at exit, before the exit handlers of every library loaded so far, and never in a forked child.
 * Adding a hook again moves it ahead of the libraries loaded since. */
void kt_exit_hook_add(kt_exit_hook *hook);

/* Call these after loading a driver that hooks use, and before it is unloaded. In between, hooks run before its exit
 * handlers. Neither leaves anything behind, however often it is called. */
void kt_exit_hooks_add_driver(void);
void kt_exit_hooks_remove_driver(void);

/* For a process that is about to end with no exit handlers. */
void kt_exit_hooks_run(void);

/* Waits for the hook if it is running. A hook must not add or remove hooks. */
void kt_exit_hook_remove(kt_exit_hook *hook);

#endif
