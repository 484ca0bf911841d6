/* In a hosted build, clang's <stdatomic.h> defers to any later one on the search path. That would be the compiler's
   own, which libclang cannot parse, so make it use its own definitions. */
#include <stddef.h>
#include <stdint.h>

#pragma push_macro("__STDC_HOSTED__")
#undef __STDC_HOSTED__
#define __STDC_HOSTED__ 0
#include_next <stdatomic.h>
#pragma pop_macro("__STDC_HOSTED__")
