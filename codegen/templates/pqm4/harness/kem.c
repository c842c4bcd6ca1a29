/* This file makes a generated KEM the subject of the programs. */
#include "harness.h"

#define ROUNDS 10 /* Each part of the test program runs this often. */

enum { PK, SK, CT, SENT, RECEIVED, WORK, BUFFERS };

static const size_t sizes[BUFFERS] = {SIZE(PUBLIC_KEY_BYTES),    SIZE(SECRET_KEY_BYTES),    SIZE(CIPHERTEXT_BYTES),
                                      SIZE(SHARED_SECRET_BYTES), SIZE(SHARED_SECRET_BYTES), SIZE(WORK_BYTES)};
static uint64_t arena[ARENA_WORDS(SIZE(PUBLIC_KEY_BYTES) + SIZE(SECRET_KEY_BYTES) + SIZE(CIPHERTEXT_BYTES) +
                                      2 * SIZE(SHARED_SECRET_BYTES) + SIZE(WORK_BYTES),
                                  BUFFERS)];

static int draw(void *context, uint8_t *out, size_t length)
{
    (void)context;
    fill_random(out, length);
    return 0;
}

static void keypair(void)
{
    if (NAME(keypair)(buffers[PK], buffers[SK], draw, NULL, buffers[WORK])) verdict(0, "status of keypair");
}

static void encaps(void)
{
    if (NAME(enc)(buffers[CT], buffers[SENT], buffers[PK], draw, NULL, buffers[WORK])) verdict(0, "status of enc");
}

static void decaps(void)
{
    if (NAME(dec)(buffers[RECEIVED], buffers[CT], buffers[SK], buffers[WORK])) verdict(0, "status of dec");
}

static const struct operation operations[] = {{"keypair", "DONE key pair generation!", keypair},
                                              {"encaps", "DONE encapsulation!", encaps},
                                              {"decaps", "DONE decapsulation!", decaps}};

const struct subject subject = {operations, COUNT(operations), sizes, BUFFERS, 1, arena, "KEYS"};

void subject_prepare(unsigned round) { (void)round; }

int subject_agrees(void) { return equal(buffers[SENT], buffers[RECEIVED], sizes[SENT]); }

/* With random bytes in place of the secret key or the ciphertext, the two shared secrets must differ. */
static void test_rejection(int spoilt, const char *what)
{
    for (int round = 0; round < ROUNDS; round++) {
        keypair();
        encaps();
        fill_random(buffers[spoilt], sizes[spoilt]);
        decaps();
        verdict(!subject_agrees(), what);
        end_round();
    }
}

void subject_test(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        run_and_announce();
        end_round();
    }
    test_rejection(SK, "invalid sk_a");
    test_rejection(CT, "invalid ciphertext");
}
