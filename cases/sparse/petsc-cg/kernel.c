#include "kernel.h"

PetscErrorCode solve(Mat A, Vec inverse_diagonal, Vec b, Vec x, PetscInt max_it, PetscReal tol, PetscInt *its,
                     PetscReal *residual)
{
    Vec r, z, p, q;
    PetscScalar rz, rz_old, pq;
    PetscReal norm;
    PetscInt it;

    PetscFunctionBeginUser;
    PetscCall(VecDuplicate(b, &r));
    PetscCall(VecDuplicate(b, &z));
    PetscCall(VecDuplicate(b, &p));
    PetscCall(VecDuplicate(b, &q));

    PetscCall(MatMult(A, x, r));
    PetscCall(VecAYPX(r, -1.0, b));
    PetscCall(VecPointwiseMult(z, inverse_diagonal, r));
    PetscCall(VecCopy(z, p));
    PetscCall(VecDot(r, z, &rz));
    PetscCall(VecNorm(r, NORM_2, &norm));
    for (it = 0; it < max_it && norm > tol; it++) {
        PetscCall(MatMult(A, p, q));
        PetscCall(VecDot(p, q, &pq));
        PetscCall(VecAXPY(x, rz / pq, p));
        PetscCall(VecAXPY(r, -rz / pq, q));
        PetscCall(VecNorm(r, NORM_2, &norm));
        PetscCall(VecPointwiseMult(z, inverse_diagonal, r));
        rz_old = rz;
        PetscCall(VecDot(r, z, &rz));
        PetscCall(VecAYPX(p, rz / rz_old, z));
    }
    *its = it;
    *residual = norm;

    PetscCall(VecDestroy(&r));
    PetscCall(VecDestroy(&z));
    PetscCall(VecDestroy(&p));
    PetscCall(VecDestroy(&q));
    PetscFunctionReturn(0);
}
