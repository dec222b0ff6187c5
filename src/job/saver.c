#include "saver.h"

/* Two batches of pings, or about 110 MB. */
enum {
    MOST_WAITING_SAMPLES = 1 << 20
};

struct saver {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t change;
    ARRAY(sample_list) waiting;
    size_t waiting_samples;
    bool is_ending;
};

bool saver_save_now(struct job *job, sample_list *samples)
{
    ARRAY_EACH (sample, *samples) {
        sample_round(sample);
        record_add_sample(job->record, sample);
    }
    if (samples->count && !job->cannot_save)
        job->cannot_save =
            !job->listener->save(job->listener->context, samples->items, samples->count);
    return !job->cannot_save;
}

static void *save_until_end(void *context)
{
    struct job *job = context;
    struct saver *saver = job->saver;
    pthread_mutex_lock(&saver->lock);
    while (saver->waiting.count || !saver->is_ending) {
        if (!saver->waiting.count) {
            pthread_cond_wait(&saver->change, &saver->lock);
            continue;
        }
        sample_list samples = saver->waiting.items[0];
        memmove(saver->waiting.items, saver->waiting.items + 1,
                --saver->waiting.count * sizeof samples);
        pthread_mutex_unlock(&saver->lock);
        saver_save_now(job, &samples);
        free(samples.items);
        pthread_mutex_lock(&saver->lock);
        saver->waiting_samples -= samples.count;
        pthread_cond_broadcast(&saver->change);
    }
    pthread_mutex_unlock(&saver->lock);
    return NULL;
}

static bool start(struct job *job)
{
    job->saver = memory_new(1, sizeof *job->saver);
    *job->saver =
        (struct saver){.lock = PTHREAD_MUTEX_INITIALIZER, .change = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&job->saver->thread, NULL, save_until_end, job)) {
        free(job->saver);
        job->saver = NULL;
    }
    return job->saver;
}

bool saver_add(struct job *job, sample_list *samples)
{
    if (!samples->count || (!job->saver && !start(job))) {
        saver_save_now(job, samples);
        ARRAY_FREE(*samples);
    } else {
        struct saver *saver = job->saver;
        pthread_mutex_lock(&saver->lock);
        while (saver->waiting_samples >= MOST_WAITING_SAMPLES)
            pthread_cond_wait(&saver->change, &saver->lock);
        *ARRAY_ADD(saver->waiting) = *samples;
        saver->waiting_samples += samples->count;
        *samples = (sample_list){0};
        pthread_cond_broadcast(&saver->change);
        pthread_mutex_unlock(&saver->lock);
    }
    return !job->cannot_save;
}

bool saver_finish(struct job *job)
{
    struct saver *saver = job->saver;
    if (saver) {
        pthread_mutex_lock(&saver->lock);
        saver->is_ending = true;
        pthread_cond_broadcast(&saver->change);
        pthread_mutex_unlock(&saver->lock);
        pthread_join(saver->thread, NULL);
        ARRAY_FREE(saver->waiting);
        free(saver);
        job->saver = NULL;
    }
    return !job->cannot_save;
}
