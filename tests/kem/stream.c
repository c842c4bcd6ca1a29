/* In place of the sponge: a count of the bytes read so far, and then the bytes themselves. */
#include "hqc_internal.h"

void hqc_sponge_squeeze(hqc_sponge *xof, uint8_t *out, size_t length)
{
    uint32_t *count = (uint32_t *)xof;
    for (size_t i = 0; i < length; i++) out[i] = ((uint8_t *)(count + 1))[*count + i];
    *count += (uint32_t)length;
}
