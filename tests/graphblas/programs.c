/* Graph algorithms in GraphBLAS calls, each spelt in another way. */
#include "problem.h"

#ifndef STEPS
#define STEPS 11
#endif
#ifndef TIMED
#define TIMED(call) call
#endif

#define CHECK(call)                                \
    do {                                           \
        GrB_Info status = call;                    \
        if (status != GrB_SUCCESS) return status;  \
    } while (0)

int katz(GrB_Matrix a, double alpha, double beta, double tolerance, int most, GrB_Vector x)
{
    GrB_Index n;
    GrB_Vector y, gap;
    double moved = 1;
    int step = 0;
    GrB_Vector_size(&n, x);
    GrB_Vector_new(&y, GrB_FP64, n);
    GrB_Vector_new(&gap, GrB_FP64, n);
    GrB_assign(x, NULL, NULL, 0, GrB_ALL, n, NULL);
    while (step < most && moved > tolerance) {
        GrB_mxv(y, NULL, NULL, GrB_PLUS_TIMES_SEMIRING_FP64, a, x, NULL);
        GrB_apply(y, NULL, NULL, GrB_TIMES_FP64, y, alpha, NULL);
        GrB_assign(y, NULL, GrB_PLUS_FP64, beta, GrB_ALL, n, NULL);
        GrB_eWiseAdd(gap, NULL, NULL, GrB_MINUS_FP64, y, x, NULL);
        GrB_apply(gap, NULL, NULL, GrB_ABS_FP64, gap, NULL);
        GrB_reduce(&moved, NULL, GrB_MAX_MONOID_FP64, gap, NULL);
        GrB_assign(x, NULL, NULL, y, GrB_ALL, n, NULL);
        step++;
    }
    GrB_free(&y);
    GrB_free(&gap);
    return step;
}

static GrB_Info normalize(GrB_Vector v, GrB_Vector squares, GrB_Monoid sum)
{
    double total;
    CHECK(GrB_Vector_eWiseMult_BinaryOp(squares, NULL, NULL, GrB_TIMES_FP64, v, v, NULL));
    CHECK(GrB_Vector_reduce_FP64(&total, NULL, sum, squares, NULL));
    return GrB_Vector_apply_BinaryOp2nd_FP64(v, NULL, NULL, GrB_DIV_FP64, v, sqrt(total), NULL);
}

typedef struct {
    GrB_Matrix links;
    GrB_Vector hubs, authorities, work;
} web;

GrB_Info hits(const web *w, long rounds)
{
    for (long round = 0; round < rounds; round++) {
        CHECK(GrB_mxv(w->authorities, NULL, NULL, GxB_PLUS_SECOND_FP64, w->links, w->hubs, GrB_DESC_T0));
        CHECK(normalize(w->authorities, w->work, GrB_PLUS_MONOID_FP64));
        CHECK(GrB_mxv(w->hubs, NULL, NULL, GxB_PLUS_SECOND_FP64, w->links, w->authorities, GrB_DESC_R));
        CHECK(normalize(w->hubs, w->work, GrB_PLUS_MONOID_FP64));
    }
    return GrB_SUCCESS;
}

float power(GrB_Matrix a, GrB_Vector *x, GrB_Vector *y, int steps)
{
    GrB_Vector now = *x, next = *y;
    GrB_Semiring ring = GrB_PLUS_TIMES_SEMIRING_FP32;
    float largest = 0;
    for (int k = 0; k < steps; k++) {
        GrB_vxm(next, GrB_NULL, GrB_NULL, ring, now, a, GrB_DESC_T1);
        GrB_reduce(&largest, GrB_NULL, GrB_MAX_MONOID_FP32, next, GrB_NULL);
        GrB_apply(next, GrB_NULL, GrB_NULL, GrB_TIMES_FP32, 1 / largest, next, GrB_NULL);
        GrB_Vector held = now;
        now = next;
        next = held;
    }
    *x = now;
    *y = next;
    return largest;
}

GrB_Info shortest(GrB_Matrix a, GrB_Vector distance, int most, int *rounds)
{
    GrB_Vector old = NULL, differs = NULL;
    GrB_Index n;
    CHECK(GrB_Matrix_nrows(&n, a));
    CHECK(GrB_Vector_new(&old, GrB_FP64, n));
    CHECK(GrB_Vector_new(&differs, GrB_BOOL, n));
    int k;
    for (k = 0; k < most; k++) {
        bool has_changed = false;
        CHECK(GrB_Vector_assign(old, NULL, NULL, distance, GrB_ALL, n, NULL));
        CHECK(GrB_vxm(distance, NULL, GrB_MIN_FP64, GrB_MIN_PLUS_SEMIRING_FP64, distance, a, NULL));
        CHECK(GrB_Vector_eWiseAdd_BinaryOp(differs, NULL, NULL, GrB_NE_FP64, old, distance, NULL));
        CHECK(GrB_Vector_reduce_BOOL(&has_changed, NULL, GrB_LOR_MONOID_BOOL, differs, NULL));
        if (!has_changed) break;
    }
    *rounds = k;
    GrB_Vector_free(&old);
    GrB_Vector_free(&differs);
    return GrB_SUCCESS;
}

void relax(GrB_Matrix a, GrB_Vector distance, int rounds)
{
    for (int k = 0; k < rounds; k++) GrB_mxv(distance, NULL, GrB_MIN_INT32, GrB_MIN_PLUS_SEMIRING_INT32, a, distance, NULL);
}

int labels(GrB_Matrix a, GrB_Vector label)
{
    GrB_Index n, changes;
    GrB_Vector least, lower;
    int rounds = 0;
    GrB_Vector_size(&n, label);
    GrB_Vector_new(&least, GrB_UINT64, n);
    GrB_Vector_new(&lower, GrB_BOOL, n);
    do {
        GrB_mxv(least, NULL, NULL, GrB_MIN_SECOND_SEMIRING_UINT64, a, label, NULL);
        GrB_eWiseMult(lower, NULL, NULL, GrB_LT_UINT64, least, label, NULL);
        GrB_assign(label, lower, NULL, least, GrB_ALL, n, NULL);
        GrB_reduce(&changes, NULL, GrB_PLUS_MONOID_INT64, lower, NULL);
        rounds++;
    } while (changes > 0);
    GrB_free(&least);
    GrB_free(&lower);
    return rounds;
}

/* The values at `fixed` stay. */
void spread(GrB_Matrix a, GrB_Vector fixed, GrB_Vector trust, GrB_Descriptor how, int rounds)
{
    while (rounds-- > 0) {
        GrB_mxv(trust, fixed, GrB_MAX_FP64, GrB_MAX_TIMES_SEMIRING_FP64, a, trust, how);
        GrB_Vector_apply_BinaryOp1st_FP64(trust, fixed, NULL, GrB_TIMES_FP64, 0.99, trust, GrB_DESC_SC);
    }
}

int dangling(GrB_Matrix at, GrB_Vector degree, GrB_Vector rank, int most)
{
    GrB_Index n;
    GrB_Vector share, sinks;
    int step;
    GrB_Vector_size(&n, rank);
    GrB_Vector_new(&share, GrB_FP64, n);
    GrB_Vector_new(&sinks, GrB_FP64, n);
    for (step = 0; step < most; step++) {
        GrB_Vector before;
        double lost = 0, moved = 0;
        GrB_Vector_dup(&before, rank);
        GrB_assign(sinks, degree, NULL, rank, GrB_ALL, n, GrB_DESC_RSC);
        GrB_reduce(&lost, NULL, GrB_PLUS_MONOID_FP64, sinks, NULL);
        GrB_eWiseMult(share, NULL, NULL, GrB_TIMES_FP64, rank, degree, NULL);
        GrB_assign(rank, NULL, NULL, (0.15 + 0.85 * lost) / (double)n, GrB_ALL, n, NULL);
        GrB_vxm(rank, NULL, GrB_PLUS_FP64, GxB_PLUS_FIRST_FP64, share, at, GrB_DESC_T1);
        GrB_assign(before, NULL, GrB_MINUS_FP64, rank, GrB_ALL, n, NULL);
        GrB_apply(before, NULL, NULL, GrB_ABS_FP64, before, NULL);
        GrB_reduce(&moved, NULL, GrB_PLUS_MONOID_FP64, before, NULL);
        GrB_free(&before);
        if (moved < 1e-30) break;
    }
    GrB_free(&share);
    GrB_free(&sinks);
    return step;
}

void reach(GrB_Matrix a, GrB_Vector seen, GrB_Index *counts, int hops)
{
    for (int hop = 0; hop < hops; hop++) {
        GrB_vxm(seen, NULL, GrB_LOR, GrB_LOR_LAND_SEMIRING_BOOL, seen, a, GrB_DESC_T1);
        GrB_Vector_nvals(&counts[hop], seen);
    }
}

int search(GrB_Matrix a, GrB_Vector level, GrB_Vector front)
{
    GrB_Index n, count = 1;
    int depth;
    GrB_Vector_size(&n, level);
    for (depth = 1; count > 0; depth++) {
        GrB_assign(level, front, NULL, depth, GrB_ALL, n, GrB_DESC_S);
        GrB_vxm(front, level, NULL, GrB_LOR_LAND_SEMIRING_BOOL, front, a, GrB_DESC_RSC);
        GrB_Vector_nvals(&count, front);
    }
    return depth;
}

// NOANNOPTBEGIN
int main(void)
{
    const GrB_Index n = VERTICES;
    GrB_Index counts[STEPS];
    GrB_Descriptor how;
    int rounds;
    GrB_init(GrB_NONBLOCKING);
    GrB_Matrix weights = graph(GrB_FP64, n, n, 0.125), pattern = graph(GrB_BOOL, n, n, 1);
    GrB_Matrix singles = graph(GrB_FP32, n, n, 0.125), lengths = graph(GrB_INT32, n, n, 1);
    GrB_Vector x = vector(GrB_FP64, n, 0, 1), y;

    section("katz");
    TIMED(rounds = katz(weights, 0.08, 1, 1e-9, STEPS, x));
    printf("%d\n", rounds);
    show(x);

    for (int has_holes = 0; has_holes < 2; has_holes++) {
        double chance = has_holes ? 0.6 : 1;
        section("hits");
        web w = {pattern, vector(GrB_FP64, n, chance, 1), vector(GrB_FP64, n, 0, 1), vector(GrB_FP64, n, 0, 1)};
        TIMED(rounds = hits(&w, STEPS));
        printf("%d\n", rounds);
        show(w.hubs), show(w.authorities), show(w.work);

        section("power");
        float largest;
        x = vector(GrB_FP32, n, chance, 1), y = vector(GrB_FP32, n, 0, 1);
        TIMED(largest = power(singles, &x, &y, STEPS));
        printf("%.9g\n", largest);
        show(x), show(y);

        section("shortest");
        x = vector(GrB_FP64, n, 0, 1);
        if (!has_holes) GrB_Vector_assign_FP64(x, NULL, NULL, INFINITY, GrB_ALL, n, NULL);
        for (GrB_Index source = 0; source < 3; source++) GrB_Vector_setElement_FP64(x, 0, source);
        TIMED(shortest(weights, x, 1000, &rounds));
        printf("%d\n", rounds);
        show(x);

        section("relax");
        x = vector(GrB_INT32, n, chance, 1e6);
        TIMED(relax(lengths, x, STEPS));
        show(x);

        section("labels");
        x = vector(GrB_UINT64, n, chance, 1e9);
        if (!has_holes) GrB_Vector_setElement_UINT64(x, 0, 0);
        TIMED(rounds = labels(pattern, x));
        printf("%d\n", rounds);
        show(x);

        section("spread");
        GrB_Descriptor_new(&how);
        GrB_Descriptor_set(how, GrB_MASK, GrB_COMP);
        if (has_holes) GrB_Descriptor_set(how, GrB_INP0, GrB_TRAN);
        x = vector(GrB_FP64, n, chance, 1), y = vector(GrB_BOOL, n, 0.2, 1);
        TIMED(spread(weights, y, x, how, STEPS));
        show(x), show(y);

        section("dangling");
        x = vector(GrB_FP64, n, 1, 2.0 / (double)n), y = vector(GrB_FP64, n, chance, 0.1);
        TIMED(rounds = dangling(pattern, y, x, STEPS));
        printf("%d\n", rounds);
        show(x), show(y);

        section("reach");
        x = vector(GrB_BOOL, n, has_holes ? 0.2 : 1, 1);
        TIMED(reach(pattern, x, counts, STEPS));
        printf("%lu %lu\n", (unsigned long)counts[0], (unsigned long)counts[STEPS - 1]);
        show(x);
    }

    section("search");
    x = vector(GrB_INT32, n, 0, 1), y = vector(GrB_BOOL, n, 0.01, 1);
    TIMED(rounds = search(pattern, x, y));
    printf("%d\n", rounds);
    show(x);
    return GrB_finalize();
}
// NOANNOPTEND
