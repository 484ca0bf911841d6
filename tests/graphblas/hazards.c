/* Legal GraphBLAS programs on which a careless rewrite goes wrong. Each section of `main` names what it tries. */
#include "problem.h"

enum { ROUNDS = 9 };

#define TRY(call)                           \
    do {                                    \
        info = (call);                      \
        if (info != GrB_SUCCESS) goto done; \
    } while (0)

GrB_Info smooth(GrB_Matrix a, GrB_Vector bias, GrB_Vector x, double *sums, int rounds)
{
    GrB_Vector y = NULL;
    GrB_Index n;
    GrB_Info info;
    TRY(GrB_Vector_size(&n, x));
    TRY(GrB_Vector_new(&y, GrB_FP64, n));
    for (int k = 0; k < rounds; k++) {
        TRY(GrB_mxv(y, NULL, NULL, GrB_PLUS_TIMES_SEMIRING_FP64, a, x, NULL));
        TRY(GrB_Vector_eWiseAdd_BinaryOp(x, NULL, NULL, GrB_MINUS_FP64, y, bias, NULL));
        TRY(GrB_Vector_reduce_FP64(&sums[k], NULL, GrB_PLUS_MONOID_FP64, x, NULL));
    }
done:
    GrB_Vector_free(&y);
    return info;
}

/* Each iteration's vector becomes the next one's input. */
GrB_Vector renewed(GrB_Matrix a, GrB_Vector x, int rounds)
{
    for (int k = 0; k < rounds; k++) {
        GrB_Vector y;
        GrB_Vector_new(&y, GrB_FP64, VERTICES);
        GrB_mxv(y, NULL, NULL, GxB_PLUS_SECOND_FP64, a, x, NULL);
        GrB_Vector_free(&x);
        x = y;
    }
    return x;
}

/* The last copy outlives the loop. */
GrB_Vector kept(GrB_Matrix a, GrB_Vector x, int rounds)
{
    GrB_Vector last = NULL;
    for (int k = 0; k < rounds; k++) {
        GrB_Vector_dup(&last, x);
        GrB_mxv(x, NULL, GrB_MAX_FP64, GxB_MAX_SECOND_FP64, a, last, NULL);
    }
    return last;
}

/* The test has an effect, so it may not be made twice. */
int counted(GrB_Matrix a, GrB_Vector x, int left, double *most)
{
    int rounds = 0;
    while (rounds < 100 && left-- > 0) {
        GrB_mxv(x, NULL, NULL, GxB_MAX_SECOND_FP64, a, x, NULL);
        GrB_Vector_reduce_FP64(most, NULL, GrB_MAX_MONOID_FP64, x, NULL);
        rounds++;
    }
    return 100 * rounds + left;
}

/* The work vector is looked at afterwards. */
double inspected(GrB_Matrix a, GrB_Vector x, int rounds)
{
    GrB_Vector y;
    double sum = 0;
    GrB_Vector_new(&y, GrB_FP64, VERTICES);
    for (int k = 0; k < rounds; k++) {
        GrB_mxv(y, NULL, NULL, GxB_PLUS_SECOND_FP64, a, x, NULL);
        GrB_Vector_apply_BinaryOp2nd_FP64(x, NULL, NULL, GrB_DIV_FP64, y, 10, NULL);
    }
    GrB_Vector_reduce_FP64(&sum, NULL, GrB_PLUS_MONOID_FP64, y, NULL);
    GrB_Vector_free(&y);
    return sum;
}

void chosen(GrB_Matrix a, GrB_Vector x, GrB_Semiring ring, int rounds)
{
    for (int k = 0; k < rounds; k++) GrB_mxv(x, NULL, NULL, ring, a, x, NULL);
}

/* NOANNOPTBEGIN */
static void run(const char *name, GrB_Matrix a, GrB_Vector bias, GrB_Vector x, int rounds)
{
    double sums[ROUNDS] = {0};
    section(name);
    printf("%d\n", (int)smooth(a, bias, x, name[0] == '0' ? NULL : sums, rounds));
    printf("%.17g %.17g\n", sums[0], sums[ROUNDS - 1]);
    show(x);
}

static GrB_Vector full(void)
{
    return vector(GrB_FP64, VERTICES, 1, 1);
}

int main(void)
{
    const GrB_Index n = VERTICES;
    GrB_Matrix a, other;
    GrB_Vector x;
    GrB_Type own;
    int formats;
    double most;
    GrB_init(GrB_NONBLOCKING);
    GxB_Global_Option_set(GxB_GLOBAL_NTHREADS, 1);
    a = graph(GrB_FP64, n, n, 0.01);
    GrB_Type_new(&own, sizeof(double));

    run("plain", a, full(), full(), ROUNDS);
    run("holes", a, vector(GrB_FP64, n, 0.3, 1), vector(GrB_FP64, n, 0.5, 1), ROUNDS);
    run("no-bias", a, vector(GrB_FP64, n, 0, 1), full(), ROUNDS);
    x = full();
    GrB_Vector_assign_FP64(x, NULL, NULL, 0.5, GrB_ALL, n, NULL);
    run("uniform", a, x, full(), ROUNDS);
    x = full();
    GrB_Vector_removeElement(x, 5), GrB_Vector_setElement_FP64(x, 7, 6);
    GxB_Vector_Option_set(x, GxB_SPARSITY_CONTROL, GxB_SPARSE);
    run("pending", a, full(), x, ROUNDS);
    GxB_Vector_Option_get(x, GxB_SPARSITY_STATUS, &formats);
    printf("%d\n", formats);
    GrB_Matrix_dup(&other, a);
    GxB_Matrix_Option_set(other, GxB_FORMAT, GxB_BY_COL);
    run("by-columns", other, full(), full(), ROUNDS);
    GrB_Matrix_apply_BinaryOp1st_FP64(other, NULL, NULL, GrB_FIRST_FP64, 0.05, a, NULL);
    run("iso", other, full(), vector(GrB_FP64, n, 0.5, 1), ROUNDS);
    run("bytes", graph(GrB_INT8, n, n, 1), full(), full(), ROUNDS);
    GrB_Matrix_dup(&other, a);
    for (GrB_Index i = 1; i < n; i += 20) GrB_Matrix_setElement_FP64(other, INFINITY, i, 0);
    GrB_Matrix_apply(other, NULL, NULL, GrB_ABS_FP64, other, NULL);
    for (GrB_Index j = 0; j < n; j++) GrB_Matrix_removeElement(other, 0, j);
    x = full(), GrB_Vector_removeElement(x, 0);
    run("infinity-times-nothing", other, vector(GrB_FP64, n, 0, 1), x, ROUNDS);
    x = vector(GrB_FP64, n, 0, 1), GrB_Vector_assign_FP64(x, NULL, NULL, 0, GrB_ALL, n, NULL), GrB_Vector_removeElement(x, 0);
    run("zeros", a, vector(GrB_FP64, n, 0, 1), x, ROUNDS);

    run("few", a, full(), full(), 2);
    x = full();
    run("same", a, x, x, ROUNDS);
    run("singles", a, vector(GrB_FP32, n, 1, 1), full(), ROUNDS);
    run("short", a, vector(GrB_FP64, n - 1, 1, 1), full(), ROUNDS);
    run("oblong", graph(GrB_FP64, n, n + 1, 1), full(), full(), ROUNDS);
    run("null", a, NULL, full(), ROUNDS);
    run("0-sums", a, full(), full(), ROUNDS);
    run("empty", a, vector(GrB_FP64, n, 0, 1), vector(GrB_FP64, n, 0, 1), ROUNDS);
    GrB_Vector_new(&x, own, n);
    run("own-type", a, x, full(), ROUNDS);
    GrB_Matrix_dup(&other, a);
    GxB_Matrix_Option_set(other, GxB_SPARSITY_CONTROL, GxB_BITMAP);
    run("bitmap", other, full(), full(), ROUNDS);

    section("renewed");
    show(renewed(a, full(), ROUNDS));
    section("kept");
    show(kept(a, x = full(), ROUNDS)), show(x);
    section("counted");
    printf("%d\n", counted(a, x = full(), ROUNDS, &most)), show(x);
    printf("%.17g\n", most);
    section("no-numbers");
    GrB_Vector_assign_FP64(x, x, NULL, NAN, GrB_ALL, n, NULL);
    printf("%d\n", counted(a, x, ROUNDS, &most)), show(x);
    section("inspected");
    printf("%.17g\n", inspected(a, x = full(), ROUNDS)), show(x);
    section("chosen");
    chosen(a, x = full(), GrB_MAX_TIMES_SEMIRING_FP64, ROUNDS), show(x);
    return GrB_finalize();
}
/* NOANNOPTEND */
