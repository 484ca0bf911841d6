/* Graphs and vectors for the programs beside this file, and the printing of what they leave. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __cplusplus
extern "C" {
#endif
#include <GraphBLAS.h>
#ifdef __cplusplus
}
#endif

#ifndef VERTICES
#define VERTICES 300
#endif

/* Each object starts the numbers anew, since compilers differ in the order of a call's arguments. */
static uint64_t state, sections;

static inline double unit(void)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) / 9007199254740992.0;
}

/* With hubs, and with empty rows and columns. Weights are whole numbers from 1 to 8, times `scale`. */
static inline GrB_Matrix graph(GrB_Type type, GrB_Index rows, GrB_Index columns, double scale)
{
    GrB_Matrix a;
    state = sections + (uint64_t)(1000 * scale);
    GrB_Matrix_new(&a, type, rows, columns);
    GxB_Matrix_Option_set(a, GxB_SPARSITY_CONTROL, GxB_SPARSE);
    for (GrB_Index i = 0; i < rows; i++)
        for (int k = (int)(10 * (1 / sqrt(unit() + 1e-4) - 1) + 0.7); k > 0; k--) {
            double u = unit(), place = (double)(long)(u * u * u * (double)columns) * 0.6180339887498949;
            GrB_Index j = (GrB_Index)((place - (double)(long)place) * (double)columns);
            GrB_Matrix_setElement_FP64(a, scale * (int)(1 + 8 * unit()), i, j);
        }
    GrB_Matrix_wait(a, GrB_MATERIALIZE);
    return a;
}

/* Each position has an entry with this chance, and its value is below `most`. */
static inline GrB_Vector vector(GrB_Type type, GrB_Index n, double chance, double most)
{
    GrB_Vector v;
    state = sections + (uint64_t)(1000 * chance);
    GrB_Vector_new(&v, type, n);
    for (GrB_Index i = 0; i < n; i++)
        if (unit() < chance) GrB_Vector_setElement_FP64(v, most * unit(), i);
    GrB_Vector_wait(v, GrB_MATERIALIZE);
    return v;
}

/* The positions and values of its entries. */
static inline void show(GrB_Vector v)
{
    GrB_Index n, count;
    double places = 0, sum = 0, infinite = 0, value;
    GrB_Vector_size(&n, v);
    GrB_Vector_nvals(&count, v);
    for (GrB_Index i = 0; i < n; i++)
        if (GrB_Vector_extractElement_FP64(&value, v, i) == GrB_SUCCESS) {
            places += (double)(i * i % 1009);
            if (isfinite(value)) sum += value * (double)(1 + i % 7);
            else infinite += isnan(value) ? 1000 : 1;
        }
    printf("%lu %.17g %.17g %.17g\n", (unsigned long)count, places, sum, infinite);
}

static inline void section(const char *name)
{
    sections += 7919;
    printf("== %s\n", name);
}
