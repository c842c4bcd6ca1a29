/* Declares the single-stepping of steps.c for driver.c. */
#include <stdint.h>

typedef uint64_t function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/* A divergence says how two calls first differ, and at which instruction. */
enum { NOWHERE, IN_BRANCH, IN_OPERAND };
typedef struct { uint64_t how, pc; } divergence;

/* Makes the call one instruction at a time. The steps are recorded, or with `compare` are held against the record. */
divergence single_step(function *entry, const uint64_t *values, int compare);
