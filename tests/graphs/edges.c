/* Vertex and edge loops in many spellings. Each kernel takes the same arguments; x, y and z hold 3 * n values. */
#include "edges.h"

void push_rank(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        real dangling = 0;
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (int u = 0; u < n; u++) {
            int degree = g->first[u + 1] - g->first[u];
            if (degree == 0) {
                dangling += x[u];
                continue;
            }
            real share = x[u] / degree;
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                y[g->to[e]] += share;
        }
        for (int v = 0; v < n; v++)
            x[v] = (real)0.15 + (real)0.85 * (y[v] + dangling / n);
    }
}

void pull_rank(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    int t = 0;
    real change;
    do {
        change = 0;
        for (int v = 0; v < n; v++) {
            real sum = 0;
            for (int e = g->first[v]; e < g->first[v + 1]; e++) {
                int u = g->to[e];
                sum += x[u] / g->in_degree[u];
            }
            y[v] = (real)0.15 + (real)0.85 * sum;
            change += fabs(y[v] - x[v]);
        }
        memcpy(x, y, n * sizeof *x);
    } while (++t < steps && change > 0);
    z[0] = change;
}

void contributions(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        double error = 0;
        for (int v = 0; v < n; v++)
            y[v] = x[v] / (g->in_degree[v] + 1);
        for (int v = 0; v < n; v++) {
            real total = 0;
            for (const int *u = g->to + g->first[v]; u < g->to + g->first[v + 1]; u++)
                total += y[*u];
            real old = x[v];
            x[v] = (real)0.15 + (real)0.85 * total;
            error += fabs(x[v] - old);
        }
        z[0] = error;
        if (error < 1e-30)
            break;
    }
}

void edge_list(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        memset(y, 0, n * sizeof *y);
        for (long e = 0; e < g->edges; e++)
            y[g->head[e]] += x[g->tail[e]] / g->out_degree[g->tail[e]];
        for (int v = 0; v < n; v++)
            x[v] = (real)0.15 + (real)0.85 * y[v];
    }
}

void edge_records(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    real *old = x, *fresh = y;
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            fresh[v] = z[v];
        for (long e = 0; e < g->edges; e++) {
            const arc *a = &g->arcs[e];
            fresh[a->head] += (real)0.85 * a->weight * old[a->tail] / g->out_degree[a->tail];
        }
        real *other = old;
        old = fresh;
        fresh = other;
    }
}

void hubs_and_authorities(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        real norm = 0;
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (int u = 0; u < n; u++)
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                y[g->to[e]] += x[u];
        for (int u = 0; u < n; u++) {
            x[u] = 0;
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                x[u] += y[g->to[e]];
        }
        for (int u = 0; u < n; u++)
            norm += x[u] * x[u];
        norm = sqrt(norm / n) + (real)1e-9;
        for (int u = 0; u < n; u++)
            x[u] /= norm;
    }
}

void katz(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    const real alpha = z[0] / 1024;
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = 1;
        for (int u = 0; u < n; u++)
            for (size_t e = g->first64[u]; e < g->first64[u + 1]; e++)
                y[g->to64[e]] += alpha * x[u];
        for (int v = 0; v < n; v++)
            x[v] = y[v];
    }
}

void weighted_push(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (int u = 0; u < n; u++)
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                y[g->to[e]] += g->weight[e] * x[u];
        for (int v = 0; v < n; v++)
            x[v] = z[v] + y[v] / (g->in_degree[v] + 1);
    }
}

void weighted_pull(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++) {
            real sum = 0;
            for (int e = g->first[v]; e < g->first[v + 1]; e++)
                sum += g->weight[e] * x[g->to[e]];
            y[v] = sum;
        }
        for (int v = 0; v < n; v++)
            x[v] = z[v] + y[v] / (g->out_degree[v] + 1);
    }
}

void several_sums(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++) {
            real pulled = 0, total = 1;
            int higher = 0;
            for (int e = g->first[v]; e < g->first[v + 1]; e++) {
                pulled += g->weight[e] * (x[g->to[e]] - x[v]);
                total += g->weight[e];
                higher += x[g->to[e]] > x[v];
            }
            y[v] = x[v] + pulled / total;
            z[v] = higher;
        }
        for (int v = 0; v < n; v++)
            x[v] = y[v];
    }
}

void label_spreading(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < 3 * n; v++)
            y[v] = 0;
        for (int u = 0; u < n; u++)
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                for (int c = 0; c < 3; c++)
                    y[3 * g->to[e] + c] += x[3 * u + c];
        for (int v = 0; v < n; v++)
            for (int c = 0; c < 3; c++)
                x[3 * v + c] = z[3 * v + c] + y[3 * v + c] / (2 * g->in_degree[v] + 1);
    }
}

void both_ends(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (long e = 0; e < g->edges; e++) {
            int u = g->tail[e], v = g->head[e];
            y[u] += x[v];
            y[v] += x[u];
        }
        for (int v = 0; v < n; v++)
            x[v] = z[v] + y[v] / (g->in_degree[v] + g->out_degree[v] + 1);
    }
}

void flux(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (long e = 0; e < g->edges; e++) {
            int u = g->tail[e], v = g->head[e];
            real flow = g->weight[e] * (x[u] - x[v]);
            y[u] -= flow;
            y[v] += flow;
        }
        for (int v = 0; v < n; v++)
            x[v] += y[v] / (g->in_degree[v] + g->out_degree[v] + 1);
    }
}

void active_sources(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (int u = 0; u < n; u++)
            if (x[u] > (real)0.25)
                for (int e = g->first[u]; e < g->first[u + 1]; e++)
                    y[g->to[e]] += x[u];
        for (int v = 0; v < n; v++)
            x[v] = z[v] / 2 + y[v] / (2 * g->in_degree[v] + 1);
    }
}

void triangles(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    long count = 0;
    for (int u = 0; u < n; u++)
        for (int e = g->first[u]; e < g->first[u + 1]; e++) {
            int v = g->to[e], i = g->first[u], j = g->first[v];
            while (i < g->first[u + 1] && j < g->first[v + 1]) {
                if (g->to[i] < g->to[j])
                    i++;
                else if (g->to[i] > g->to[j])
                    j++;
                else
                    count++, i++, j++;
            }
        }
    z[0] = count;
}

void neighbour_degrees(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    real total = 0;
    for (int u = 0; u < n; u++) {
        real sum = 0;
        for (int e = g->first[u]; e < g->first[u + 1]; e++)
            sum += sqrt((real)g->in_degree[g->to[e]]);
        y[u] = sum;
        total += sum;
    }
    z[0] = total;
}

void degree_histogram(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int u = 0; u < n; u++)
        for (int e = g->first[u]; e < g->first[u + 1]; e++)
            g->in_degree[g->to[e]]++;
}

void largest_change(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        real most = 0;
        float moved = 0, lost = 0;
        int where = -1;
        for (int v = 0; v < n; v++) {
            if (g->first[v + 1] > g->first[v]) {
                real sum = 0;
                for (int e = g->first[v]; e < g->first[v + 1]; e++)
                    sum += x[g->to[e]];
                y[v] = sum / (g->first[v + 1] - g->first[v]);
            } else {
                y[v] = z[v + 4];
                lost += x[v];
            }
            moved += fabs(y[v] - x[v]);
            if (fabs(y[v] - x[v]) > most)
                most = fabs(y[v] - x[v]), where = v;
        }
        for (int v = 0; v < n; v++)
            x[v] = y[v];
        z[0] = most, z[1] = where, z[2] = moved, z[3] = lost;
    }
}

void one_based(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    int t, i, e;
    real share;
    for (t = 1; t <= steps; t++) {
        for (i = 1; i <= n; i++)
            y[i] = 0;
        for (i = 1; i <= n; i++) {
            if (g->out_degree[i - 1] > 0)
                share = x[i] / g->out_degree[i - 1];
            else
                share = 0;
            for (e = g->first[i - 1]; e < g->first[i]; e++)
                y[g->to[e] + 1] = y[g->to[e] + 1] + share;
        }
        for (i = 1; i <= n; i++)
            x[i] = z[i] + y[i] / 2;
    }
}

void both_scores(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = z[v] = 0;
        for (long e = 0; e < g->edges; e++) {
            y[g->head[e]] += x[g->tail[e]];
            z[g->tail[e]] += x[g->head[e]];
        }
        for (int v = 0; v < n; v++)
            x[v] = (1 + y[v] + 2 * z[v]) / (1 + g->in_degree[v] + 2 * g->out_degree[v]);
    }
}

void least_label(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = x[v];
        for (int u = 0; u < n; u++)
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                if (x[u] + g->weight[e] < y[g->to[e]])
                    y[g->to[e]] = x[u] + g->weight[e], z[g->to[e]] = u;
        for (int v = 0; v < n; v++)
            x[v] = y[v] + (real)0.125;
    }
}

void undirected_rows(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++)
            y[v] = z[v];
        for (int u = 0; u < n; u++)
            for (int e = g->first[u]; e < g->first[u + 1]; e++) {
                int v = g->to[e];
                if (v == u)
                    continue;
                y[u] += x[v] / (g->out_degree[v] + 1);
                y[v] += x[u] / (g->out_degree[u] + 1);
            }
        for (int v = 0; v < n; v++)
            x[v] = y[v] / (g->in_degree[v] + g->out_degree[v] + 1);
    }
}

void list_histogram(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    for (long e = 0; e < g->edges; e++) {
        g->out_degree[g->tail[e]]++;
        g->out_degree[g->head[e]]++;
    }
}

void local_arrays(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    real *next = (real *)malloc(n * sizeof *next);
    int *degree = (int *)calloc(n, sizeof *degree);
    for (long e = 0; e < g->edges; e++)
        degree[g->tail[e]]++;
    for (int t = 0; t < steps; t++) {
        real change = 0;
        for (int v = 0; v < n; v++)
            next[v] = (real)0.15 / n;
        for (long e = 0; e < g->edges; e++)
            next[g->head[e]] += (real)0.85 * x[g->tail[e]] / degree[g->tail[e]];
        for (int v = 0; v < n; v++)
            change += fabs(next[v] - x[v]), x[v] = next[v];
        if (change < 1e-30)
            break;
    }
    free(next);
    free(degree);
}

void clamped_labels(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    const int *first = g->first, *to = g->to, *in_degree = g->in_degree;
    for (int t = 0; t < steps; t++) {
        for (int v = 0; v < n; v++) {
            if (z[v] < (real)0.125) {
                y[v] = 1;
                continue;
            }
            real sum = 0;
            for (int e = first[v]; e < first[v + 1]; e++)
                sum += x[to[e]] / (real)sqrt(in_degree[to[e]]);
            y[v] = sum / 4;
        }
        for (int v = 0; v < n; v++)
            x[v] = y[v];
    }
}

void stored_shares(const graph *g, int n, int steps, real *x, real *y, real *z)
{
    while (steps-- > 0) {
        for (int v = 0; v < n; v++)
            y[v] = 0;
        for (int u = 0; u < n; u++) {
            z[u] = g->out_degree[u] ? x[u] / g->out_degree[u] : 0;
            for (int e = g->first[u]; e < g->first[u + 1]; e++)
                y[g->to[e]] += z[u];
        }
        memcpy(x, y, n * sizeof *x);
    }
}
