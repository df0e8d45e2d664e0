/* The library's collectives, over MPI. */
#include "ranks.h"

#include "message.h"

ranks ranks_alone(void)
{
    return (ranks){.all = {.struct_size = sizeof(clb_ranks), .count = 1}, .local_count = 1};
}

#ifdef CLB_HAVE_MPI
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { MAX_MESSAGE_BYTES = 1 << 30, EAGER_POLLS = 100, NAP_NANOSECONDS = 100000 };

/* A blocking collective spins, and would take a core from a rank that is still computing. */
static bool wait_for(MPI_Request *request)
{
    for (long polls = 0;; polls++) {
        int complete = 0;
        if (MPI_Test(request, &complete, MPI_STATUS_IGNORE) != MPI_SUCCESS || complete)
            return complete;
        if (polls >= EAGER_POLLS)
            (void)nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

/* Broadcasts follow a vote, so no rank is late for one. */
static bool broadcast(void *user, void *data, size_t nbytes, size_t root)
{
    (void)user;
    for (size_t at = 0; at < nbytes; at += MAX_MESSAGE_BYTES) {
        const size_t count = nbytes - at < MAX_MESSAGE_BYTES ? nbytes - at : MAX_MESSAGE_BYTES;
        if (MPI_Bcast((char *)data + at, (int)count, MPI_BYTE, (int)root, MPI_COMM_WORLD) !=
            MPI_SUCCESS)
            return false;
    }
    return true;
}

static bool allgather(void *user, void *all, const void *mine, size_t nbytes)
{
    (void)user;
    MPI_Request request;
    return nbytes <= MAX_MESSAGE_BYTES &&
           MPI_Iallgather(mine, (int)nbytes, MPI_BYTE, all, (int)nbytes, MPI_BYTE, MPI_COMM_WORLD,
                          &request) == MPI_SUCCESS &&
           wait_for(&request);
}

static void find_place(size_t *rank, size_t *count, MPI_Comm communicator)
{
    int value = 0;
    MPI_Comm_rank(communicator, &value);
    *rank = (size_t)value;
    MPI_Comm_size(communicator, &value);
    *count = (size_t)value;
}

/* MPI's default error handler stays, so a failure of MPI itself ends the job with MPI's message. */
int ranks_start(ranks *group)
{
    int threading;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading) != MPI_SUCCESS)
        return FAIL(STATUS_FAILED, "cannot start MPI");
    group->started = true;
    group->all.broadcast = broadcast;
    group->all.allgather = allgather;
    find_place(&group->all.rank, &group->all.count, MPI_COMM_WORLD);
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    find_place(&group->local_rank, &group->local_count, machine);
    MPI_Comm_free(&machine);
    const bool quiet = group->all.rank == 0 || freopen("/dev/null", "w", stdout);
    return ranks_agree(group, quiet ? STATUS_DONE : FAIL(STATUS_FAILED, "cannot open /dev/null"));
}

int ranks_agree(const ranks *group, int status)
{
    if (!group->started)
        return status;
    int highest = status;
    MPI_Request request;
    MPI_Iallreduce(&status, &highest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    return wait_for(&request) ? highest : STATUS_FAILED;
}

void ranks_abort(const ranks *group, int status)
{
    if (group->all.count > 1)
        MPI_Abort(MPI_COMM_WORLD, status);
}

void ranks_finish(ranks *group)
{
    if (group->started)
        MPI_Finalize();
    group->started = false;
}

#else

int ranks_start(ranks *group)
{
    (void)group;
    return FAIL(STATUS_FAILED, "this clb was built without MPI: install it (on Debian, "
                               "libmpich-dev and mpich), and build again");
}

int ranks_agree(const ranks *group, int status)
{
    (void)group;
    return status;
}

void ranks_abort(const ranks *group, int status)
{
    (void)group;
    (void)status;
}

void ranks_finish(ranks *group)
{
    (void)group;
}

#endif
