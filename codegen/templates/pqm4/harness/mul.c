/* This file makes a generated product the subject of the programs. In config.h, MUL names the product's
 * function, and CASES holds operands with the products that the reference gives for them. */
#include "harness.h"

#define ROUNDS 10

enum { A, B, C, WORK, BUFFERS };

static const struct product {
    uint32_t a[WORDS], b[SECRET_WORDS], c[PRODUCT_WORDS];
} cases[] = CASES, *current;

static const size_t sizes[BUFFERS] = {4 * WORDS, 4 * SECRET_WORDS, 4 * PRODUCT_WORDS, SIZE(WORK_BYTES)};
static uint64_t arena[ARENA_WORDS(4 * (WORDS + SECRET_WORDS + PRODUCT_WORDS) + SIZE(WORK_BYTES), BUFFERS)];

static uint32_t *words(int buffer) { return (void *)buffers[buffer]; }

static void multiply(void) { MUL(words(C), words(A), words(B), buffers[WORK]); }

static const struct operation operations[] = {{"mul", "DONE multiplication!", multiply}};

const struct subject subject = {operations, COUNT(operations), sizes, BUFFERS, 4, arena, "PRODUCT"};

void subject_prepare(unsigned round)
{
    current = &cases[round % COUNT(cases)];
    for (size_t i = 0; i < WORDS; i++) words(A)[i] = current->a[i];
    for (size_t i = 0; i < SECRET_WORDS; i++) words(B)[i] = current->b[i];
    fill_random(buffers[C], sizes[C]);
}

/* The product must be right, and the operands must be unchanged. */
int subject_agrees(void)
{
    return equal(buffers[A], current->a, sizes[A]) && equal(buffers[B], current->b, sizes[B]) &&
           equal(buffers[C], current->c, sizes[C]);
}

void subject_test(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        subject_prepare(round);
        fill_random(buffers[WORK], sizes[WORK]);
        run_and_announce();
        end_round();
    }
}
