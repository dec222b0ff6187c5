/* A record is cut into blocks of eight groups of eight words. A block starts with a byte that has a
 * bit for each group that changed, such a group with one for each word that did, and each of those
 * words follows as a signed difference, seven bits to the byte. */
#include "ibmatrix/delta.h"

enum {
    GROUP_WORDS = 8,
    BLOCK_WORDS = 8 * GROUP_WORDS,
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

static uint8_t *pack_block(uint8_t *packed, const uint32_t *words, size_t count, uint32_t *previous)
{
    uint8_t *groups = packed++, *group = NULL;
    *groups = 0;
    for (size_t i = 0; i < count; i++) {
        if (words[i] == previous[i])
            continue;
        if (!group || !(*groups >> i / GROUP_WORDS & 1)) {
            *groups |= 1U << i / GROUP_WORDS;
            group = packed++;
            *group = 0;
        }
        *group |= 1U << i % GROUP_WORDS;
        packed = pack_difference(packed, words[i] - previous[i]);
        previous[i] = words[i];
    }
    return packed;
}

uint8_t *delta_pack(uint8_t *packed, const void *record, size_t size, uint32_t *previous)
{
    uint32_t words[BLOCK_WORDS];
    for (size_t at = 0; at < size; at += sizeof words) {
        size_t bytes = LESSER(size - at, sizeof words), count = delta_words(bytes);
        words[count - 1] = 0;
        memcpy(words, (const char *)record + at, bytes);
        packed = pack_block(packed, words, count, previous + at / sizeof *words);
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
