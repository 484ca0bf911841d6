#include <cublas_v2.h>

#include "peer.h"

extern "C" {
#include "adam.h"
}

static __global__ void direction(int n, double beta2, double epsilon, const double *m, double *v, double *g)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    v[i] = beta2 * v[i] + (1.0 - beta2) * g[i] * g[i];
    g[i] = m[i] / (sqrt(v[i]) + epsilon);
}

int adam_step(int n, int t, const adam_options *opt, const double *grad, double *w, double *m, double *v, double *decrease)
{
    static cublasHandle_t blas;
    if (!blas) CHECKED(cublasCreate(&blas));
    const double back = -opt->rate * sqrt(1.0 - pow(opt->beta2, t)) / (1.0 - pow(opt->beta1, t)), fresh = 1.0 - opt->beta1;
    double norm, slope;
    Peer peer;
    double *Grad = peer.sent(grad, n), *W = peer.sent(w, n), *M = peer.sent(m, n), *V = peer.sent(v, n);
    double *G = peer.scratch<double>(n);
    peer.start();
    CHECKED(cublasDcopy(blas, n, Grad, 1, G, 1));
    CHECKED(cublasDaxpy(blas, n, &opt->decay, W, 1, G, 1));
    CHECKED(cublasDnrm2(blas, n, G, 1, &norm));
    const double clip = opt->max_norm / norm;
    if (norm > opt->max_norm) CHECKED(cublasDscal(blas, n, &clip, G, 1));
    CHECKED(cublasDscal(blas, n, &opt->beta1, M, 1));
    CHECKED(cublasDaxpy(blas, n, &fresh, G, 1, M, 1));
    direction<<<(n + 255) / 256, 256>>>(n, opt->beta2, opt->epsilon, M, V, G);
    CHECKED(cublasDaxpy(blas, n, &back, G, 1, W, 1));
    CHECKED(cublasDdot(blas, n, Grad, 1, G, 1, &slope));
    peer.stop();
    peer.bring(w, W, n);
    peer.bring(m, M, n);
    peer.bring(v, V, n);
    *decrease = -back * slope;
    return 0;
}
