/* A stand-in for VPCLMULQDQ, so that its paths can be tested on any processor with PCLMULQDQ: build with
 * `-include vpclmul.h`. It multiplies lane by lane, and shows the dispatcher the CPUID bit. Its times mean nothing. */

#ifndef __ASSEMBLER__

#include <cpuid.h>
#include <immintrin.h>

static inline int cpuid_with_vpclmulqdq(unsigned leaf, unsigned sub, unsigned *a, unsigned *b, unsigned *c, unsigned *d)
{
    if (!__get_cpuid_count(leaf, sub, a, b, c, d)) return 0;
    if (leaf == 7 && sub == 0) *c |= 1u << 10;
    return 1;
}
#define __get_cpuid_count cpuid_with_vpclmulqdq

/* Not inlined: within a function that may use VPCLMULQDQ, the compiler could choose an encoding that needs it. */
__attribute__((target("avx2,pclmul"), noinline, unused)) static __m128i clmul_lane(__m128i x, __m128i y, int halves)
{
    if (halves & 0x01) x = _mm_unpackhi_epi64(x, x);
    if (halves & 0x10) y = _mm_unpackhi_epi64(y, y);
    return _mm_clmulepi64_si128(x, y, 0);
}

__attribute__((target("avx2,pclmul"), noinline, unused)) static __m256i clmul_256(__m256i x, __m256i y, int halves)
{
    const __m128i low = clmul_lane(_mm256_castsi256_si128(x), _mm256_castsi256_si128(y), halves);
    const __m128i high = clmul_lane(_mm256_extracti128_si256(x, 1), _mm256_extracti128_si256(y, 1), halves);
    return _mm256_set_m128i(high, low);
}

__attribute__((target("avx512f,pclmul"), noinline, unused)) static __m512i clmul_512(__m512i x, __m512i y, int halves)
{
    const __m256i low = clmul_256(_mm512_castsi512_si256(x), _mm512_castsi512_si256(y), halves);
    const __m256i high = clmul_256(_mm512_extracti64x4_epi64(x, 1), _mm512_extracti64x4_epi64(y, 1), halves);
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

#undef _mm256_clmulepi64_epi128
#undef _mm512_clmulepi64_epi128
#define _mm256_clmulepi64_epi128 clmul_256
#define _mm512_clmulepi64_epi128 clmul_512

#endif
