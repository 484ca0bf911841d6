/* A small system for the solvers. PETSc's own calls build it and report on it. */
#include <petscksp.h>

#define N UNKNOWNS

typedef struct {
    Mat A;
    Vec b, x, d, w[4];
} Problem;

/* Runs of `block` rows have equal columns, and only every `every`th row has entries. */
static inline Mat matrix_of(MatType type, PetscInt block, PetscInt every)
{
    Mat A;
    PetscInt i, j;
    MatCreate(PETSC_COMM_SELF, &A);
    MatSetSizes(A, N, N, N, N);
    MatSetType(A, type);
    MatSeqAIJSetPreallocation(A, 5 * block, NULL);
    MatSetUp(A);
    MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE);
    for (i = 0; i < N; i += every)
        for (j = PetscMax(i - 18 * block, 0); j < PetscMin(i + 18 * block, N); j++)
            if (abs((int)(i / block - j / block)) < 2 || abs((int)(i / block - j / block)) == 17)
                MatSetValue(A, i, j, i == j ? 5.0 * block + i % 3 : -1 + 0.01 * ((i + j) % 7), INSERT_VALUES);
    MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY);
    MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY);
    return A;
}

static inline Vec vector_of(VecType type, PetscInt size, int seed)
{
    Vec v;
    PetscScalar *array;
    VecCreate(PETSC_COMM_SELF, &v);
    VecSetSizes(v, size, size);
    VecSetType(v, type);
    VecGetArray(v, &array);
    while (size--) array[size] = 0.1 + 0.01 * ((size * 7 + seed * 5) % 13); /* NOANNOPT */
    VecRestoreArray(v, &array);
    return v;
}

static inline Problem problem(const char *name)
{
    Problem p;
    printf("== %s\n", name);
    p.A = matrix_of(MATSEQAIJ, 1, 1);
    p.b = vector_of(VECSEQ, N, 1), p.x = vector_of(VECSEQ, N, 2), p.d = vector_of(VECSEQ, N, 3);
    p.w[0] = vector_of(VECSEQ, N, 4), p.w[1] = vector_of(VECSEQ, N, 5);
    p.w[2] = vector_of(VECSEQ, N, 6), p.w[3] = vector_of(VECSEQ, N, 7);
    return p;
}

/* With the norms, which PETSc may have cached. */
static inline void show(Vec v)
{
    const PetscScalar *array;
    PetscInt size;
    PetscReal one, two;
    if (!v) return;
    VecNorm(v, NORM_1, &one), VecNorm(v, NORM_2, &two), VecGetLocalSize(v, &size), VecGetArrayRead(v, &array);
    printf("%.15g %.15g", one, two);
    for (size--; size >= 0; size -= 1 + N / 200) printf(" %.15g", array[size]);
    printf("\n");
    VecRestoreArrayRead(v, &array);
}

static inline void report(Problem *p, PetscErrorCode status)
{
    printf("%d\n", (int)status);
    show(p->b), show(p->x), show(p->d), show(p->w[0]), show(p->w[1]), show(p->w[2]), show(p->w[3]);
}

/* Each function through which an error passes adds its code and its line to the results. */
static inline PetscErrorCode trace(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                   PetscErrorType kind, const char *message, void *context)
{
    printf("%d %d\n", (int)code, line);
    return code;
}

static inline void start(void)
{
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    PetscInitializeNoArguments();
    PetscPushErrorHandler(trace, NULL);
}
