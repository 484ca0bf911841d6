/* Searches and relaxations that show their order, and inputs on which a guard must fail.
 * A comment above a function gives the reason for which it is left alone. */
#include <limits.h>

#include "graphs.h"

#define GRAPH int n, const int *ptr, const int *adj
#define EDGES(u) for (int e = ptr[u]; e < ptr[u + 1]; e++)

/* refused: `parent[v]` */
int parents(GRAPH, int *parent, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0;
    for (int v = 0; v < n; v++)
        parent[v] = -1;
    parent[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (parent[adj[e]] < 0) parent[adj[e]] = u, queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

/* refused: other code can read the queue */
int order_handed_out(GRAPH, int *level, int *queue)
{
    int head = 0, tail = 0;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (level[adj[e]] < 0) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    return tail;
}

/* refused: uses the queue again */
int last_vertex(GRAPH, int *level, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0, last;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (level[adj[e]] < 0) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    last = queue[tail - 1];
    free(queue);
    return last;
}

/* refused: a position in the queue */
int numbered(GRAPH, int *rank, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0;
    for (int v = 0; v < n; v++)
        rank[v] = -1;
    rank[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (rank[adj[e]] < 0) rank[adj[e]] = tail, queue[tail++] = adj[e];
    }
    free(queue);
    return 0;
}

/* refused: `most` */
int farthest_vertex(GRAPH, int *level, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0, farthest = 0, most = 0;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        if (level[u] > most)
            farthest = u, most = level[u];
        EDGES(u) if (level[adj[e]] < 0) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    free(queue);
    return farthest;
}

/* refused: may end early */
int stops_at_target(GRAPH, int *level, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        if (u == n / 2)
            break;
        EDGES(u) if (level[adj[e]] < 0) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

/* refused: its sources may differ */
int nearest_source(GRAPH, int *owner, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0;
    for (int v = 0; v < n; v++)
        owner[v] = -1;
    for (int s = 0; s < 4; s++)
        owner[s] = s, queue[tail++] = s;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (owner[adj[e]] < 0) owner[adj[e]] = owner[u], queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

/* refused: must keep its order */
int real_sum(GRAPH, int *level, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0;
    float sum = 0;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        sum += (float)u;
        EDGES(u) if (level[adj[e]] < 0) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    free(queue);
    return (int)sum;
}

/* refused: exactly the entries */
int beam(GRAPH, int *level, int *unused)
{
    int *now = malloc(n * sizeof(int)), *next = malloc(n * sizeof(int)), size = 1;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, now[0] = 0;
    while (size > 0) {
        int found = 0, *held = now;
        for (int i = 0; i < size; i++)
            EDGES(now[i]) if (level[adj[e]] < 0) level[adj[e]] = level[now[i]] + 1, next[found++] = adj[e];
        now = next, next = held, size = found - found / 4;
    }
    free(now), free(next);
    return 0;
}

/* The marks wrap on a long path. refused: may leave `level` unset */
int narrow_levels(GRAPH, int *out, int *unused)
{
    int *queue = malloc(3 * n * sizeof *queue), head = 0, tail = 0;
    unsigned char *level = (unsigned char *)out;
    for (int v = 0; v < n; v++)
        level[v] = 255;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (level[adj[e]] == 255) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

/* The source looks unvisited. refused: may leave `level` unset */
int unmarked_source(GRAPH, int *level, int *unused)
{
    int *queue = malloc((n + 1) * sizeof *queue), head = 0, tail = 0;
    for (int v = 0; v < n; v++)
        level[v] = 0;
    level[0] = 0, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (level[adj[e]] == 0) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

/* refused: the order of the stack */
int depths_in_a_stack(GRAPH, int *level, int *unused)
{
    int *stack = malloc(n * sizeof *stack), top = 0;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[0] = 0, stack[top++] = 0;
    while (top) {
        int u = stack[--top];
        EDGES(u) if (level[adj[e]] < 0) level[adj[e]] = level[u] + 1, stack[top++] = adj[e];
    }
    free(stack);
    return 0;
}

/* refused: is not cleared */
int one_component(GRAPH, int *label, int *unused)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = 0;
    label[0] = 1, queue[tail++] = 0;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (label[adj[e]] == 0) label[adj[e]] = 1, queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

/* refused: how many rounds */
int counted_rounds(GRAPH, int *label, int *unused)
{
    int rounds = 0, changed = 1;
    for (int v = 0; v < n; v++)
        label[v] = v;
    while (changed) {
        changed = 0, rounds++;
        for (int u = 0; u < n; u++)
            EDGES(u) if (label[u] < label[adj[e]]) label[adj[e]] = label[u], changed = 1;
    }
    return rounds;
}

/* refused: in which order `dist` is relaxed */
int predecessors(GRAPH, int *dist, int *before)
{
    int changed = 1;
    for (int v = 0; v < n; v++)
        dist[v] = v ? INT_MAX / 2 : 0;
    while (changed) {
        changed = 0;
        for (int u = 0; u < n; u++)
            EDGES(u) if (dist[u] + 1 < dist[adj[e]]) dist[adj[e]] = dist[u] + 1, before[adj[e]] = u, changed = 1;
    }
    return 0;
}

/* Only one direction keeps the rounds going. refused: must stay after */
int half_flagged(GRAPH, int *label, int *unused)
{
    int changed = 1;
    for (int v = 0; v < n; v++)
        label[v] = v * 7919 % n;
    while (changed) {
        changed = 0;
        for (int u = 0; u < n; u++)
            EDGES(u) {
                if (label[u] < label[adj[e]])
                    label[adj[e]] = label[u];
                else if (label[adj[e]] < label[u])
                    label[u] = label[adj[e]], changed = 1;
            }
    }
    return 0;
}

/* Only some gains keep the rounds going. refused: must stay after */
int half_flagged_rows(GRAPH, int *label, int *unused)
{
    int changed = 1;
    for (int v = 0; v < n; v++)
        label[v] = v * 7919 % n;
    while (changed) {
        changed = 0;
        for (int u = 0; u < n; u++) {
            int best = label[u];
            EDGES(u) if (label[adj[e]] < best) {
                best = label[adj[e]];
                if (e == 0)
                    changed = 1;
            }
            if (best < label[u])
                label[u] = best;
        }
    }
    return 0;
}

/* A later edge may undo an earlier one. refused: must stay after */
int stale_target(GRAPH, int *label, int *unused)
{
    for (int v = 0; v < n; v++)
        label[v] = v * 7919 % n;
    for (int round = 0; round < 6; round++) {
        int changed = 0;
        for (int u = 0; u < n; u++) {
            int own = label[u];
            EDGES(u) if (label[adj[e]] < own) label[u] = label[adj[e]], changed = 1;
        }
        if (!changed)
            break;
    }
    return 0;
}

/* The way out tells the round. refused: must stay after */
int early_rest(GRAPH, int *label, int *unused)
{
    for (int v = 0; v < n; v++)
        label[v] = n - v;
    for (int round = 0; round < n; round++) {
        int changed = 0;
        for (int u = 0; u < n; u++)
            EDGES(u) if (label[u] < label[adj[e]]) label[adj[e]] = label[u], changed = 1;
        if (!changed && round < 1)
            return 1;
        if (!changed)
            return 2;
    }
    return 0;
}

/* What a row takes in goes out only in the next round. refused: must stay after */
int stale_source(GRAPH, int *label, int *unused)
{
    for (int v = 0; v < n; v++)
        label[v] = n - v;
    for (int round = 0; round < 4; round++) {
        int changed = 0;
        for (int u = 0; u < n; u++) {
            int own = label[u];
            EDGES(u) {
                if (own < label[adj[e]])
                    label[adj[e]] = own, changed = 1;
                if (label[adj[e]] < label[u])
                    label[u] = label[adj[e]], changed = 1;
            }
        }
        if (!changed)
            break;
    }
    return 0;
}

/* If the last round is the first without a change, no test sees that. */
int tested_first(GRAPH, int rounds, int *label)
{
    int changed = 1;
    for (int v = 0; v < n; v++)
        label[v] = v + 1;
    for (int round = 0; round < rounds; round++) {
        if (!changed)
            return -1;
        changed = 0;
        for (int u = 0; u < n; u++)
            EDGES(u) if (label[u] < label[adj[e]]) label[adj[e]] = label[u], changed = 1;
    }
    return 0;
}

int guarded(int marks, const int *ptr, const int *adj, int source, int first_level, int *level)
{
    int *queue = malloc(4 * marks * sizeof *queue), head = 0, tail = 0;
    for (int v = 0; v < marks; v++)
        level[v] = -1;
    level[source] = first_level, queue[tail++] = source;
    while (head < tail) {
        int u = queue[head++];
        EDGES(u) if (level[adj[e]] == -1) level[adj[e]] = level[u] + 1, queue[tail++] = adj[e];
    }
    free(queue);
    return tail;
}

#include "run_hazards.h"
