/* Solvers as people spell them. The file is both C and C++. */
#define UNKNOWNS 30000
#include "problem.h"

/* Names that the code of a handle and its headers have too. */
#define size 7
#define rows (1 +

PetscErrorCode cg(Mat A, Vec b, Vec x, PetscInt max_it, PetscReal tol)
{
    Vec r, p, q;
    PetscScalar rr, pq;
    PetscInt it;

    PetscFunctionBeginUser;
    PetscCall(VecDuplicate(b, &r));
    PetscCall(VecDuplicate(b, &p));
    PetscCall(VecDuplicate(b, &q));
    PetscCall(MatResidual(A, b, x, r));
    PetscCall(VecCopy(r, p));
    PetscCall(VecDot(r, r, &rr));
    for (it = 0; it < max_it; it++) {
        PetscScalar alpha, next;
        PetscCall(MatMult(A, p, q));
        PetscCall(VecTDot(p, q, &pq));
        alpha = rr / pq;
        PetscCall(VecAXPY(x, alpha, p));
        PetscCall(VecAXPY(r, -alpha, q));
        PetscCall(VecDot(r, r, &next));
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " %.12e\n", it, (double)PetscSqrtReal(next)));
        if (PetscSqrtReal(PetscRealPart(next)) < tol) break;
        PetscCall(VecAYPX(p, next / rr, r));
        rr = next;
    }
    PetscCall(VecDestroy(&r));
    PetscCall(VecDestroy(&p));
    PetscCall(VecDestroy(&q));
    PetscFunctionReturn(0);
}

PetscErrorCode jacobi(Problem *user, PetscInt sweeps)
{
    PetscErrorCode ierr;
    PetscReal norm = 1;
    PetscInt k = 0;

    PetscFunctionBegin;
    while (k < sweeps && norm > 1e-9) {
        ierr = MatMult(user->A, user->x, user->w[0]);CHKERRQ(ierr);
        ierr = VecWAXPY(user->w[1], -1.0, user->w[0], user->b);CHKERRQ(ierr);
        ierr = VecNorm(user->w[1], NORM_INFINITY, &norm);CHKERRQ(ierr);
        if (k % 4 == 0) {
            ierr = PetscPrintf(PETSC_COMM_SELF, "%.12e\n", (double)norm);CHKERRQ(ierr);
        }
        ierr = VecPointwiseMult(user->w[1], user->w[1], user->d);CHKERRQ(ierr);
        ierr = VecAXPY(user->x, 0.8, user->w[1]);CHKERRQ(ierr);
        k++;
    }
    PetscFunctionReturn(0);
}

double power(Mat A, Vec x, Vec y, int steps)
{
    PetscReal lambda = 0;
    for (int k = 0; k < steps; k++) {
        PetscCallAbort(PETSC_COMM_SELF, MatMult(A, x, y));
        PetscCallAbort(PETSC_COMM_SELF, VecNormalize(y, &lambda));
        PetscCallAbort(PETSC_COMM_SELF, VecSwap(x, y));
    }
    return lambda;
}

void landweber(Mat A, Vec b, Vec x, Vec *work, int steps)
{
    int k;
    VecZeroEntries(x);
    for (k = 0; k < steps; k++) {
        MatMult(A, x, work[0]);
        VecAXPBY(work[0], 1.0, -1.0, b);
        MatMultTranspose(A, work[0], work[1]);
        VecScale(work[1], 0.01);
        VecAXPY(x, 1.0, work[1]);
    }
}

static PetscErrorCode precondition(Vec diagonal, Vec r, Vec z)
{
    PetscFunctionBeginUser;
    PetscCall(VecPointwiseDivide(z, r, diagonal));
    PetscFunctionReturn(0);
}

PetscErrorCode steepest(Mat A, Vec d, Vec b, Vec x, Vec r, Vec z, Vec q, PetscBool monitor)
{
    PetscScalar rz, zq;
    PetscReal norm;
    PetscInt it = 0;

    PetscFunctionBeginUser;
    do {
        PetscCall(MatResidual(A, b, x, r));
        PetscCall(VecNorm(r, NORM_2, &norm));
        if (monitor) PetscCall(VecView(r, NULL));
        if (norm < 1e-3) break;
        PetscCall(precondition(d, r, z));
        PetscCall(MatMult(A, z, q));
        PetscCall(VecDot(r, z, &rz));
        PetscCall(VecDot(z, q, &zq));
        PetscCall(VecAXPY(x, rz / zq, z));
    } while (++it < 9);
    PetscFunctionReturn(0);
}

PetscErrorCode alternating(Mat A, Vec b, Vec x, Vec next, int steps)
{
    PetscFunctionBeginUser;
    for (int k = 0; k < steps; k++) {
        Vec held = x;
        PetscCall(MatMultAdd(A, x, b, next));
        PetscCall(VecScale(next, 0.1));
        x = next;
        next = held;
    }
    PetscFunctionReturn(0);
}

PetscErrorCode vectors(Vec x, Vec y, Vec z, PetscScalar a, PetscScalar *results)
{
    PetscScalar sum, product;
    PetscReal one, square;

    PetscFunctionBeginUser;
    PetscCall(VecSet(z, a));
    PetscCall(VecShift(x, -a));
    PetscCall(VecAXPBYPCZ(z, a, 2.0, -a, x, y));
    PetscCall(VecReciprocal(y));
    PetscCall(VecAbs(x));
    PetscCall(VecPointwiseMax(x, x, z));
    PetscCall(VecSum(z, &sum));
    PetscCall(VecNorm(x, NORM_1, &one));
    PetscCall(VecDotNorm2(x, y, &product, &square));
    results[0] = sum + one, results[1] = product + square;
    PetscFunctionReturn(0);
}

int main(void)
{
    Problem p;
    PetscScalar results[size];
    start();
    p = problem("cg"), report(&p, cg(p.A, p.b, p.x, 40, 1e-5));
    p = problem("jacobi"), report(&p, jacobi(&p, 21));
    p = problem("power"), printf("%.15g\n", power(p.A, p.x, p.b, 20)), report(&p, 0);
    p = problem("landweber"), landweber(p.A, p.b, p.x, p.w, 20), report(&p, 0);
    p = problem("steepest"), report(&p, steepest(p.A, p.d, p.b, p.x, p.w[0], p.w[1], p.w[2], PETSC_FALSE));
    p = problem("alternating"), report(&p, alternating(p.A, p.b, p.x, p.d, 7));
    p = problem("vectors"), report(&p, vectors(p.x, p.b, p.d, 0.15, results));
    printf("%.15g %.15g %d\n", results[0], results[1], rows 2));
    return PetscFinalize();
}
