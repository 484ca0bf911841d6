#include <limits.h>
#include <math.h>

#include "graphs.h"

void propagate(const graph *g, int *label)
{
    int changed = 1;
    for (int v = 0; v < g->n; v++)
        label[v] = v;
    while (changed) {
        changed = 0;
        for (int u = 0; u < g->n; u++)
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++)
                if (label[g->adj[e]] < label[u]) {
                    label[u] = label[g->adj[e]];
                    changed = 1;
                }
    }
}

void propagate_best(int n, const int *ptr, const int *adj, int *label)
{
    int changes;
    do {
        changes = 0;
        for (int u = 0; u < n; u++) {
            int best = label[u];
            for (int e = ptr[u]; e < ptr[u + 1]; e++)
                best = label[adj[e]] > best ? label[adj[e]] : best;
            if (best != label[u]) {
                label[u] = best;
                changes++;
            }
        }
    } while (changes > 0);
}

void both_ways(int m, const int *from, const int *to, unsigned *comp)
{
    for (;;) {
        _Bool again = 0;
        for (int e = 0; e < m; e++) {
            unsigned a = comp[from[e]], b = comp[to[e]];
            if (a < b) {
                comp[to[e]] = a;
                again = 1;
            } else if (b < a) {
                comp[from[e]] = b;
                again = 1;
            }
        }
        if (!again)
            break;
    }
}

typedef struct { int from, to, cost; } edge;

int bellman_ford(int n, int m, const edge *edges, int source, int *dist)
{
    for (int v = 0; v < n; v++)
        dist[v] = INT_MAX;
    dist[source] = 0;
    for (int round = 1; round < n; round++) {
        int relaxed = 0;
        for (int e = 0; e < m; e++) {
            int u = edges[e].from, v = edges[e].to;
            if (dist[u] != INT_MAX && dist[u] + edges[e].cost < dist[v]) {
                dist[v] = dist[u] + edges[e].cost;
                relaxed = 1;
            }
        }
        if (!relaxed)
            break;
    }
    for (int e = 0; e < m; e++)
        if (dist[edges[e].from] != INT_MAX && dist[edges[e].from] + edges[e].cost < dist[edges[e].to])
            return -1;
    return 0;
}

void shortest(const graph *g, const double *length, int source, double *dist)
{
    int changed = 1;
    for (int v = 0; v < g->n; v++)
        dist[v] = INFINITY;
    dist[source] = 0;
    for (int round = 0; round < g->n && changed; round++) {
        changed = 0;
        for (int u = 0; u < g->n; u++) {
            if (dist[u] == INFINITY)
                continue;
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++) {
                double through = dist[u] + length[e];
                if (through < dist[g->adj[e]]) {
                    dist[g->adj[e]] = through;
                    changed = 1;
                }
            }
        }
    }
}

void smaller_of_both(const graph *g, long *label)
{
    int done = 0;
    while (!done) {
        done = 1;
        for (int u = 0; u < g->n; u++)
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++) {
                int v = g->adj[e];
                if (label[u] != label[v]) {
                    long least = label[u] < label[v] ? label[u] : label[v];
                    label[u] = least;
                    label[v] = least;
                    done = 0;
                }
            }
    }
}

/* Every round is run. `cost` may be so large that the sums wrap. */
void all_rounds(int n, int m, const int *from, const int *to, const unsigned *cost, unsigned *dist)
{
    for (int round = 0; round < n - 1; round++)
        for (int e = 0; e < m; e++)
            if (dist[from[e]] < UINT_MAX) {
                unsigned through = dist[from[e]] + cost[e];
                dist[to[e]] = through < dist[to[e]] ? through : dist[to[e]];
            }
}

/* Tells whether it came to rest. */
int pulled(const graph *g, const float *length, int most_rounds, float *dist)
{
    for (int round = 0; round < most_rounds; round++) {
        int updates = 0;
        for (int v = 0; v < g->n; v++)
            for (int e = g->ptr[v]; e < g->ptr[v + 1]; e++)
                if (dist[v] > length[e] + dist[g->adj[e]]) {
                    dist[v] = length[e] + dist[g->adj[e]];
                    updates++;
                }
        if (updates == 0)
            return 1;
    }
    return 0;
}

#include "run_relaxations.h"
