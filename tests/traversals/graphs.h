/* Graphs of several shapes, and digests of results. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int n, *ptr, *adj;
} graph;

typedef struct {
    size_t n, *first;
    uint32_t *to;
} wide_graph;

enum { SKEWED, UNDIRECTED, PATH, HOURGLASS, ISLANDS, TINY, SHAPES };

#define NEW(type, count) ((type *)calloc((size_t)(count), sizeof(type)))
#define KERNEL(name) printf("== %s\n", #name)
#define DIGEST(array, count) digest(array, (size_t)(count) * sizeof *(array))

static uint64_t random_state = 1;

static inline int random_below(int limit)
{
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (int)((random_state >> 33) % (unsigned)limit);
}

static inline void digest(const void *bytes, size_t count)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = sum * 31 + ((const unsigned char *)bytes)[i];
    printf("%u %u\n", sum >> 16, sum & 65535);
}

static inline void endpoints(int shape, int n, int k, int *from, int *to)
{
    *from = random_below(n), *to = random_below(n);
    if (shape == SKEWED)
        *from = random_below(*from + 1), *to = n - 1 - random_below(*to + 1);
    else if (shape == PATH)
        *from = k % (n - 1), *to = *from + 1;
    else if (shape == HOURGLASS) /* Levels of one vertex and of many take turns. */
        *to = *from % 3000 ? (*from / 3000 + 1) * 3000 % n : 0, *from = k % 2 ? *from : *from / 3000 * 3000,
        *to = k % 2 ? *to : *from + random_below(3000);
    else if (shape == ISLANDS)
        *to = *from < n / 2 ? *to / 2 : *from < n - 400 ? n / 2 + *to % (n / 2 - 400) : *from ^ 1;
}

static inline graph make_graph(int shape, int is_symmetric)
{
    const int n = shape == TINY ? 5 : shape == PATH ? 700 : 12000 + 64 * (shape == SKEWED) - (shape == UNDIRECTED);
    const int pairs = shape == TINY || shape == PATH ? n : 9 * n, m = pairs << is_symmetric;
    int *from = NEW(int, m), *to = NEW(int, m), *next = NEW(int, n);
    graph g = {n, NEW(int, n + 1), NEW(int, m)};
    for (int k = 0; k < m; k++) {
        if (k < pairs)
            endpoints(shape, n, k, from + k, to + k);
        else
            from[k] = to[k - pairs], to[k] = from[k - pairs];
        g.ptr[from[k] + 1]++;
    }
    for (int v = 0; v < n; v++)
        next[v] = g.ptr[v], g.ptr[v + 1] += g.ptr[v];
    for (int k = 0; k < m; k++)
        g.adj[next[from[k]]++] = to[k];
    free(from), free(to), free(next);
    return g;
}

static inline void free_graph(graph g)
{
    free(g.ptr), free(g.adj);
}
