/* mpi_steps STEPS RANK gpu|host: each step prepares on the host, runs a kernel, and waits at an MPI barrier.
 * That rank is slowed in that place. Open MPI is loaded at run time, so that the build needs none of its headers. */
#include "base/os/thread.h"
#include "opencl/setup.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AMOUNT 2000
#define SLOW_AMOUNT (60 * AMOUNT)
#define PREPARATION_NS (20 * KT_MILLISECOND)

static void *need(void *found)
{
    if (found)
        return found;
    fprintf(stderr, "mpi_steps: %s\n", dlerror());
    exit(1);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: mpi_steps STEPS RANK gpu|host\n", stderr);
        return 2;
    }
    void *mpi = need(dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL));
    void *world = need(dlsym(mpi, "ompi_mpi_comm_world"));
    int (*init)(int *, char ***), (*get_rank)(void *, int *), (*barrier)(void *), (*finalize)(void);
    *(void **)&init = need(dlsym(mpi, "MPI_Init"));
    *(void **)&get_rank = need(dlsym(mpi, "MPI_Comm_rank"));
    *(void **)&barrier = need(dlsym(mpi, "MPI_Barrier"));
    *(void **)&finalize = need(dlsym(mpi, "MPI_Finalize"));

    int rank = 0;
    if (init(&argc, &argv) || get_rank(world, &rank))
        return 1;
    bool is_slow = rank == strtol(argv[2], NULL, 10);
    bool is_on_gpu = strcmp(argv[3], "gpu") == 0;
    opencl opencl = open_opencl();
    lane lane = open_lane(&opencl, 0);
    for (long step = strtol(argv[1], NULL, 10); step > 0; step--) {
        barrier(world);
        kt_sleep_ns(is_slow && !is_on_gpu ? 2 * PREPARATION_NS : PREPARATION_NS);
        spin(&lane, is_slow && is_on_gpu ? SLOW_AMOUNT : AMOUNT, NULL);
        CHECK(clFinish(lane.queue));
    }
    close_lane(&lane);
    close_opencl(&opencl);
    return finalize();
}
