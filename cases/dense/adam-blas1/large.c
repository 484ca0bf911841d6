#include "../../large.h"
#include "adam.h"

int main(void)
{
    const long n = 1 << 26;
    const struct adam_options options = {1e-3, 0.9, 0.999, 1e-8, 1e-2, 100};
    double *grad = numbers(n, 1), *w = numbers(n, 1), *m = numbers(n, 1), *v = numbers(n, 1), decrease;
    TIMED(adam_step(n, round + 1, &options, grad, w, m, v, &decrease));
    least_bytes(9 * 8.0 * n); /* Two arrays are read for the norm; then four, of which three are written. */
    report(w, n);
    report(m, n);
    report(v, n);
    report(&decrease, 1);
}
