/* One loop, given objects that its fast path must take, and others that it must leave to PETSc. */
#include <petsc/private/petscimpl.h>

#define UNKNOWNS 300
#include "problem.h"

static PetscErrorCode relax(Mat A, Vec b, Vec x, Vec r, PetscScalar omega)
{
    PetscReal norm = 0;

    PetscFunctionBeginUser;
    for (int k = 0; k < 20; k++) {
        PetscCall(MatMult(A, x, r));
        PetscCall(VecAYPX(r, -1.0, b));
        PetscCall(VecNorm(r, NORM_2, &norm));
        PetscCall(VecAXPY(x, omega * (k % 2 + 1), r));
    }
    printf("%.15g\n", norm);
    PetscFunctionReturn(0);
}

static PetscErrorCode logged(MPI_Comm comm, Vec x, Vec y)
{
    PetscScalar product;

    PetscFunctionBeginUser;
    for (int k = 0; k < 3; k++) {
        PetscCall(VecAXPY(y, 0.5, x));
        PetscCall(VecDot(x, y, &product));
        PetscCall(PetscPrintf(comm, "%.12e\n", product));
    }
    PetscFunctionReturn(0);
}

static PetscErrorCode copying(Mat A, Vec x, Vec y) { return VecCopy(x, y); }

static PetscErrorCode idle(Vec y, PetscScalar alpha, Vec x) { return 0; }

static Vec watched;

static PetscErrorCode watching(FILE *file, const char format[], va_list values)
{
    show(watched);
    return 0;
}

/* For each of its vectors, whether the state has risen. */
static void run(Problem *p, Vec r, PetscScalar omega)
{
    Vec used[] = {p->b, p->x, r};
    PetscObjectState before[3], after;
    PetscErrorCode status;
    int at;
    report(p, 0); /* Caches the norms. */
    for (at = 0; at < 3; at++) PetscObjectStateGet((PetscObject)used[at], &before[at]);
    status = relax(p->A, p->b, p->x, r, omega);
    for (at = 0; at < 3; at++) {
        PetscObjectStateGet((PetscObject)used[at], &after);
        if (omega != 0) printf("%d\n", after > before[at]);
    }
    report(p, status);
}

#define TRY(name, change) do { Problem p = problem(name); change; run(&p, p.w[0], 0.05); } while (0)

int main(void)
{
    static PetscScalar pool[2 * N];
    Problem q;
    start();
    TRY("plain", (void)0);
    TRY("inodes", p.A = matrix_of(MATSEQAIJ, 3, 1));
    TRY("compressed_rows", p.A = matrix_of(MATSEQAIJ, 1, 5));
    TRY("placed", VecPlaceArray(p.x, pool));
    TRY("own_viewer", VecSetOperation(p.x, VECOP_VIEW, (void (*)(void))idle));
    TRY("read_lock", (void)VecLockReadPush(p.b));
    q = problem("zero_step"), VecSetValue(q.b, 3, NAN, INSERT_VALUES), run(&q, q.w[0], 0);
    q = problem("logged"), report(&q, logged(PETSC_COMM_WORLD, q.x, q.b));

    TRY("mpi_vectors", (p.b = vector_of(VECMPI, N, 1), p.x = vector_of(VECMPI, N, 2), p.w[0] = vector_of(VECMPI, N, 3)));
    TRY("mpi_matrix", p.A = matrix_of(MATMPIAIJ, 1, 1));
    TRY("dense", p.A = matrix_of(MATSEQDENSE, 1, 1));
    TRY("derived", p.A = matrix_of(MATSEQAIJPERM, 1, 1));
    TRY("shell", (MatCreateShell(PETSC_COMM_SELF, N, N, N, N, NULL, &p.A), MatShellSetOperation(p.A, MATOP_MULT, (void (*)(void))copying)));
    TRY("own_product", MatSetOperation(p.A, MATOP_MULT, (void (*)(void))copying));
    TRY("own_axpy", VecSetOperation(p.x, (VecOperation)12, (void (*)(void))idle));
    TRY("shared_array", (VecPlaceArray(p.x, pool), VecPlaceArray(p.b, pool + N / 2)));
    TRY("same_input", p.b = p.x);
    q = problem("null_communicator"), report(&q, logged(MPI_COMM_NULL, q.x, q.b));
    q = problem("own_printer"), watched = q.b, PetscVFPrintf = watching, report(&q, logged(PETSC_COMM_WORLD, q.x, q.b));

    TRY("same_output", p.w[0] = p.x);
    TRY("unassembled", MatSetValue(p.A, 0, 0, 1.0, ADD_VALUES));
    TRY("factored", MatSetFactorType(p.A, MAT_FACTOR_LU));
    TRY("short", p.b = vector_of(VECSEQ, N - 1, 1));
    return PetscFinalize();
}
