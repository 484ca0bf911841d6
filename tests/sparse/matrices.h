/* Square matrices with each kind of structure, held in every layout that the kernels read. */
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef REAL
#define REAL double
#endif
typedef REAL real;

enum { BANDS, STENCIL, BLOCKS_2, BLOCKS_3, BLOCKS_4, SCATTERED, WIDE, ONE_LONG_ROW, TINY, EMPTY, KINDS, MESH, HUGE_BANDS };

typedef struct {
    int n, nnz;
    int *ptr, *col, *row, *count, *ptr1, *col1, *ell_col;
    long *ptr64, *col64;
    size_t *uptr, *ucol;
    real *val, *ell_val, **row_val;
    int **row_col;
} matrix;

static unsigned long state = 1;
static int below(int n)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (int)((state >> 33) % (unsigned long)n);
}

#define NEW(type, n) ((type *)calloc((size_t)(n) + 1, sizeof(type)))

static void add(matrix *a, int i, int j, real value)
{
    if (j < 0 || j >= a->n) return;
    a->row[a->nnz] = i;
    a->col[a->nnz] = j;
    a->val[a->nnz++] = value ? value : (real)(below(2001) - 1000) / 30011;
}

static void add_row(matrix *a, int kind, int i)
{
    static const int offsets[] = {-70, -9, -1, 0, 1, 2, 33, 34};
    const int side = kind - BLOCKS_2 + 2;
    int k;
    if (kind == BANDS || kind == STENCIL || kind == HUGE_BANDS) {
        for (k = 0; k < 8; k++)
            if (k != 2 || i % 50) add(a, i, i + offsets[k], kind == STENCIL ? (real)(k == 3 ? 0.5 : -0.0625) : 0);
        if (kind == BANDS && !below(25)) add(a, i, below(a->n), 0);
    } else if (kind >= BLOCKS_2 && kind <= BLOCKS_4) {
        const int node = i / side;
        for (k = 0; k < side * (2 + node % 4); k++) add(a, i, (node * node * (k / side + 3) % (a->n / side)) * side + k % side, 0);
    } else if (kind == MESH) { /* Long lines, few levels. */
        if (i >= 15000) for (k = -2; k <= 2; k++) add(a, i, i / 15000 * 15000 - 15000 + (i + k + 15000) % 15000, 0);
        if (i % 100) add(a, i, i - 1, 0);
        add(a, i, i, 2);
    } else if (kind != EMPTY) {
        for (k = kind == ONE_LONG_ROW && i % 700 == 5 ? 9000 : below(kind == WIDE ? 4 : 12); k > 0; k--) add(a, i, below(a->n), 0);
    }
}

static matrix *make(int kind)
{
    matrix *a = NEW(matrix, 1);
    const int n = kind == WIDE ? 70001 : kind == TINY ? 5 : kind == MESH ? 90000 : kind == HUGE_BANDS ? 280001 : 1900 + kind;
    const int room = (n > 9999 ? 8 : 24) * n;
    int i, k;
    a->n = n;
    a->ptr = NEW(int, n), a->count = NEW(int, n), a->ptr1 = NEW(int, n), a->ptr64 = NEW(long, n), a->uptr = NEW(size_t, n);
    a->col = NEW(int, room), a->row = NEW(int, room), a->val = NEW(real, room);
    for (i = 0; i < n; i++) {
        add_row(a, kind, i);
        a->ptr[i + 1] = a->nnz;
    }
    a->col1 = NEW(int, a->nnz), a->col64 = NEW(long, a->nnz), a->ucol = NEW(size_t, a->nnz);
    a->row_val = NEW(real *, n), a->row_col = NEW(int *, n), a->ell_col = NEW(int, 4 * n), a->ell_val = NEW(real, 4 * n);
    for (i = 0; i <= n; i++) a->ptr1[i] = a->ptr[i] + 1, a->ptr64[i] = a->ptr[i], a->uptr[i] = (size_t)a->ptr[i];
    for (k = 0; k < a->nnz; k++) a->col1[k] = a->col[k] + 1, a->col64[k] = a->col[k], a->ucol[k] = (size_t)a->col[k];
    for (i = 0; i < n; i++) {
        a->count[i] = a->ptr[i + 1] - a->ptr[i];
        a->row_val[i] = a->val + a->ptr[i], a->row_col[i] = a->col + a->ptr[i];
        for (k = 0; k < 4; k++) {
            a->ell_col[4 * i + k] = k < a->count[i] ? a->row_col[i][k] : -1;
            a->ell_val[4 * i + k] = k < a->count[i] ? a->row_val[i][k] : 0;
        }
    }
    return a;
}

static void drop(matrix *a)
{
    free(a->ptr), free(a->col), free(a->row), free(a->count), free(a->ptr1), free(a->col1), free(a->ell_col);
    free(a->ptr64), free(a->col64), free(a->uptr), free(a->ucol), free(a->val), free(a->ell_val);
    free(a->row_val), free(a->row_col), free(a);
}

static real *numbers(int n)
{
    real *x = NEW(real, n);
    while (n-- > 0) x[n] = (real)(below(2001) - 1000) / 1009;
    return x;
}

/* With EXACT, a hash of the bits. */
static void show(const real *x, int n)
{
    unsigned long hash = 0;
    double sum = 0;
    int i;
    for (i = 0; i < n; i++) {
        const double value = x[i] != x[i] ? 0.123 : (double)x[i];
        unsigned long bits;
        __builtin_memcpy(&bits, &value, 8);
        hash = (hash ^ bits ^ bits >> 32) * 1099511628211UL;
        sum += isinf(value) ? 7 : value * (i % 13 + 1);
    }
#ifdef EXACT
    sum = (double)(hash >> 44);
#endif
    printf("%.17g\n", sum);
}
