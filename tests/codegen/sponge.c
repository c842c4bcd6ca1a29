/* Drives the sponge by a script: the rate, the padding, then the pieces to absorb and the pieces to squeeze.
 * Each list ends with END. Pieces follow one another in the buffers, so they begin at all alignments. */
#include "t_keccak.h"

#define END 0xffffffffu

void drive(const uint32_t *script, const uint8_t *in, uint8_t *out, t_sponge *s)
{
    const uint32_t *piece = script + 2;
    t_sponge_init(s, script[0]);
    for (; *piece != END; in += *piece++) t_sponge_absorb(s, in, *piece);
    t_sponge_finish(s, (uint8_t)script[1]);
    for (piece++; *piece != END; out += *piece++) t_sponge_squeeze(s, out, *piece);
}
