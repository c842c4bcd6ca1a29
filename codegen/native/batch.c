/* Runs the operations of a KEM over the rows of arrays, for NativeHQC. `arguments` has one array for each buffer of
 * the operation, in the same order. Each batch function returns 0, or -1 if it has no memory for the workspace. */
#include <stdlib.h>

#include "../folder/hqc.h"

typedef struct {
    uint8_t *first;
    ptrdiff_t stride; /* The rows are this many bytes apart. With zero, one row serves every call. */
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
BATCH(decaps_each, hqc_dec(ROW(0), ROW(1), ROW(2), work))

/* If one key serves many rows, it is expanded only once, and the expanded key is wiped afterwards. */
int decaps_batch(ptrdiff_t count, const rows *arguments);
int decaps_batch(ptrdiff_t count, const rows *arguments)
{
#ifdef HQC_EXPANDED_KEY_BYTES
    if (count > 1 && !arguments[2].stride) {
        uint8_t *work = malloc(HQC_WORK_BYTES + HQC_EXPANDED_KEY_BYTES);
        if (!work) return -1;
        uint8_t *key = work + HQC_WORK_BYTES;
        hqc_expand_key(key, arguments[2].first, work);
        for (ptrdiff_t i = 0; i < count; i++) hqc_dec_expanded(ROW(0), ROW(1), key, work);
        for (size_t i = 0; i < HQC_EXPANDED_KEY_BYTES; i++) ((volatile uint8_t *)key)[i] = 0;
        free(work);
        return 0;
    }
#endif
    return decaps_each_batch(count, arguments);
}

int selftest(void);
int selftest(void)
{
    void *work = malloc(HQC_SELFTEST_WORK_BYTES);
    int failed = !work || hqc_selftest(work);
    free(work);
    return failed;
}
