#include "ibmatrix/post.h"

#include <limits.h>
#include <mpi.h>

struct transfer {
    MPI_Request request;
    struct letter letter;
};

void post_send(struct post *post, int rank, void *bytes, size_t size)
{
    MPI_Request request;
    if (size <= INT_MAX && MPI_Isend(bytes, (int)size, MPI_BYTE, rank, (int)post->tag,
                                     MPI_COMM_WORLD, &request) == MPI_SUCCESS)
        *ARRAY_ADD(post->sends) = (struct transfer){request, {rank, bytes, size}};
    else
        free(bytes);
}

void post_send_copy(struct post *post, int rank, const void *bytes, size_t size)
{
    post_send(post, rank, memcpy(memory_resize(NULL, size, 1), bytes, size), size);
}

static bool is_done(struct transfer *transfer)
{
    int done = 0;
    return MPI_Test(&transfer->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done;
}

static void finish_sends(struct post *post)
{
    size_t kept = 0;
    ARRAY_EACH (send, post->sends) {
        if (is_done(send))
            free(send->letter.bytes);
        else
            post->sends.items[kept++] = *send;
    }
    post->sends.count = kept;
}

static void start_receive(struct post *post)
{
    int found = 0, size = 0;
    MPI_Message message;
    MPI_Status status;
    /* A probe that finds nothing makes progress, whose fruit only the next one sees. */
    for (int attempt = 0; attempt < 2 && !found; attempt++)
        MPI_Improbe(MPI_ANY_SOURCE, (int)post->tag, MPI_COMM_WORLD, &found, &message, &status);
    if (!found)
        return;
    MPI_Get_count(&status, MPI_BYTE, &size);
    struct transfer *receive = ARRAY_ADD(post->receives);
    receive->letter = (struct letter){status.MPI_SOURCE, memory_resize(NULL, size, 1), size};
    MPI_Imrecv(receive->letter.bytes, size, MPI_BYTE, &message, &receive->request);
}

static bool is_first_from_its_rank(const struct post *post, const struct transfer *receive)
{
    for (const struct transfer *earlier = post->receives.items; earlier < receive; earlier++)
        if (earlier->letter.rank == receive->letter.rank)
            return false;
    return true;
}

bool post_receive(struct post *post, struct letter *letter)
{
    finish_sends(post);
    start_receive(post);
    ARRAY_EACH (receive, post->receives) {
        if (is_first_from_its_rank(post, receive) && is_done(receive)) {
            *letter = receive->letter;
            size_t later = --post->receives.count - (size_t)(receive - post->receives.items);
            memmove(receive, receive + 1, later * sizeof *receive);
            return true;
        }
    }
    return false;
}

bool post_is_busy(const struct post *post)
{
    return post->sends.count || post->receives.count;
}

void post_free(struct post *post)
{
    ARRAY_FREE(post->sends);
    ARRAY_FREE(post->receives);
}
