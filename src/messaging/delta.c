/* A record is cut into blocks of eight groups of eight words. A block starts with a byte that has a
 * bit for each group that changed, such a group with one for each word that did, and each of those
 * words follows as a signed difference, seven bits to the byte. */
#include "ibmatrix/delta.h"

enum {
    GROUP_WORDS = 8,
    BLOCK_GROUPS = 8,
    BLOCK_WORDS = BLOCK_GROUPS * GROUP_WORDS,
    MORE_FOLLOWS = 0x80,
    MOST_BYTES_A_WORD = 5
};

size_t delta_bound(size_t size)
{
    size_t words = delta_words(size);
    return words * MOST_BYTES_A_WORD + words / GROUP_WORDS + words / BLOCK_WORDS + 2;
}

/* The sign goes into the lowest bit, so that a small fall is as short as a small rise. */
static uint8_t *pack_difference(uint8_t *packed, uint32_t difference)
{
    uint32_t rest = difference << 1 ^ -(difference >> 31);
    for (; rest >= MORE_FOLLOWS; rest >>= 7)
        *packed++ = (uint8_t)(rest | MORE_FOLLOWS);
    *packed++ = (uint8_t)rest;
    return packed;
}

static uint32_t unpack_difference(const uint8_t **packed)
{
    uint32_t folded = 0;
    for (unsigned shift = 0, byte = MORE_FOLLOWS; byte & MORE_FOLLOWS; shift += 7) {
        byte = *(*packed)++;
        folded |= (byte & (MORE_FOLLOWS - 1)) << shift;
    }
    return folded >> 1 ^ -(folded & 1);
}

/* Returns where it ended, which is where it began if nothing changed. */
static uint8_t *pack_group(uint8_t *packed, const uint32_t *words, size_t count, uint32_t *previous)
{
    /* Which words changed is hard to predict, so they are found without a branch for each. */
    unsigned changed = 0;
    for (size_t i = 0; i < count; i++)
        changed |= (unsigned)(words[i] != previous[i]) << i;
    if (changed)
        *packed++ = (uint8_t)changed;
    for (; changed; changed &= changed - 1) {
        int i = __builtin_ctz(changed);
        packed = pack_difference(packed, words[i] - previous[i]);
        previous[i] = words[i];
    }
    return packed;
}

uint8_t *delta_pack(uint8_t *packed, const void *record, size_t size, uint32_t *previous)
{
    uint32_t words[GROUP_WORDS];
    uint8_t *groups = NULL;
    for (size_t at = 0, group = 0; at < size; at += sizeof words, previous += GROUP_WORDS) {
        if (group % BLOCK_GROUPS == 0)
            *(groups = packed++) = 0;
        const uint8_t *start = packed;
        if (size - at < sizeof words) {
            memset(words, 0, sizeof words);
            memcpy(words, (const char *)record + at, size - at);
            packed = pack_group(packed, words, delta_words(size - at), previous);
        } else if (memcmp((const char *)record + at, previous, sizeof words) != 0) {
            memcpy(words, (const char *)record + at, sizeof words);
            packed = pack_group(packed, words, GROUP_WORDS, previous);
        }
        *groups |= (packed != start) << group++ % BLOCK_GROUPS;
    }
    return packed;
}

const uint8_t *delta_unpack(const uint8_t *packed, size_t size, uint32_t *previous)
{
    for (size_t block = 0; block < delta_words(size); block += BLOCK_WORDS) {
        for (unsigned groups = *packed++; groups; groups &= groups - 1) {
            uint32_t *group = previous + block + (size_t)__builtin_ctz(groups) * GROUP_WORDS;
            for (unsigned changed = *packed++; changed; changed &= changed - 1)
                group[__builtin_ctz(changed)] += unpack_difference(&packed);
        }
    }
    return packed;
}
