/* bench_gpu PCI_ADDRESS: checks and times the CUDA calls of --memory gpu on a real GPU. It needs no
 * adapter, since this file takes the place of the one verbs call. */
#include "ibmatrix/buffer.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum {
    THREADS = 8,
    BUFFER_BYTES = (1 << 20) + 3 * 4096,
    COPIES = 200
};

struct trial {
    struct roster_port port;
    struct buffer buffer;
    uint64_t seed;
    bool is_intact;
    double read_usec;
};

static struct ibv_mr region;

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    (void)pd, (void)iova, (void)access;
    return lseek(fd, 0, SEEK_END) == (off_t)(offset + length) ? &region : NULL;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    return mr != &region;
}

/* Runs on another thread than the one that allocated, as a port's connector may. */
static void *copy_both_ways(void *context)
{
    struct trial *trial = context;
    struct buffer *buffer = &trial->buffer;
    uint64_t *sent = memory_new(BUFFER_BYTES, 1);
    char *scratch = memory_new(BUFFER_BYTES, 1);
    trial->is_intact = true;
    for (size_t copy = 0; copy < COPIES; copy++) {
        size_t size = BUFFER_BYTES - copy;
        for (size_t i = 0; i < BUFFER_BYTES / sizeof *sent; i++)
            sent[i] = random_next(&trial->seed);
        trial->is_intact &= buffer->ops->fill(buffer, copy, sent, size);
        int64_t started_ns = clock_now_ns();
        const char *read = buffer->ops->read_back(buffer, copy, size, scratch);
        trial->read_usec += (double)(clock_now_ns() - started_ns) / NS_PER_US / COPIES;
        trial->is_intact &= read && memcmp(read, sent, size) == 0;
    }
    free(sent);
    free(scratch);
    return NULL;
}

int main(int argc, char **argv)
{
    static struct trial trials[THREADS];
    if (argc != 2) {
        fputs("usage: bench_gpu PCI_ADDRESS, such as 0000:1b:00.0\n", stderr);
        return 2;
    }
    int64_t started_ns = clock_now_ns();
    for (struct trial *trial = trials; trial < trials + THREADS; trial++) {
        trial->seed = (uint64_t)(trial - trials);
        trial->buffer = (struct buffer){.ops = &buffer_in_gpu, .bytes = BUFFER_BYTES};
        TEXT_COPY(trial->port.gpu, argv[1]);
        if (!buffer_in_gpu.allocate(&trial->buffer, &trial->port)) {
            printf("No buffer: %s\n", trial->port.trouble_detail);
            return 1;
        }
        buffer_in_gpu.register_with(&trial->buffer, NULL, &trial->port);
    }
    printf("%d buffers in %.2f s. As a dma-buf: %s\n", THREADS,
           (double)(clock_now_ns() - started_ns) / NS_PER_S,
           trials->buffer.mr ? "yes" : trials->port.trouble_detail);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, copy_both_ways, &trials[i]))
            return 2;
    bool is_intact = true;
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        is_intact &= trials[i].is_intact;
        buffer_in_gpu.free(&trials[i].buffer);
    }
    printf("Copies from %d threads at once: %s. Reading 1 MiB back takes %.0f us.\n", THREADS,
           is_intact ? "intact" : "CHANGED", trials->read_usec);
    return !is_intact;
}
