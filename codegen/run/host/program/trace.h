/* Declares the tracing of trace.c for driver.c. */
#include <stddef.h>
#include <stdint.h>

/* A call makes `records` records. The digest covers the first `limit` of them, of which the last was made at `site`. */
typedef struct { uint64_t limit, records, site, digest; } trace;
extern __attribute__((visibility("hidden"))) trace current_trace;

/* TracedCopy in ../trace.py has the same fields, and says what they mean. Here, addresses are absolute. */
typedef struct {
    uint8_t *start, *original_start;
    const uint8_t *code;
    const uint32_t *offsets;
    size_t code_bytes, original_bytes;
} traced_copy;

/* Runs the copy in place of the original from now on. Its offsets must stay allocated.
 * Returns zero if the system refuses. */
int run_traced(const traced_copy *copy);
