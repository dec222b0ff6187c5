#include "ibmatrix/messaging.h"

#include <limits.h>
#include <mpi.h>

struct transfer {
    MPI_Request request;
    struct rank_message message;
};

void messaging_send(struct messaging *messaging, int rank, void *bytes, size_t size)
{
    MPI_Request request;
    if (size <= INT_MAX && MPI_Isend(bytes, (int)size, MPI_BYTE, rank, (int)messaging->tag,
                                     MPI_COMM_WORLD, &request) == MPI_SUCCESS)
        *ARRAY_ADD(messaging->sends) = (struct transfer){request, {rank, bytes, size}};
    else
        free(bytes);
}

void messaging_send_copy(struct messaging *messaging, int rank, const void *bytes, size_t size)
{
    messaging_send(messaging, rank, memcpy(memory_resize(NULL, size, 1), bytes, size), size);
}

static bool is_done(struct transfer *transfer)
{
    int done = 0;
    return MPI_Test(&transfer->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done;
}

static void finish_sends(struct messaging *messaging)
{
    size_t kept = 0;
    ARRAY_EACH (send, messaging->sends) {
        if (is_done(send))
            free(send->message.bytes);
        else
            messaging->sends.items[kept++] = *send;
    }
    messaging->sends.count = kept;
}

static void start_receive(struct messaging *messaging)
{
    int found = 0, size = 0;
    MPI_Message handle;
    MPI_Status status;
    /* A probe that finds nothing makes progress, whose fruit only the next one sees. */
    for (int attempt = 0; attempt < 2 && !found; attempt++)
        MPI_Improbe(MPI_ANY_SOURCE, (int)messaging->tag, MPI_COMM_WORLD, &found, &handle, &status);
    if (!found)
        return;
    MPI_Get_count(&status, MPI_BYTE, &size);
    struct transfer *receive = ARRAY_ADD(messaging->receives);
    receive->message = (struct rank_message){status.MPI_SOURCE, memory_resize(NULL, size, 1), size};
    MPI_Imrecv(receive->message.bytes, size, MPI_BYTE, &handle, &receive->request);
}

static bool is_first_from_its_rank(const struct messaging *messaging,
                                   const struct transfer *receive)
{
    for (const struct transfer *earlier = messaging->receives.items; earlier < receive; earlier++)
        if (earlier->message.rank == receive->message.rank)
            return false;
    return true;
}

bool messaging_receive(struct messaging *messaging, struct rank_message *message)
{
    finish_sends(messaging);
    start_receive(messaging);
    ARRAY_EACH (receive, messaging->receives) {
        if (is_first_from_its_rank(messaging, receive) && is_done(receive)) {
            *message = receive->message;
            size_t later =
                --messaging->receives.count - (size_t)(receive - messaging->receives.items);
            memmove(receive, receive + 1, later * sizeof *receive);
            return true;
        }
    }
    return false;
}

bool messaging_is_busy(const struct messaging *messaging)
{
    return messaging->sends.count || messaging->receives.count;
}

void messaging_free(struct messaging *messaging)
{
    ARRAY_FREE(messaging->sends);
    ARRAY_FREE(messaging->receives);
}
