/* Each line that ends in a rule's name must be reported under that rule, with that text, and no other line. */
#include <assert.h>
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COLS 4
#define GEMV(m, n, a, lda, x, y) cblas_dgemv(CblasRowMajor, CblasNoTrans, m, n, 1, a, lda, x, 1, 0, y, 1)
void dgemv_(const char *, const int *, const int *, const double *, const double *, const int *, const double *,
            const int *, const double *, double *, const int *);
typedef struct { int n; double *a, *x, *y; } solver;
void touch(void *);
void change(void);
int global;
double *kept;

/* Overlap */
void in_place(int n, double *a, double *x) { GEMV(n, n, a, n, x, x); } // overlapping-arguments: one array for both `x` and `y`
void through_a_copy(int n, double *a, double *x)
{
    double *y = x;
    GEMV(n, n, a, n, x, y); // overlapping-arguments: `x` and `y`
}
void in_a_struct(solver *s)
{
    s->y = s->x;
    GEMV(s->n, s->n, s->a, s->n, s->x, s->y); // overlapping-arguments: `x` and `y`
}
void shifted(int n, double *x) { cblas_daxpy(n, 2, x, 1, x + 1, 1); } // overlapping-arguments: start 1 element apart
void halves(double *x) { cblas_dcopy(1000, x + 700, 1, x, 1); } // overlapping-arguments: start 700 elements apart
void by_one(int n, double *x) { cblas_dcopy(n, x, 1, &x[n - 1], 1); } // overlapping-arguments: start n - 1 elements
void slide(int n, double *x) { memcpy(x, x + 1, n * sizeof *x); } // overlapping-arguments: `dst` and `src`
void in_the_matrix(double *a, double *x) { GEMV(10, 10, a, 16, x, a + 68); } // overlapping-arguments: `a` and `y`
void square(int n, double *a)
{
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, a, n, 0, a, n); // overlapping-arguments: `a` and `c`
}
void any_transpose(enum CBLAS_TRANSPOSE t, int n, double alpha, double *a, double *x)
{
    cblas_dgemv(CblasRowMajor, t, n, n, alpha, a, n, x, 1, alpha, x, 1); // overlapping-arguments: `x` and `y`
}
void fortran(int n, double *a, double *x)
{
    int inc = 1;
    double one = 1;
    dgemv_("N", &n, &n, &one, a, &n, x, &inc, &one, x, &inc); // overlapping-arguments: `dgemv_` is given
}
static void apply(int n, double *a, double *x, double *y) { GEMV(n, n, a, n, x, y); }
void wrapped(int n, double *a, double *x) { apply(n, a, x, x); } // overlapping-arguments: which `apply` calls
void calls_a_faulty_helper(int n, double *a, double *x) { in_place(n, a, x); }

void same_vector(int n, double *x) { cblas_daxpy(n, 2, x, 1, x, 1); }
void adjacent(int n, double *x) { cblas_dcopy(n, x, 1, x + n, 1); }
void adjacent_numbers(double *x) { cblas_dcopy(700, x + 700, 1, x, 1); }
void interleaved(int n, double *z) { cblas_dcopy(n, z, 2, z + 1, 2); }
void far_apart(int n, double *x) { cblas_dcopy(n, x, 1, x + 100, 1); }
void one_element(double *x) { cblas_dcopy(1, x, 1, x + 1, 1); }
void at_most_one(int n, double *x) { if (n < 2) cblas_dcopy(n, x, 1, x + 1, 1); }
void empty(double *a, double *x) { GEMV(0, 0, a, 1, x, x); }
void in_the_padding(double *a, double *x) { GEMV(6, 10, a, 16, x, a + 74); }
void unread(int n, double *a, double *y) { cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 0, a, n, y, 1, 2, y, 1); }
void rows(int n, int i, int j, double *a) { cblas_dswap(n, a + i * n, 1, a + j * n, 1); }
void elimination(int n, double *a)
{
    for (int k = 0; k < n - 1; k++)
        cblas_dger(CblasColMajor, n - k - 1, n - k - 1, -1, a + k * n + k + 1, 1, a + (k + 1) * n + k, n,
                   a + (k + 1) * n + k + 1, n);
}
void swapped(int n, double *a, double *x, double *spare)
{
    double *y = x;
    for (int step = 0; step < 9; step++) {
        y = spare;
        GEMV(n, n, a, n, x, y);
        spare = x, x = y;
    }
}
void on_one_path(int n, double *a, double *x, double *spare)
{
    double *y = x;
    if (n > 3) y = spare;
    GEMV(n, n, a, n, x, y);
}
void changed_by_a_call(solver *s)
{
    s->y = s->x;
    change();
    GEMV(s->n, s->n, s->a, s->n, s->x, s->y);
}
void changed_through_an_alias(solver *s, solver *t)
{
    s->y = s->x;
    t->y = t->a + 1;
    GEMV(s->n, s->n, s->a, s->n, s->x, s->y);
}
void replaced_whole(solver *s, solver *t)
{
    s->y = s->x;
    *s = *t;
    GEMV(s->n, s->n, s->a, s->n, s->x, s->y);
}
static void careful(int n, double *a, double *x, double *y) { if (x != y) GEMV(n, n, a, n, x, y); }
static void optional(int n, double *a, double *x, double *y)
{
    if (global) return;
    GEMV(n, n, a, n, x, y);
}
void guarded(int n, double *a, double *x) { careful(n, a, x, x); optional(n, a, x, x); }

/* Invalid arguments */
void narrow(double *a, double *x, double *y) { GEMV(3, COLS, a, 3, x, y); } // invalid-argument: `n` is 4
void off_by_one(int n, double *a, double *x, double *y) { GEMV(n, n, a, n - 1, x, y); } // invalid-argument: `lda` is n - 1
void wide(int m, double *a, double *x, double *y)
{
    int n = 2 * m;
    printf("starting\n");
    GEMV(m, n, a, m, x, y); // invalid-argument: requires `lda >=
}
void in_a_branch(int m, int n, double *a, double *x, double *y)
{
    if (n > m)
        GEMV(m, n, a, m, x, y); // invalid-argument: `lda` is m
    else
        GEMV(m, n, a, m, x, y);
}
void negative(double *a, double *x, double *y) { GEMV(-1, 3, a, 3, x, y); } // invalid-argument: `m >= 0`, but `m` is -1
void by_address(double *a, double *x, double *y)
{
    int m = 8, n = 4, inc = 1;
    double one = 1;
    dgemv_("T", &m, &n, &one, a, &m, x, &inc, &one, y, &inc);
    dgemv_("T", &m, &n, &one, a, &n, x, &inc, &one, y, &inc); // invalid-argument: `lda` is 4
    dgemv_("X", &m, &n, &one, a, &m, x, &inc, &one, y, &inc); // invalid-argument: trans
}
void in_a_switch(int how, double *a, double *x, double *y)
{
    switch (how) {
    case 0: return;
    default: GEMV(3, 4, a, 3, x, y); // invalid-argument: `lda` is 3
    }
}
void excused(double *a, double *x, double *y)
{
    GEMV(3, 4, a, 3, x, y); // NOANNOPT(invalid-argument)
    GEMV(3, 4, a, 3, x, y); /* NOANNOPT(unused-result) */ // invalid-argument: `lda` is 3
}

void unknown_sizes(int m, int n, double *a, double *x, double *y) { GEMV(m, n, a, m, x, y); }
void dead_code(double *a, double *x, double *y) { if (COLS < 4) GEMV(3, COLS, a, 3, x, y); }
void beyond_the_meaning(double *x, double *y) { memset(x, 0xff, 20); memcpy(y, x, 3); }
void set_by_a_call(double *a, double *x, double *y)
{
    int lda = 0;
    touch(&lda);
    GEMV(3, 4, a, lda, x, y);
}
static void set(int *to) { *to = 4; }
void set_by_a_helper(double *a, double *x, double *y)
{
    int lda = 0, *p = &lda;
    set(p);
    GEMV(3, 4, a, lda, x, y);
    lda = 0;
    *p = 4;
    GEMV(3, 4, a, lda, x, y);
}
void set_by_scanf(double *a, double *x, double *y)
{
    int lda = 0;
    if (scanf("%d", &lda) == 1) GEMV(3, 4, a, lda, x, y);
}
void set_elsewhere(double *a, double *x, double *y)
{
    global = 0;
    change();
    GEMV(3, 4, a, global, x, y);
}
void set_in_a_loop(int n, double *a, double *x, double *y)
{
    int lda = 0;
    for (int i = 0; i < n; i++) {
        if (i) GEMV(3, 4, a, lda, x, y);
        lda = 4;
    }
}
void set_before_a_jump(double *a, double *x, double *y)
{
    int lda = 0, first = 1;
again:
    if (!first) GEMV(3, 4, a, lda, x, y);
    lda = 4;
    if (first--) goto again;
}
void set_before_a_break(int n, double *a, double *x, double *y)
{
    int lda = 0;
    while (1)
        if (lda++ > n) break;
    GEMV(3, 4, a, lda, x, y);
}
void wraps(unsigned n, double *a, double *x, double *y) { if (n - 1 >= n) GEMV(3, 4, a, 4 + n, x, y); }

/* Results */
void dropped(int n, double *x) { cblas_dnrm2(n, x, 1); } // unused-result: the result of `cblas_dnrm2`
double overwritten(int n, double *x, double *y)
{
    double d = cblas_ddot(n, x, 1, x, 1); // unused-result: in `d`
    d = cblas_ddot(n, y, 1, y, 1);
    return d;
}
void local_array(double *a, double *x)
{
    double y[3] = {0};
    GEMV(3, 4, a, 4, x, y); // unused-result: writes to `y`
}
void freed(int n, double *a, double *x)
{
    double *y = malloc(n * sizeof *y);
    if (!y) return;
    y[0] = 1;
    GEMV(n, n, a, n, x, y); // unused-result: writes to `y`
    free(y);
}

void on_purpose(int n, double *x) { (void)cblas_dnrm2(n, x, 1); }
void only_asserted(int n, double *x)
{
    double d = cblas_dnrm2(n, x, 1);
    assert(d > 0);
}
void in_another_build(double *a, double *x)
{
    double y[3], d = cblas_dnrm2(3, x, 1);
    d = d + cblas_dnrm2(3, a, 1);
    GEMV(3, 4, a, 4, x, y);
#ifdef VERBOSE
    printf("%g %g\n", y[0], d);
#endif
}
void published(int n, double *a, double *x)
{
    double *y = malloc(n * sizeof *y);
    kept = y;
    GEMV(n, n, a, n, x, y);
}
void handed_on(double *a, double *x)
{
    double y[3];
    touch(y);
    GEMV(3, 4, a, 4, x, y);
    change();
}
double read_next_time(int n, double *a, double *x)
{
    double y[3] = {0}, sum = 0, d = 0;
    for (int i = 0; i < n; i++) {
        sum += y[0] + d;
        GEMV(3, 4, a, 4, x, y);
        d = cblas_dnrm2(3, x, 1);
    }
    return sum;
}
void not_its_own(solver *s)
{
    double *y = s->y;
    GEMV(3, 4, s->a, 4, s->x, y);
}
void stays(double *a, double *x)
{
    static double y[3];
    GEMV(3, 4, a, 4, x, y);
}
