/* The harness has three parts: the programs, a subject that they run, and a platform that they run on. */
#include <stddef.h>
#include <stdint.h>

#include "config.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define REGISTER(address) (*(volatile uint32_t *)(address))

/* programs.c */

#define GUARD_BYTES 8
#define ARENA_WORDS(bytes, buffers) ((bytes) / 8 + 4 * (buffers) + 1) /* of 64 bits, with guards and padding */

extern uint8_t *buffers[];
extern unsigned long long hash_cycles;

void run_programs(void);
void send(const char *line);
void verdict(int passed, const char *what);
void fill_random(uint8_t *out, size_t length);
int equal(const void *a, const void *b, size_t length);
void run_and_announce(void);
void end_round(void);

/* The subject: kem.c or mul.c */

struct operation {
    const char *label, *done;
    void (*run)(void);
};

extern const struct subject {
    const struct operation *operations;
    size_t operation_count;
    const size_t *sizes; /* of the buffers, in bytes; the last is the workspace */
    size_t buffer_count;
    size_t least_alignment; /* that all but the workspace must bear */
    uint64_t *arena;
    const char *result; /* what OK or ERROR speaks of */
} subject;

void subject_prepare(unsigned round); /* writes the inputs */
int subject_agrees(void);             /* after all operations have run */
void subject_test(void);

/* The platform: model.c, or core.c and a board */

void board_setup(void);
void board_put(char c);
void board_stop(void);

enum timer_mode { TIMER_OFF, TIMER_COUNT, TIMER_DISTURB };

void timer_set(enum timer_mode mode);
uint64_t timer_read(void); /* core cycles, under TIMER_COUNT */
