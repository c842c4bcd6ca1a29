// A key exchange from C++, and what becomes of a ciphertext that was changed on its way.
#include "board.h"
#include "hqc.h"

namespace {

struct Secret {
    uint8_t bytes[HQC_SHARED_SECRET_BYTES];

    bool operator==(const Secret &other) const
    {
        uint8_t difference = 0;
        for (size_t i = 0; i < sizeof bytes; i++) difference |= bytes[i] ^ other.bytes[i];
        return difference == 0;
    }
};

uint8_t pk[HQC_PUBLIC_KEY_BYTES], sk[HQC_SECRET_KEY_BYTES], ct[HQC_CIPHERTEXT_BYTES];
alignas(8) uint8_t work[HQC_WORK_BYTES];

Secret decapsulate()
{
    Secret secret;
    hqc_dec(secret.bytes, ct, sk, work);
    return secret;
}

int fail(const char *why)
{
    board_print(why);
    return 1;
}

} // namespace

int application()
{
    Secret sent;
    if (hqc_keypair(pk, sk, board_random, nullptr, work) || hqc_enc(ct, sent.bytes, pk, board_random, nullptr, work))
        return fail("No random bytes.\n");
    if (!(decapsulate() == sent)) return fail("The secrets differ.\n");
    board_print("Both sides have the same secret.\n");

    ct[0] ^= 1;
    if (decapsulate() == sent) return fail("A changed ciphertext was accepted.\n");
    board_print("A changed ciphertext gives another secret.\n");
    return 0;
}
