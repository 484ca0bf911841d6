# PETSc's sequential vectors and AIJ matrices, in real builds without debugging. docs/petsc.md says what is kept.
format: 1
library: petsc
headers: [petscmat.h]
declared_in: [petscsys.h, petscoptions.h, petscvec.h, petscmat.h]
link: [-lpetsc, -lmpi]
summation: open
versions: {macros: [PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR], header: petscversion.h, at_least: "3.18", below: "3.19"}
configuration:
  - PETSC_VERSION_MAJOR
  - PETSC_VERSION_MINOR
  - PETSC_USE_REAL_DOUBLE
  - PETSC_USE_REAL_SINGLE
  - PETSC_USE_COMPLEX
  - PETSC_USE_64BIT_INDICES
  - PETSC_USE_DEBUG
prelude: |
  /* A build with debugging has locks on vectors, and checks more. */
  #if defined(PETSC_USE_COMPLEX) || defined(PETSC_USE_DEBUG)
  #define PETSC_IS_REAL_AND_OPTIMIZED 0
  #else
  #define PETSC_IS_REAL_AND_OPTIMIZED 1
  #endif
  #define VEC_EACH(i, x) for (PetscInt i = 0, length = Vec_size(x); i < length; i++)
  #define MAT_ROW(k, a, i) for (PetscInt k = Mat_offsets(a)[i]; k < Mat_offsets(a)[i + 1]; k++)

handles:
  # No public call tells whether an operation has been replaced, so its table is compared with that of a new vector.
  - name: Vec
    headers: [petsc/private/vecimpl.h]
    members: {size: PetscInt, data: PetscScalar *}
    in_place: true
    acquire: |
      static struct _VecOps plain;
      struct _VecOps own;
      const PetscScalar *array;
      PetscBool is_sequential;
      if (!handle || PetscObjectTypeCompare((PetscObject)handle, VECSEQ, &is_sequential) || !is_sequential) return 0;
      if (!plain.dot) {
          Vec sample;
          if (VecCreateSeqWithArray(PETSC_COMM_SELF, 1, 0, NULL, &sample)) return 0;
          plain = sample->ops[0];
          if (VecDestroy(&sample)) return 0;
      }
      /* A DM replaces these, which compute nothing. */
      own = handle->ops[0];
      own.duplicate = plain.duplicate;
      own.view = plain.view;
      own.viewnative = plain.viewnative;
      own.load = plain.load;
      own.loadnative = plain.loadnative;
      if (__builtin_memcmp(&own, &plain, sizeof own) || handle->stash.insertmode != NOT_SET_VALUES) return 0;
      if (VecGetLocalSize(handle, &view->size) || VecGetArrayRead(handle, &array)) return 0;
      view->data = (PetscScalar *)(size_t)array;
      return !VecRestoreArrayRead(handle, &array) && (view->data || !view->size);
    # It raises the state, and so drops the cached norms.
    release: |
      PetscScalar *array;
      if (changed && !VecGetArray(handle, &array)) (void)VecRestoreArray(handle, &array);

  # Inodes and compressed rows are further indices beside these arrays.
  - name: Mat
    members:
      rows: PetscInt
      columns: PetscInt
      offsets: const PetscInt *
      indices: const PetscInt *
      values: const PetscScalar *
    in_place: true
    acquire: |
      static const MatOperation used[] = {MATOP_MULT, MATOP_MULT_ADD, MATOP_MULT_TRANSPOSE, MATOP_MULT_TRANSPOSE_ADD, MATOP_RESIDUAL};
      static void (*plain[sizeof used / sizeof *used])(void);
      static const PetscInt none[1] = {0};
      void (*own)(void);
      size_t at;
      PetscScalar *values = NULL;
      PetscBool is_aij, is_assembled;
      MatFactorType factor;
      if (!handle || PetscObjectTypeCompare((PetscObject)handle, MATSEQAIJ, &is_aij) || !is_aij) return 0;
      if (MatAssembled(handle, &is_assembled) || !is_assembled) return 0;
      if (MatGetFactorType(handle, &factor) || factor != MAT_FACTOR_NONE) return 0;
      if (!plain[0]) {
          Mat sample;
          if (MatCreateSeqAIJ(PETSC_COMM_SELF, 0, 0, 0, NULL, &sample)) return 0;
          for (at = 0; at < sizeof used / sizeof *used; at++) (void)MatGetOperation(sample, used[at], &plain[at]);
          if (MatDestroy(&sample)) return 0;
      }
      for (at = 0; at < sizeof used / sizeof *used; at++) {
          if (MatGetOperation(handle, used[at], &own) || own != plain[at]) return 0;
      }
      if (MatGetLocalSize(handle, &view->rows, &view->columns)) return 0;
      view->offsets = none;
      if (view->rows && MatSeqAIJGetCSRAndMemType(handle, &view->offsets, &view->indices, &values, NULL)) return 0;
      view->values = values;
      return view->offsets && (values || !view->offsets[view->rows]);

  # A program's own `PetscVFPrintf` might fail, or look at a vector.
  - name: MPI_Comm
    headers: [petsc/private/petscimpl.h]
    acquire: |
      return handle != MPI_COMM_NULL && PetscVFPrintf == PetscVFPrintfDefault;

testing:
  packages: [PETSc, mpi]
  setup: PetscInitializeNoArguments();
  teardown: PetscFinalize();
  objects:
    - type: Vec
      sizes: [n]
      create: VecCreateSeqWithArray(PETSC_COMM_SELF, 1, n, ANNOPT_ARRAY(PetscScalar, n), &self);
      destroy: VecDestroy(&self);
    - type: Mat
      sizes: [m, n]
      create: |
        PetscInt *offsets, *columns;
        ANNOPT_PATTERN(m, n, offsets, columns);
        MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, m, n, offsets, columns, ANNOPT_ARRAY(PetscScalar, offsets[m]), &self);
      destroy: MatDestroy(&self);

functions:
  - name: PetscPrintf
    effects: io
    returns: 0

  # The variables whose addresses they get stay plain ones.
  - names:
      - VecCreate
      - VecCreateSeq
      - VecDuplicate
      - VecDestroy
      - MatCreate
      - MatCreateSeqAIJ
      - MatCreateVecs
      - MatDestroy
      - MatGetSize
      - MatGetLocalSize
      - PetscOptionsGetInt
      - PetscOptionsGetReal
      - PetscOptionsGetScalar
    effects: computes

  - name: VecGet${Size}
    variants: [{Size: Size}, {Size: LocalSize}]
    covers: &build [PETSC_IS_REAL_AND_OPTIMIZED]
    means: |
      PetscErrorCode VecGet${Size}(Vec x, PetscInt *size) {
        *size = Vec_size(x);
        return 0;
      }

  - name: VecSet
    covers: *build
    means: |
      PetscErrorCode VecSet(Vec x, PetscScalar alpha) {
        PetscScalar value = alpha == 0 ? 0 : alpha; /* Never -0. */
        VEC_EACH(i, x) Vec_data(x)[i] = value;
        return 0;
      }

  - name: VecZeroEntries
    means: |
      PetscErrorCode VecZeroEntries(Vec x) {
        return VecSet(x, 0);
      }

  - name: VecCopy
    covers: &in_step [PETSC_IS_REAL_AND_OPTIMIZED, "same_or_disjoint(Vec_data(x), Vec_data(y))"]
    requires: &same_size [Vec_size(x) == Vec_size(y)]
    means: |
      PetscErrorCode VecCopy(Vec x, Vec y) {
        VEC_EACH(i, x) Vec_data(y)[i] = Vec_data(x)[i];
        return 0;
      }

  - name: VecSwap
    covers: *in_step
    requires: *same_size
    means: |
      PetscErrorCode VecSwap(Vec x, Vec y) {
        VEC_EACH(i, x) {
          PetscScalar held = Vec_data(x)[i];
          Vec_data(x)[i] = Vec_data(y)[i];
          Vec_data(y)[i] = held;
        }
        return 0;
      }

  - name: VecScale
    covers: *build
    usually: [alpha != 0]
    means: |
      PetscErrorCode VecScale(Vec x, PetscScalar alpha) {
        if (alpha == 0) VEC_EACH(i, x) Vec_data(x)[i] = 0;
        else VEC_EACH(i, x) Vec_data(x)[i] *= alpha;
        return 0;
      }

  - name: VecShift
    covers: *build
    means: |
      PetscErrorCode VecShift(Vec x, PetscScalar shift) {
        PetscScalar term = shift == 0 ? -0.0 : shift; /* Adding -0 changes nothing. */
        VEC_EACH(i, x) Vec_data(x)[i] = Vec_data(x)[i] + term;
        return 0;
      }

  - name: Vec${Verb}
    variants:
      - {Verb: Reciprocal, value: "each != 0 ? 1 / each : each"}
      - {Verb: Abs, value: PetscAbsScalar(each)}
      - {Verb: SqrtAbs, value: PetscSqrtReal(PetscAbsScalar(each))}
    covers: *build
    means: |
      PetscErrorCode Vec${Verb}(Vec x) {
        VEC_EACH(i, x) {
          PetscScalar each = Vec_data(x)[i];
          Vec_data(x)[i] = ${value};
        }
        return 0;
      }

  - name: VecAXPY
    covers: &apart [PETSC_IS_REAL_AND_OPTIMIZED, "disjoint(Vec_data(x), Vec_data(y))"]
    requires: &distinct [x != y, Vec_size(x) == Vec_size(y)]
    usually: [alpha != 0]
    means: |
      PetscErrorCode VecAXPY(Vec y, PetscScalar alpha, Vec x) {
        if (alpha != 0) VEC_EACH(i, y) Vec_data(y)[i] += alpha * Vec_data(x)[i];
        return 0;
      }

  - name: VecAYPX
    covers: *apart
    requires: *distinct
    usually: [beta != 0]
    means: |
      PetscErrorCode VecAYPX(Vec y, PetscScalar beta, Vec x) {
        if (beta == 0) VEC_EACH(i, y) Vec_data(y)[i] = Vec_data(x)[i];
        else VEC_EACH(i, y) Vec_data(y)[i] = Vec_data(x)[i] + beta * Vec_data(y)[i];
        return 0;
      }

  - name: VecAXPBY
    covers: *apart
    requires: *distinct
    usually: [alpha != 0, beta != 0]
    means: |
      PetscErrorCode VecAXPBY(Vec y, PetscScalar alpha, PetscScalar beta, Vec x) {
        if (alpha == 0) return VecScale(y, beta);
        if (beta == 0) VEC_EACH(i, y) Vec_data(y)[i] = alpha * Vec_data(x)[i];
        else VEC_EACH(i, y) Vec_data(y)[i] = alpha * Vec_data(x)[i] + beta * Vec_data(y)[i];
        return 0;
      }

  - name: VecWAXPY
    covers:
      - PETSC_IS_REAL_AND_OPTIMIZED
      - disjoint(Vec_data(x), Vec_data(w))
      - disjoint(Vec_data(y), Vec_data(w))
    requires: [w != x, w != y, Vec_size(x) == Vec_size(w), Vec_size(y) == Vec_size(w)]
    usually: [alpha != 0]
    means: |
      PetscErrorCode VecWAXPY(Vec w, PetscScalar alpha, Vec x, Vec y) {
        if (alpha == 0) VEC_EACH(i, w) Vec_data(w)[i] = Vec_data(y)[i];
        else VEC_EACH(i, w) Vec_data(w)[i] = Vec_data(y)[i] + alpha * Vec_data(x)[i];
        return 0;
      }

  # With alpha == 1 it reads z even if gamma == 0.
  - name: VecAXPBYPCZ
    covers:
      - PETSC_IS_REAL_AND_OPTIMIZED
      - disjoint(Vec_data(x), Vec_data(z))
      - disjoint(Vec_data(y), Vec_data(z))
    requires: [x != y, x != z, y != z, Vec_size(x) == Vec_size(z), Vec_size(y) == Vec_size(z)]
    means: |
      PetscErrorCode VecAXPBYPCZ(Vec z, PetscScalar alpha, PetscScalar beta, PetscScalar gamma, Vec x, Vec y) {
        if (gamma == 0 && alpha != 1)
          VEC_EACH(i, z) Vec_data(z)[i] = alpha * Vec_data(x)[i] + beta * Vec_data(y)[i];
        else if (gamma != 1 || alpha != 0 || beta != 0)
          VEC_EACH(i, z) Vec_data(z)[i] = alpha * Vec_data(x)[i] + beta * Vec_data(y)[i] + gamma * Vec_data(z)[i];
        return 0;
      }

  - name: VecPointwise${Verb}
    variants:
      - {Verb: Mult, value: left * right}
      - {Verb: Divide, value: "right != 0 ? left / right : 0"}
      - {Verb: Max, value: "PetscMax(PetscRealPart(left), PetscRealPart(right))"}
      - {Verb: Min, value: "PetscMin(PetscRealPart(left), PetscRealPart(right))"}
    covers:
      - PETSC_IS_REAL_AND_OPTIMIZED
      - same_or_disjoint(Vec_data(x), Vec_data(w))
      - same_or_disjoint(Vec_data(y), Vec_data(w))
    requires: [Vec_size(x) == Vec_size(w), Vec_size(y) == Vec_size(w)]
    means: |
      PetscErrorCode VecPointwise${Verb}(Vec w, Vec x, Vec y) {
        VEC_EACH(i, w) {
          PetscScalar left = Vec_data(x)[i], right = Vec_data(y)[i];
          Vec_data(w)[i] = ${value};
        }
        return 0;
      }

  - name: Vec${Verb}
    variants: [{Verb: Dot, T: PetscScalar}, {Verb: TDot, T: PetscScalar}, {Verb: DotRealPart, T: PetscReal}]
    covers: *build
    requires: *same_size
    means: |
      PetscErrorCode Vec${Verb}(Vec x, Vec y, ${T} *result) {
        PetscScalar sum = 0;
        VEC_EACH(i, x) sum += Vec_data(x)[i] * Vec_data(y)[i];
        *result = sum;
        return 0;
      }

  - name: VecDotNorm2
    covers: *build
    requires: *same_size
    means: |
      PetscErrorCode VecDotNorm2(Vec x, Vec y, PetscScalar *product, PetscReal *square) {
        PetscScalar sum = 0, squares = 0;
        VEC_EACH(i, x) {
          sum += Vec_data(x)[i] * Vec_data(y)[i];
          squares += Vec_data(y)[i] * Vec_data(y)[i];
        }
        *product = sum;
        *square = squares;
        return 0;
      }

  - name: VecSum
    covers: *build
    means: |
      PetscErrorCode VecSum(Vec x, PetscScalar *result) {
        PetscScalar sum = 0;
        VEC_EACH(i, x) sum += Vec_data(x)[i];
        *result = sum;
        return 0;
      }

  # The 2-norm is the root of a plain sum, which may overflow. A sum of magnitudes is NaN just if one of them is.
  - name: VecNorm
    covers:
      - PETSC_IS_REAL_AND_OPTIMIZED
      - type == NORM_1 || type == NORM_2 || type == NORM_FROBENIUS || type == NORM_INFINITY
    usually: [type == NORM_2]
    means: |
      PetscErrorCode VecNorm(Vec x, NormType type, PetscReal *result) {
        PetscReal sum = 0, most = 0;
        if (type == NORM_1) {
          VEC_EACH(i, x) sum += PetscAbsScalar(Vec_data(x)[i]);
          *result = sum;
        } else if (type == NORM_INFINITY) {
          VEC_EACH(i, x) {
            PetscReal each = PetscAbsScalar(Vec_data(x)[i]);
            sum += each;
            if (each > most) most = each;
          }
          *result = sum != sum ? sum : most;
        } else {
          VEC_EACH(i, x) sum += Vec_data(x)[i] * Vec_data(x)[i];
          *result = PetscSqrtReal(sum);
        }
        return 0;
      }

  - name: VecNormalize
    means: |
      PetscErrorCode VecNormalize(Vec x, PetscReal *result) {
        PetscReal norm;
        VecNorm(x, NORM_2, &norm);
        VecScale(x, norm == 0 ? 1 : 1.0 / norm);
        if (result) *result = norm;
        return 0;
      }

  - name: MatMult
    tuned: false
    covers: *apart
    requires: [x != y, Vec_size(x) == Mat_columns(a), Vec_size(y) == Mat_rows(a)]
    means: |
      PetscErrorCode MatMult(Mat a, Vec x, Vec y) {
        VEC_EACH(i, y) {
          PetscScalar sum = 0;
          MAT_ROW(k, a, i) sum += Mat_values(a)[k] * Vec_data(x)[Mat_indices(a)[k]];
          Vec_data(y)[i] = sum;
        }
        return 0;
      }

  - name: MatMultAdd
    tuned: false
    covers: &adds
      - PETSC_IS_REAL_AND_OPTIMIZED
      - disjoint(Vec_data(x), Vec_data(z))
      - same_or_disjoint(Vec_data(y), Vec_data(z))
    requires: [x != z, Vec_size(x) == Mat_columns(a), Vec_size(y) == Mat_rows(a), Vec_size(z) == Mat_rows(a)]
    means: |
      PetscErrorCode MatMultAdd(Mat a, Vec x, Vec y, Vec z) {
        VEC_EACH(i, z) {
          PetscScalar sum = 0;
          MAT_ROW(k, a, i) sum += Mat_values(a)[k] * Vec_data(x)[Mat_indices(a)[k]];
          Vec_data(z)[i] = Vec_data(y)[i] + sum;
        }
        return 0;
      }

  - name: MatMultTranspose
    tuned: false
    covers: *apart
    requires: [x != y, Vec_size(x) == Mat_rows(a), Vec_size(y) == Mat_columns(a)]
    means: |
      PetscErrorCode MatMultTranspose(Mat a, Vec x, Vec y) {
        VEC_EACH(j, y) Vec_data(y)[j] = 0;
        VEC_EACH(i, x) MAT_ROW(k, a, i) Vec_data(y)[Mat_indices(a)[k]] += Vec_data(x)[i] * Mat_values(a)[k];
        return 0;
      }

  - name: MatMultTransposeAdd
    tuned: false
    covers: *adds
    requires: [x != z, Vec_size(x) == Mat_rows(a), Vec_size(y) == Mat_columns(a), Vec_size(z) == Mat_columns(a)]
    means: |
      PetscErrorCode MatMultTransposeAdd(Mat a, Vec x, Vec y, Vec z) {
        VEC_EACH(j, z) Vec_data(z)[j] = Vec_data(y)[j];
        VEC_EACH(i, x) MAT_ROW(k, a, i) Vec_data(z)[Mat_indices(a)[k]] += Vec_data(x)[i] * Mat_values(a)[k];
        return 0;
      }

  - name: MatResidual
    tuned: false
    means: |
      PetscErrorCode MatResidual(Mat a, Vec b, Vec x, Vec r) {
        MatMult(a, x, r);
        return VecAYPX(r, -1, b);
      }
