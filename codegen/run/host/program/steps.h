#include <stdint.h>

typedef uint64_t function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/* How two calls part, and at which instruction. */
enum { NOWHERE, IN_BRANCH, IN_OPERAND };
typedef struct { uint64_t how, pc; } parting;

/* Makes the call step by step, and records it or compares it with the record. */
parting stepped(function *entry, const uint64_t *values, int compare);
