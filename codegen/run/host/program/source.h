/* Declares the random source of source.c, which driver.c passes to the functions that take one. */
#include <stddef.h>
#include <stdint.h>

enum { MAX_DRAWS = 16 }; /* Later draws are served, but not recorded. */

/* These are the settings of a call's source. RandomSource in ../../calls.py says what they mean. */
typedef struct {
    uint64_t failing_draw, status;
    const uint8_t *context;
    size_t size; /* The context has this many bytes. */
} source_settings;

typedef struct { uint64_t length, has_context; } draw;

/* Makes the source start afresh. This must precede every call that takes it. */
void start_source(const source_settings *settings);

int random_source(void *context, uint8_t *out, size_t length);

/* Returns the draws since the start, and stores their number. */
const draw *recorded_draws(size_t *count);
