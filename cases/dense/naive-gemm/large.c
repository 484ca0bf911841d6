#include "../../large.h"
#include "matmul.h"

int main(void)
{
    const long n = 4096;
    double *A = numbers(n * n, 1), *B = numbers(n * n, 1), *C = numbers(n * n, 1);
    TIMED(matmul(n, n, n, 1e-3, A, n, B, n, 0.5, C, n));
    report(C, n * n);
}
