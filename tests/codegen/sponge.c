/* Drives the sponge by a script: the rate, the padding, how many bytes to skip in both buffers, then the pieces to
 * absorb and the pieces to squeeze. Each list ends with END. Halfway, the sponge moves to another place. */
#include "t_keccak.h"

#define END 0xffffffffu

void drive(const uint32_t *script, const uint8_t *in, uint8_t *out, t_sponge s[2])
{
    const uint32_t *piece = script + 3;
    t_sponge_init(s, script[0]);
    for (in += script[2]; *piece != END; in += *piece++) t_sponge_absorb(s, in, *piece);
    s[1] = s[0];
    t_sponge_finish(s + 1, (uint8_t)script[1]);
    for (out += script[2], piece++; *piece != END; out += *piece++) t_sponge_squeeze(s + 1, out, *piece);
}

/* A firmware's own permutation: FIPS 202, section 3.2, step by step on whole lanes. */
static uint64_t rotated(uint64_t lane, unsigned bits)
{
    for (bits %= 64; bits; bits--) lane = lane << 1 | lane >> 63;
    return lane;
}

void firmware_keccak(uint64_t a[25])
{
    for (unsigned round = 0, lfsr = 1; round < 24; round++) {
        uint64_t b[25], c[5];
        for (unsigned x = 0; x < 5; x++) c[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
        for (unsigned i = 0; i < 25; i++) a[i] ^= c[(i + 4) % 5] ^ rotated(c[(i + 1) % 5], 1);
        b[0] = a[0];
        for (unsigned t = 0, x = 1, y = 0; t < 24; t++) {
            const unsigned next = (2 * x + 3 * y) % 5;
            b[y + 5 * next] = rotated(a[x + 5 * y], (t + 1) * (t + 2) / 2);
            x = y, y = next;
        }
        for (unsigned i = 0; i < 25; i++) a[i] = b[i] ^ (~b[i / 5 * 5 + (i + 1) % 5] & b[i / 5 * 5 + (i + 2) % 5]);
        for (unsigned j = 0; j < 7; j++, lfsr = lfsr << 1 ^ (lfsr >> 7) * 0x171) {
            a[0] ^= rotated(lfsr & 1, (1u << j) - 1);
        }
    }
}

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>

/* Each case is the sizes of the script, the input and the output, and then the first two. */
int main(void)
{
    uint32_t sizes[3];
    while (fread(sizes, sizeof sizes, 1, stdin)) {
        uint32_t *script = malloc(sizes[0]);
        uint8_t *in = malloc(sizes[1]), *out = calloc(sizes[2], 1);
        t_sponge s[2];
        if (fread(script, 1, sizes[0], stdin) != sizes[0] || fread(in, 1, sizes[1], stdin) != sizes[1]) return 1;
        drive(script, in, out, s);
        fwrite(out, 1, sizes[2], stdout);
        free(script), free(in), free(out);
    }
    return 0;
}
#endif
