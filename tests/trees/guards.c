/* Each function is rewritten, and each call but the first must find that the user's loop has to run. */
#include "harness.h"

struct node { double key; struct node *left, *right; };

static double smooth(const struct node *n, double q, double sum)
{
    if (!n)
        return sum;
    return smooth(q < n->key ? n->left : n->right, q, sum / 2 + n->key) + n->key / 8;
}

void lookups(const struct node *root, int n, const double *q, double *out, int step)
{
    for (int i = 0; i < n; i++)
        out[i * step] = smooth(root, q[i], 0);
}

static void count(const struct node *n, double q, int *found)
{
    for (; n; n = q < n->key ? n->left : n->right)
        *found = *found * 3 % 1000 + (q < n->key);
}

void tallies(const struct node *root, int n, const double *q, const int *to, int *found)
{
    for (int i = 0; i < n; i++) {
        int *own = found + to[i];
        count(root, q[i], own);
    }
}

static void list(const struct node *n, double q, double *row, int *used)
{
    if (!n)
        return;
    list(q < n->key ? n->left : n->right, q, row, used);
    row[(*used)++] += n->key;
}

void rows(const struct node *root, int n, const double *q, int pitch, double *out)
{
    for (int i = 0; i < n; i++) {
        int used = 0;
        list(root, q[i], out + i * pitch, &used);
    }
}

static void trail(const struct node *n, double q, double *path, int depth)
{
    if (n) {
        path[depth] = n->key;
        trail(q < n->key ? n->left : n->right, q, path, depth + 1);
    }
}

void workspace(const struct node *root, int n, const double *q, int depth, double *out)
{
    double path[64];
    for (int i = 0; i < n; i++) {
        trail(root, q[i], path, 0);
        out[i] = i ? path[depth] : 0;
    }
}

void failing(const struct node *root, int n, const double *q, double *out)
{
    for (int i = 0; i < n; i++) {
        double sum = smooth(root, q[i], 0);
        if (sum < q[i] - 1e6) {
            printf("%d\n", i);
            return;
        }
        out[i] = sum;
    }
}

static struct node *balanced(struct node *nodes, int first, int last)
{
    const int at = (first + last) / 2;
    if (first == last)
        return NULL;
    nodes[at].key = (double)at / POINTS;
    nodes[at].left = balanced(nodes, first, at);
    nodes[at].right = balanced(nodes, at + 1, last);
    return nodes + at;
}

int main(void)
{
    const int n = QUERIES;
    struct node *nodes = ARRAY(struct node, 2 * n), *root = balanced(nodes, 0, POINTS), *chain = ARRAY(struct node, 700);
    double *q = ARRAY(double, n), *out = ARRAY(double, 16 * n);
    int *to = ARRAY(int, n), *found = ARRAY(int, n);
    for (int i = 0; i < n; i++)
        q[i] = i ? coordinate() : 0, to[i] = i;
    for (int i = 0; i < 699; i++)
        chain[i].key = (double)i / 700, chain[i].right = chain + i + 1;

    RUN("lookups", lookups(root, n, q, out, 1));
    SHOW(n, out[at]);
    RUN("deep", lookups(chain, 200, q, out, 1));
    SHOW(n, out[at]);
    RUN("few", lookups(root, 9, q + 1, out, 1));
    SHOW(n, out[at]);
    RUN("no-tree", lookups(NULL, n, q, out, 1));
    SHOW(n, out[at]);
    RUN("tallies", tallies(root, n, q, to, found));
    to[n - 1] = 5;
    RUN("same-element", tallies(root, n, q, to, found));
    SHOW(n, found[at]);
    RUN("rows", rows(root, n, q, 16, out));
    RUN("rows-overlap", rows(root, n, q, 9, out));
    SHOW(16 * n, out[at]);
    RUN("workspace", workspace(root, n, q, 3, out));
    SHOW(n, out[at]);
    RUN("stale-workspace", workspace(root, n, q, 10, out));
    SHOW(n, out[at]);
    RUN("failing", failing(root, n, q, out));
    q[n - 7] = 1e7;
    RUN("error", failing(root, n, q + 1, out));
    SHOW(n, out[at]);
    RUN("next-query", lookups(root, n, q, q + 1, 1));
    SHOW(n, q[at]);
    RUN("into-the-tree", lookups(root, n, out, &nodes->key, 3));
    SHOW(n, nodes[at].key);
    free(nodes), free(chain), free(q), free(out), free(to), free(found);
    return 0;
}
