/* Sweeps over graphs that C programs build from pointers. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct edge { int to; double weight; struct edge *next; };
typedef struct { int degree; int *neighbours; float *weights; double value, fresh; int label; } vertex;
typedef struct { int n; struct edge **heads; vertex *vertices; } graph;
struct place { double level, fresh; struct way *ways; };
struct way { struct place *end; struct way *next; };
struct slots { int count; int to[4]; int colour; };

void chained(const graph *g, int rounds, double *x, double *y)
{
    int round, v;
    const struct edge *e;
    for (round = 0; round < rounds; round++) {
        for (v = 0; v < g->n; v++) {
            double sum = x[v];
            int degree = 1;
            for (e = g->heads[v]; e; e = e->next) {
                sum += e->weight * x[e->to];
                degree++;
            }
            y[v] = sum / degree;
        }
        for (v = 0; v < g->n; v++) x[v] = y[v];
    }
}

void relaxed(int n, struct edge **heads, double *x)
{
    int changed = 1, v;
    while (changed) {
        changed = 0;
        for (v = 0; v < n; v++) {
            struct edge *e = heads[v];
            while (e != NULL) {
                if (x[v] + e->weight < x[e->to]) x[e->to] = x[v] + e->weight, changed = 1;
                e = e->next;
            }
        }
    }
}

void counted(graph *g, int rounds)
{
    int round, v, k;
    for (round = 0; round < rounds; round++) {
        for (v = 0; v < g->n; v++) {
            vertex *own = &g->vertices[v];
            own->fresh = 1;
            for (k = 0; k < own->degree; k++) {
                own->fresh += 0.1 * own->weights[k] * g->vertices[own->neighbours[k]].value;
                if (g->vertices[own->neighbours[k]].label < own->label) own->label = g->vertices[own->neighbours[k]].label;
            }
        }
        for (v = 0; v < g->n; v++) g->vertices[v].value = g->vertices[v].fresh;
    }
}

void star(int n, const int *first, const int *next, const int *to, double *flow, int rounds, double *x, double *y)
{
    int round, v, e;
    for (round = 0; round < rounds; round++) {
        double *swapped = x;
        for (v = 1; v < n; v++) {
            y[v] = 1;
            for (e = first[v]; e != -1; e = next[e]) y[v] += flow[e] = 0.5 * flow[e] + 0.1 * x[to[e]];
        }
        x = y, y = swapped;
    }
}

void ended(int n, int **lists, int rounds, double *x)
{
    int round, v;
    const int *u;
    for (round = 0; round < rounds; round++)
        for (v = 0; v < n; v++)
            for (u = lists[v]; *u >= 0; u++) x[v] += 0.01 * x[*u];
}

void ways(struct place *places, int n, double tolerance)
{
    double change;
    int v;
    struct way *way;
    do {
        for (v = 0; v < n; v++) {
            places[v].fresh = 1;
            for (way = places[v].ways; way; way = way->next) places[v].fresh += 0.01 * way->end->level;
        }
        for (change = 0, v = 0; v < n; v++) {
            change += fabs(places[v].fresh - places[v].level);
            places[v].level = places[v].fresh;
        }
    } while (change > tolerance);
}

void inline_slots(struct slots *slots, int n, int rounds)
{
    int round, v, k;
    for (round = 0; round < rounds; round++)
        for (v = 0; v < n; v++)
            for (k = 0; k < slots[v].count; k++) slots[v].colour ^= slots[slots[v].to[k]].colour + k;
}

/* The heads of the other vertices are not set. */
void some_rows(int n, struct edge **heads, const char *used, int rounds, double *x)
{
    int round, v;
    struct edge *e;
    for (round = 0; round < rounds; round++)
        for (v = 0; v < n; v++)
            if (used[v])
                for (e = heads[v]; e; e = e->next) x[v] += 0.01 * x[e->to];
}

/* Its lists are rings. */
void rings(int n, struct edge **heads, int rounds, double *x)
{
    int round, v;
    struct edge *e;
    for (round = 0; round < rounds; round++)
        for (v = 0; v < n; v++)
            for (e = heads[v]; e; e = e->next) {
                x[v] += 0.01 * x[e->to];
                if (e->next == heads[v]) break;
            }
}

/* `marks` is the target of an edge. */
void rewired(int n, struct edge **heads, int rounds, const double *x, double *y, int *marks)
{
    int round, v;
    struct edge *e;
    for (round = 0; round < rounds; round++) {
        for (v = 0; v < n; v++)
            for (e = heads[v]; e; e = e->next) y[v] += x[e->to];
        *marks = round % n;
    }
}

static unsigned state = 1;
static int draw(int limit) { return (int)((state = state * 1664525u + 1013904223u) / 256 % (unsigned)limit); }

enum { MOST = 300, EDGES = 4 * MOST };
static double x[MOST], y[MOST];

static void start(const char *name)
{
    int v;
    printf("== %s\n0\n", name);
    for (v = 0; v < MOST; v++) x[v] = draw(100) / 50.0, y[v] = 0;
}

static void show(const double *values, int n)
{
    while (n--) printf("%.12g\n", values[n]);
}

static void run(int n)
{
    static struct edge edges[EDGES], loops[MOST], *heads[MOST], *few[MOST], *closed[MOST];
    static struct way links[EDGES];
    static struct place places[MOST];
    static struct slots slots[MOST];
    static vertex vertices[MOST];
    static int first[MOST], next[EDGES], to[EDGES], rows[MOST][EDGES + 1], *lists[MOST];
    static float weights[MOST][EDGES];
    static double flow[EDGES];
    static char used[MOST];
    graph g;
    int v, k;
    g.n = n, g.heads = heads, g.vertices = vertices;
    for (v = 0; v < n; v++) {
        heads[v] = NULL, places[v].ways = NULL, first[v] = rows[v][0] = -1, slots[v].count = vertices[v].degree = 0;
        lists[v] = vertices[v].neighbours = rows[v], vertices[v].weights = weights[v];
        slots[v].colour = vertices[v].label = draw(1000);
        loops[v].to = draw(n), closed[v] = loops[v].next = &loops[v];
    }
    for (k = 0; k < 4 * n; k++) {
        v = draw(n), v = v * draw(n) / n, to[k] = edges[k].to = draw(n), flow[k] = edges[k].weight = draw(100) / 100.0;
        edges[k].next = heads[v], heads[v] = &edges[k], next[k] = first[v], first[v] = k;
        links[k].end = &places[to[k]], links[k].next = places[v].ways, places[v].ways = &links[k];
        weights[v][vertices[v].degree] = (float)flow[k], rows[v][vertices[v].degree++] = to[k];
        rows[v][vertices[v].degree] = -1;
        if (slots[v].count < 4) slots[v].to[slots[v].count++] = to[k];
    }
    for (v = 0; v < n; v++) few[v] = (used[v] = v % 2) ? heads[v] : (struct edge *)8;
    start("chained"), chained(&g, 7, x, y), show(x, n);
    start("few_rounds"), chained(&g, 2, x, y), show(x, n);
    start("relaxed"), relaxed(n, heads, x), show(x, n);
    start("counted"), counted(&g, 7);
    for (v = 0; v < n; v++) printf("%.12g %d\n", vertices[v].value, vertices[v].label);
    start("star"), star(n, first, next, to, flow, 7, x, y), show(y, n), show(flow, 4 * n);
    start("ended"), ended(n, lists, 7, x), show(x, n);
    start("ways"), ways(places, n, 1e-9);
    for (v = 0; v < n; v++) printf("%.12g\n", places[v].level);
    start("inline_slots"), inline_slots(slots, n, 7);
    for (v = 0; v < n; v++) printf("%d\n", slots[v].colour);
    start("some_rows"), some_rows(n, few, used, 7, x), show(x, n);
    start("rings"), rings(n, closed, 7, x), show(x, n);
    start("rewired");
    if (n) rewired(n, heads, 7, x, y, &edges[0].to), show(y, n);
}

int main(void)
{
    run(0), run(1), run(7), run(MOST);
    return 0;
}
