#include <petscksp.h>

/* Conjugate gradients with Jacobi's preconditioner. */
PetscErrorCode solve(Mat A, Vec inverse_diagonal, Vec b, Vec x, PetscInt max_it, PetscReal tol, PetscInt *its,
                     PetscReal *residual);
