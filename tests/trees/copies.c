/* Trees of which the queries may walk a copy. The nodes are fat, so that a few thousand outgrow a cache. */
#include "harness.h"

#define NODES 8191
struct node { double key; int is_leaf; char name[300]; struct node *left, *right, *child[6]; };
static struct node pool[NODES], nil;

static void closer(const struct node *n, double q, const struct node **best)
{
    if (!n)
        return;
    if (!*best || fabs(n->key - q) < fabs((*best)->key - q))
        *best = n;
    if (q - 0.1 < n->key)
        closer(n->left, q, best);
    if (q + 0.1 > n->key)
        closer(n->right, q, best);
}

/* Its results must point to the program's own nodes. */
/* annopt: tree(struct node) */
void closest(const struct node *root, int n, const double *q, const struct node **out)
{
    for (int i = 0; i < n; i++) {
        const struct node *best = NULL;
        closer(root, q[i], &best);
        out[i] = best;
    }
}

static double weigh(const struct node *n, double q)
{
    double sum = n->key;
    if (n->is_leaf || fabs(n->key - q) > 0.35)
        return sum;
    for (int k = 0; k < 6; k++)
        if (n->child[k])
            sum = sum / 2 + weigh(n->child[k], q);
    return sum;
}

/* The links of its leaves are stray. */
void tagged(const struct node *root, int n, const double *q, double *out)
{
    /* annopt: tree(struct node) */
    for (int i = 0; i < n; i++)
        out[i] = weigh(root, q[i]);
}

void undeclared(const struct node *root, int n, const double *q, double *out)
{
    for (int i = 0; i < n; i++)
        out[i] = weigh(root, q[i]);
}

static int depth(const struct node *n, const struct node *end, double q)
{
    return !n || n == end ? 0 : 1 + depth(q < n->key ? n->left : n->right, end, q);
}

/* annopt: tree(struct node) */
void compared(const struct node *root, int n, const double *q, double *out)
{
    for (int i = 0; i < n; i++)
        out[i] = depth(root, root->left, q[i]);
}

static struct node *place(int at, int step) { return pool + at * step % NODES; }

static struct node *balanced(int first, int last, int step)
{
    const int at = (first + last) / 2;
    if (first == last)
        return NULL;
    place(at, step)->key = (double)at / NODES;
    place(at, step)->left = balanced(first, at, step);
    place(at, step)->right = balanced(at + 1, last, step);
    return place(at, step);
}

int main(void)
{
    static double q[QUERIES], out[QUERIES];
    static const struct node *found[QUERIES];
    struct node *root = balanced(0, NODES, 1);
    for (int i = 0; i < QUERIES; i++)
        q[i] = coordinate();

    RUN("in-order", closest(root, QUERIES, q, found));
    SHOW(QUERIES, found[at] - pool);
    root = balanced(0, NODES, 1237);
    RUN("closest", closest(root, QUERIES, q, found));
    SHOW(QUERIES, found[at] - pool);
    RUN("few-visits", closest(root, 1100, q, found));
    SHOW(1100, found[at] - pool);
    RUN("compared", compared(root, QUERIES, q, out));
    SHOW(QUERIES, out[at]);

    /* No query enters the cycle. The estimate misses the first way there, and the copy then runs out of room. */
    nil.key = NAN, nil.left = &nil, place(0, 1237)->left = &nil;
    RUN("unseen-cycle", closest(root, QUERIES, q, found));
    SHOW(QUERIES, found[at] - pool);
    nil.right = root->left->left->left = &nil;
    RUN("cycle", closest(root, QUERIES, q, found));
    SHOW(QUERIES, found[at] - pool);

    /* Each of its teeth waits on the copy's stack, until that is full. */
    for (int i = 0; i < NODES; i++) {
        struct node *n = place(i, 1237);
        n->key = 2 - (double)i / NODES;
        n->left = i % 2 || i + 2 >= NODES ? NULL : place(i + 2, 1237);
        n->right = i % 2 || i + 1 >= NODES ? NULL : place(i + 1, 1237);
    }
    RUN("comb", closest(pool, 1000, q, found));
    SHOW(1000, found[at] - pool);

    for (int i = 0; i < NODES; i++) {
        struct node *n = place(i, 1237);
        n->key = i ? coordinate() : 0.5, n->is_leaf = 6 * i + 6 >= NODES;
        for (int k = 0; k < 6; k++)
            n->child[k] = n->is_leaf ? (struct node *)8 : place(6 * i + k + 1, 1237);
    }
    RUN("tagged", tagged(pool, QUERIES, q, out));
    SHOW(QUERIES, out[at]);
    RUN("undeclared", undeclared(pool, QUERIES, q, out));
    SHOW(QUERIES, out[at]);
    return 0;
}
