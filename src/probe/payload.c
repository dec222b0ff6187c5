/* Test data that both ends can work out from a seed, starting at any word. */
#include "method.h"

/* Odd, and with about half of its bits set, so that every bit of a word changes often. */
static const uint64_t stride = 0x9e3779b97f4a7c15;

static uint64_t next_word(uint64_t *state)
{
    *state += stride;
    return *state ^ *state >> 29;
}

void payload_fill(void *buffer, size_t size, uint64_t seed)
{
    char *bytes = buffer;
    uint64_t word, state = random_next(&seed);
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        word = next_word(&state);
        memcpy(bytes, &word, sizeof word);
    }
    word = next_word(&state);
    memcpy(bytes, &word, size);
}

bool payload_matches(const void *part, size_t offset, size_t size, uint64_t seed)
{
    const char *bytes = part;
    uint64_t word, differences = 0, state = random_next(&seed) + offset / sizeof word * stride;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        differences |= word ^ next_word(&state);
    }
    word = next_word(&state);
    return !differences && memcmp(bytes, &word, size) == 0;
}
