/* Breadth-first searches in many spellings. `main` runs each on several graphs. */
#include <limits.h>
#include <math.h>

#include "graphs.h"

int plain(int n, const int *ptr, const int *adj, int source, int *level)
{
    int head = 0, tail = 0, *queue = malloc(n * sizeof *queue);
    if (!queue)
        return -1;
    for (int v = 0; v < n; v++)
        level[v] = -1;
    level[source] = 0;
    queue[tail++] = source;
    while (head < tail) {
        int u = queue[head++];
        for (int e = ptr[u]; e < ptr[u + 1]; e++) {
            int v = adj[e];
            if (level[v] < 0) {
                level[v] = level[u] + 1;
                queue[tail++] = v;
            }
        }
    }
    free(queue);
    return tail;
}

unsigned visited_flags(const wide_graph *g, uint32_t root, unsigned *hops)
{
    unsigned char *seen = calloc(g->n, 1);
    uint32_t *fifo = malloc(g->n * sizeof(uint32_t));
    size_t front, back = 0;
    unsigned deepest = 0;
    memset(hops, 0xff, g->n * sizeof *hops);
    seen[root] = 1;
    hops[root] = 0;
    fifo[back++] = root;
    for (front = 0; front != back; ++front) {
        uint32_t x = fifo[front];
        for (size_t k = g->first[x]; k < g->first[x + 1]; ++k) {
            uint32_t y = g->to[k];
            if (seen[y])
                continue;
            seen[y] = 1;
            fifo[back] = y;
            back++;
            hops[y] = hops[x] + 1;
            if (hops[y] > deepest)
                deepest = hops[y];
        }
    }
    free(seen);
    free(fifo);
    return deepest;
}

int swapped_frontiers(const graph *g, int source, int *dist)
{
    int *now = malloc(g->n * sizeof(int)), *next = malloc(g->n * sizeof(int));
    int size = 1, depth = 0;
    for (int i = 0; i < g->n; i++)
        dist[i] = INT_MAX;
    dist[source] = 0;
    now[0] = source;
    while (size > 0) {
        int found = 0, *held;
        depth++;
        for (int i = 0; i < size; i++) {
            const int *p = g->adj + g->ptr[now[i]], *end = g->adj + g->ptr[now[i] + 1];
            for (; p < end; p++)
                if (dist[*p] == INT_MAX) {
                    dist[*p] = depth;
                    next[found++] = *p;
                }
        }
        held = now, now = next, next = held;
        size = found;
    }
    free(now);
    free(next);
    return depth;
}

int marked_off_levels(const graph *g, int source, int *depth_of, int *widths)
{
    int *q = malloc(g->n * sizeof *q), lo = 0, hi = 0, depth = 0;
    memset(depth_of, 0, g->n * sizeof(int));
    depth_of[source] = 1;
    q[hi++] = source;
    while (lo < hi) {
        int stop = hi;
        widths[depth++] = stop - lo;
        while (lo < stop) {
            int u = q[lo++];
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++)
                if (!depth_of[g->adj[e]]) {
                    depth_of[g->adj[e]] = depth + 1;
                    q[hi++] = g->adj[e];
                }
        }
    }
    free(q);
    return depth;
}

void nearest_seed(const graph *g, int seeds, const int *seed, int limit, long *dist)
{
    int *queue = malloc((g->n + seeds) * sizeof *queue), *in = queue, *out = queue;
    for (int v = 0; v < g->n; v++)
        dist[v] = -1;
    for (int s = 0; s < seeds; s++) {
        dist[seed[s]] = 0;
        *in++ = seed[s];
    }
    while (out != in) {
        int u = *out++;
        long d = dist[u];
        if (d >= limit)
            continue;
        for (int e = g->ptr[u], end = g->ptr[u + 1]; e < end; e++)
            if (dist[g->adj[e]] == -1) {
                dist[g->adj[e]] = d + 1;
                *in++ = g->adj[e];
            }
    }
    free(queue);
}

void closeness(const graph *g, int count, double *score)
{
    int n = g->n, *dist = malloc(n * sizeof *dist), *queue = malloc(n * sizeof *queue);
    for (int s = 0; s < count; s++) {
        long total = 0;
        int head = 0, tail = 0, reached = 0;
        for (int v = 0; v < n; v++)
            dist[v] = -1;
        dist[s] = 0;
        queue[tail++] = s;
        while (head < tail) {
            int u = queue[head++];
            total += dist[u];
            reached++;
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++) {
                int v = g->adj[e];
                if (dist[v] != -1)
                    continue;
                dist[v] = dist[u] + 1;
                queue[tail++] = v;
            }
        }
        score[s] = total ? (reached - 1.0) / total : 0;
    }
    free(dist);
    free(queue);
}

int components(const graph *g, int *label, int *size)
{
    int count = 0, *queue = malloc(g->n * sizeof *queue);
    for (int v = 0; v < g->n; v++)
        label[v] = -1;
    for (int s = 0; s < g->n; s++) {
        int head = 0, tail = 1;
        if (label[s] >= 0)
            continue;
        queue[0] = s;
        label[s] = count;
        while (head < tail) {
            int u = queue[head++];
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++)
                if (label[g->adj[e]] < 0) {
                    label[g->adj[e]] = count;
                    queue[tail++] = g->adj[e];
                }
        }
        size[count++] = tail;
    }
    free(queue);
    return count;
}

static int eccentricity(const graph *g, int source, int *dist, int *queue)
{
    int head = 0, tail = 0, far = 0;
    memset(dist, -1, g->n * sizeof *dist);
    dist[source] = 0;
    queue[tail++] = source;
    do {
        int u = queue[head++], degree = g->ptr[u + 1] - g->ptr[u];
        const int *row = g->adj + g->ptr[u];
        far = dist[u];
        for (int k = 0; k < degree; k++)
            if (dist[row[k]] < 0) {
                dist[row[k]] = far + 1;
                queue[tail++] = row[k];
            }
    } while (head < tail);
    return far;
}

void eccentricities(const graph *g, int count, const int *source, int *result)
{
    int *dist = malloc(g->n * sizeof *dist), *queue = malloc(g->n * sizeof *queue);
    for (int k = 0; k < count; k++)
        result[k] = eccentricity(g, source[k], dist, queue);
    free(dist);
    free(queue);
}

/* annopt: symmetric(g) */
long declared_symmetric(const graph *g, int source, int limit, const char *is_open, int *level)
{
    int *queue = malloc(g->n * sizeof *queue), head = 0, tail = 1;
    long weight = 0;
    for (int v = 0; v < g->n; v++)
        level[v] = -1;
    level[source] = 0;
    queue[0] = source;
    for (;;) {
        if (head == tail)
            break;
        int u = queue[head++];
        if (level[u] == limit || !is_open[u])
            continue;
        for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++) {
            int v = g->adj[e];
            if (level[v] == -1 && is_open[v] != 2) {
                level[v] = level[u] + 1;
                weight += v;
                queue[tail++] = v;
            }
        }
    }
    free(queue);
    return weight;
}

/* annopt: fixed(ptr, adj) */
double declared_fixed(int n, const int *ptr, const int *adj, int source, float *hops)
{
    int *queue = malloc(n * sizeof *queue), head = 0, tail = -1;
    double harmonic = 0;
    for (int v = 0; v < n; v++)
        hops[v] = INFINITY;
    hops[source] = 0;
    queue[++tail] = source;
    while (head <= tail) {
        for (int e = ptr[queue[head]]; e < ptr[queue[head] + 1]; e++)
            if (hops[adj[e]] == INFINITY) {
                hops[adj[e]] = hops[queue[head]] + 1;
                harmonic += 1.0 / hops[adj[e]];
                queue[++tail] = adj[e];
            }
        head++;
    }
    free(queue);
    return harmonic;
}

/* Rows of one length, padded with -1, with edges that may be closed. */
int copied_frontier(int n, int width, const int *links, const float *capacity, const char *is_source, int *round_of)
{
    int *active = malloc(n * sizeof(int)), *fresh = malloc(n * sizeof(int)), count = 0, round = 1;
    for (int v = 0; v < n; v++) {
        if (is_source[v]) {
            round_of[v] = 1;
            active[count++] = v;
        } else {
            round_of[v] = 0;
        }
    }
    while (count) {
        int added = 0;
        round++;
        for (int i = 0; i < count; i++)
            for (int k = 0; k < width; k++) {
                int v = links[active[i] * width + k];
                if (v >= 0 && capacity[active[i] * width + k] > 0 && round_of[v] == 0) {
                    round_of[v] = round;
                    fresh[added++] = v;
                }
            }
        memcpy(active, fresh, added * sizeof(int));
        count = added;
    }
    free(active);
    free(fresh);
    return round;
}

void distance_table(int n, const int *ptr, const int *adj, int rows, int *table)
{
    int *a = malloc(n * sizeof(int)), *b = malloc(n * sizeof(int));
    for (int s = 0; s < rows; s++) {
        int *dist = table + (size_t)s * n, size = 1;
        for (int v = 0; v < n; v++)
            dist[v] = -1;
        dist[s] = 0;
        a[0] = s;
        for (int d = 1; size != 0; d++) {
            int next = 0, *held = a;
            for (int i = 0; i < size; i++)
                for (int e = ptr[a[i]]; e < ptr[a[i] + 1]; e++)
                    if (dist[adj[e]] < 0) {
                        dist[adj[e]] = d;
                        b[next++] = adj[e];
                    }
            a = b, b = held, size = next;
        }
    }
    free(a);
    free(b);
}

/* Labels do not show that this one takes the newest vertex first. */
int flooded(const graph *g, int *label)
{
    int *stack = malloc(g->n * sizeof *stack), count = 0;
    memset(label, 0, g->n * sizeof *label);
    for (int s = 0; s < g->n; s++)
        if (!label[s]) {
            int top = 0;
            label[s] = ++count;
            stack[top++] = s;
            while (top > 0) {
                int u = stack[--top];
                for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++)
                    if (!label[g->adj[e]]) {
                        label[g->adj[e]] = label[u];
                        stack[top++] = g->adj[e];
                    }
            }
        }
    free(stack);
    return count;
}

typedef struct {
    int *items, head, tail;
} fifo;

static void push(fifo *q, int v) { q->items[q->tail++] = v; }
static int pop(fifo *q) { return q->items[q->head++]; }
static _Bool is_empty(const fifo *q) { return q->head == q->tail; }

void stamped(const graph *g, int count, int *reached)
{
    int *stamp = calloc(g->n, sizeof *stamp);
    fifo q;
    q.items = malloc(g->n * sizeof(int));
    for (int s = 0; s < count; s++) {
        q.head = q.tail = 0;
        stamp[s] = s + 1;
        push(&q, s);
        while (!is_empty(&q)) {
            int u = pop(&q);
            for (int e = g->ptr[u]; e < g->ptr[u + 1]; e++)
                if (stamp[g->adj[e]] != s + 1) {
                    stamp[g->adj[e]] = s + 1;
                    push(&q, g->adj[e]);
                }
        }
        reached[s] = q.tail;
    }
    free(q.items);
    free(stamp);
}

#include "run_searches.h"
