/* Both sides of one key exchange, after the self-test. */
#include <string.h>

#include "board.h"
#include "hqc.h"

static uint8_t pk[HQC_PUBLIC_KEY_BYTES], sk[HQC_SECRET_KEY_BYTES], ct[HQC_CIPHERTEXT_BYTES];

/* One workspace serves every call, one at a time. uint64_t gives it its alignment. */
static union {
    uint64_t kem[(HQC_WORK_BYTES + 7) / 8], selftest[(HQC_SELFTEST_WORK_BYTES + 7) / 8];
} work;

static int fail(const char *why)
{
    board_print(why);
    return 1;
}

int application(void)
{
    uint8_t sent[HQC_SHARED_SECRET_BYTES], received[HQC_SHARED_SECRET_BYTES];

    if (hqc_selftest(&work)) return fail("The self-test failed.\n");
    if (hqc_keypair(pk, sk, board_random, NULL, &work)) return fail("No random bytes for the key pair.\n");
    if (hqc_enc(ct, sent, pk, board_random, NULL, &work)) return fail("No random bytes for the ciphertext.\n");
    hqc_dec(received, ct, sk, &work);

    /* Only a demonstration holds both secrets. A protocol finds out by using them. */
    if (memcmp(sent, received, sizeof sent)) return fail("The secrets differ.\n");
    board_print("Both sides have the same secret.\n");
    return 0;
}
