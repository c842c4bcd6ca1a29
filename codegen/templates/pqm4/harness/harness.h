/* The harness has three parts: the programs, a subject that they run (a KEM or a product), and a platform that
 * they run on. This header is all that the parts know of each other. */
#include <stddef.h>
#include <stdint.h>

#include "config.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define REGISTER(address) (*(volatile uint32_t *)(address))

/* programs.c defines the following. */

/* The buffers lie in one arena of 64-bit words. Four more words for each leave room for its guards and padding. */
#define GUARD_BYTES 8
#define ARENA_WORDS(bytes, buffers) ((bytes) / 8 + 4 * (buffers) + 1)

extern uint8_t *buffers[];
extern unsigned long long hash_cycles;

void run_programs(void);
void send(const char *line);
void verdict(int passed, const char *what); /* This sends OK, or sends ERROR and stops the board. */
void fill_random(uint8_t *out, size_t length);
int equal(const void *a, const void *b, size_t length);
void run_and_announce(void);
void end_round(void);

/* The subject, kem.c or mul.c, defines the following. */

struct operation {
    const char *label, *done; /* The label precedes each figure, and the test program sends `done` after a run. */
    void (*run)(void);
};

extern const struct subject {
    const struct operation *operations;
    size_t operation_count;
    const size_t *sizes; /* These are the sizes of the buffers in bytes. The last buffer is the workspace. */
    size_t buffer_count;
    size_t least_alignment; /* The code must accept this alignment of every buffer but the workspace. */
    uint64_t *arena;
    const char *result; /* This word follows OK or ERROR when the results are compared. */
} subject;

void subject_prepare(unsigned round); /* This writes the inputs. */
int subject_agrees(void);             /* This compares the results, after all operations have run. */
void subject_test(void);

/* The platform, which is model.c or else core.c with a board's file, defines the following. */

void board_setup(void);
void board_put(char c);
void board_stop(void);

/* TIMER_DISTURB interrupts the code often, to show that it survives interrupts. */
enum timer_mode { TIMER_OFF, TIMER_COUNT, TIMER_DISTURB };

void timer_set(enum timer_mode mode);
uint64_t timer_read(void); /* Under TIMER_COUNT, this returns a count of core cycles. */
