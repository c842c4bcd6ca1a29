/* The random source that generated code calls. It hands out the bytes of its context, and records what it is asked. */
#include "source.h"

enum { FRAME_BYTES = 128 }; /* The source leaves a random byte about this far below its caller's frame. */

static source_settings current;
static draw draws[MAX_DRAWS];
static size_t draw_count, position;

void start_source(const source_settings *settings)
{
    current = *settings;
    draw_count = 0;
    position = 0;
}

int random_source(void *context, uint8_t *out, size_t length)
{
    if (draw_count < MAX_DRAWS) draws[draw_count] = (draw){ length, context == current.context };
    draw_count++;
    for (size_t i = 0; i < length; i++) {
        out[i] = current.context[position++];
        if (position == current.size) position = 0;
    }

    /* A real source leaves random bytes on the stack and in scratch registers, and its caller must wipe those. */
    uint8_t frame[FRAME_BYTES];
    frame[0] = current.context[0];
    __asm__ volatile("movzbl (%0), %%r11d" : : "r"(frame) : "r11", "memory");
    return draw_count == current.failing_draw ? (int)current.status : 0;
}

const draw *recorded_draws(size_t *count)
{
    *count = draw_count < MAX_DRAWS ? draw_count : MAX_DRAWS;
    return draws;
}
