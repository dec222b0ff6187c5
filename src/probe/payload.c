/* Test data that both ends can work out from a seed. */
#include "method.h"

void payload_fill(void *buffer, size_t size, uint64_t seed)
{
    char *bytes = buffer;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        word = random_next(&seed);
        memcpy(bytes, &word, sizeof word);
    }
    word = random_next(&seed);
    memcpy(bytes, &word, size);
}

bool payload_matches(const void *buffer, size_t size, uint64_t seed)
{
    const char *bytes = buffer;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        word = random_next(&seed);
        if (memcmp(bytes, &word, sizeof word) != 0)
            return false;
    }
    word = random_next(&seed);
    return memcmp(bytes, &word, size) == 0;
}
