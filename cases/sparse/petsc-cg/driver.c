#include "../../sparsity.h"
#include "kernel.h"

static PetscErrorCode run(pattern p, PetscInt iterations)
{
    int n = p.rows;
    double *values = ALLOC(double, p.nnz), *arrays[3];
    Vec vectors[3];
    Mat A;

    PetscFunctionBeginUser;
    fill_operator(&p, values, timing ? 0.002 : 0.5, 0);
    PetscCall(MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, n, n, p.ptr, p.idx, values, &A));
    for (int k = 0; k < 3; k++) {
        fill_random(arrays[k] = ALLOC(double, n), n, -1, 1);
        PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, arrays[k], &vectors[k]));
    }
    PetscCall(MatGetDiagonal(A, vectors[0]));
    PetscCall(VecReciprocal(vectors[0]));
    for (int call = 0; call < (timing ? 1 : CHECK_CALLS); call++) {
        PetscInt done;
        PetscReal residual, norm;
        double start = timer_start();
        PetscCall(solve(A, vectors[0], vectors[1], vectors[2], iterations, 1e-7, &done, &residual));
        timer_stop(start);
        PetscCall(VecNorm(vectors[2], NORM_2, &norm));
        printf("iterations %d residual %.12e norm %.12e\n", (int)done, residual, norm);
        REPORT_REALS("x", arrays[2], n);
    }
    PetscCall(MatDestroy(&A));
    for (int k = 0; k < 3; k++) {
        PetscCall(VecDestroy(&vectors[k]));
        free(arrays[k]);
    }
    free(values);
    pattern_free(p);
    PetscFunctionReturn(0);
}

/* Open MPI leaks, from plug-ins that it has unloaded by the time that a sanitizer looks. */
const char *__asan_default_options(void) { return "detect_leaks=0"; }

int main(int argc, char **argv)
{
    timing = mode_is(argc, argv, "time");
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0); /* One process needs no daemon. */
    PetscCall(PetscInitializeNoArguments());
    if (timing) {
        PetscCall(run(pattern_mesh(800, 600, 1, 0, 1), 100));
    } else {
        PetscCall(run(pattern_mesh(1, 1, 1, 1, 1), 3));
        PetscCall(run(pattern_mesh(5, 4, 3, 1, 1), 0));
        PetscCall(run(pattern_mesh(301, 1, 1, 1, 1), 8));
        PetscCall(run(pattern_blocks(pattern_mesh(9, 7, 1, 0.5, 4), 3), 5));
        PetscCall(run(pattern_mesh(251, 233, 1, 0.5, 32), 20));
    }
    return PetscFinalize();
}
