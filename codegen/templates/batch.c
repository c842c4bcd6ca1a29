/* The operations of a KEM over the rows of arrays, for NativeHQC. Each returns 0, or -1 if it has no memory. */
#include <stdlib.h>

#include "../folder/hqc.h"

typedef struct {
    uint8_t *first;
    ptrdiff_t stride; /* zero if one row serves all */
} rows;

#define ROW(n) (arguments[n].first + i * arguments[n].stride)

#define BATCH(name, ...)                                           \
    int name##_batch(ptrdiff_t count, const rows *arguments);      \
    int name##_batch(ptrdiff_t count, const rows *arguments)       \
    {                                                              \
        void *work = malloc(HQC_WORK_BYTES);                       \
        if (!work) return -1;                                      \
        for (ptrdiff_t i = 0; i < count; i++) __VA_ARGS__;         \
        free(work);                                                \
        return 0;                                                  \
    }

BATCH(keygen, hqc_keypair_derand(ROW(0), ROW(1), ROW(2), work))
BATCH(encaps, hqc_enc_derand(ROW(0), ROW(1), ROW(2), ROW(3), work))
BATCH(decaps, hqc_dec(ROW(0), ROW(1), ROW(2), work))

int selftest(void);
int selftest(void)
{
    void *work = malloc(HQC_SELFTEST_WORK_BYTES);
    int failed = !work || hqc_selftest(work);
    free(work);
    return failed;
}
