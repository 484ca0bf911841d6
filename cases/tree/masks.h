/* Points side by side in the lanes of a vector. Each element of a mask is 0 or -1. */
#include "../lanes.h"

typedef double vector __attribute__((vector_size(DOUBLES * 8)));
typedef long long mask __attribute__((vector_size(DOUBLES * 8)));

static inline vector choose(mask m, vector a, vector b) { return (vector)((m & (mask)a) | (~m & (mask)b)); }

static inline int any(mask m)
{
#if defined __AVX512F__
    typedef signed char packed __attribute__((vector_size(DOUBLES)));
    return (long long)__builtin_convertvector(m, packed) != 0;
#elif defined __AVX__
    return __builtin_ia32_movmskpd256((vector)m) != 0;
#else
    return (m[0] | m[1] | m[2] | m[3]) != 0;
#endif
}
