/* Walks on which the lanes of a block could get each other's values, or the wrong arithmetic. */
#include "harness.h"

#define FEATURES 24
struct node { int key, one, other; struct node *left, *right; };

static int votes(const struct node *n, const double *q)
{
    if (!n)
        return 0;
    return q[n->one] < q[n->other] ? 1 + votes(n->left, q) + votes(n->right, q) : votes(n->right, q);
}

void two_far_features(const struct node *root, int n, const double *q, long *out)
{
    for (int i = 0; i < n; i++)
        out[i] = votes(root, q + i * FEATURES);
}

void filled_after_the_push(const struct node *root, int n, const int *q, long *out)
{
    for (int i = 0; i < n; i++) {
        const struct node *stack[64];
        unsigned trail = 0;
        int top = 0;
        stack[top++] = root;
        while (top > 0) {
            const struct node *at = stack[--top];
            if (!at)
                continue;
            trail = trail * 31 + (unsigned)at->key;
            if (at->key > q[i] + 300)
                continue;
            top += 3;
            stack[top - 3] = NULL;
            if (q[i] < at->key)
                stack[top - 1] = at->left, stack[top - 2] = at->right;
            else
                stack[top - 1] = at->right, stack[top - 2] = at->left;
        }
        out[i] = trail;
    }
}

static long gaps(const struct node *n, int q)
{
    if (!n)
        return 0;
    return abs(q - n->key) + labs(n->one - 2L * q) + (abs(q - n->key) < 200 ? gaps(n->left, q) : 0) + gaps(n->right, q);
}

void whole_distances(const struct node *root, int n, const int *q, long *out)
{
    for (int i = 0; i < n; i++)
        out[i] = gaps(root, q[i]);
}

int main(void)
{
    static struct node nodes[255];
    static double reals[QUERIES * FEATURES];
    static int keys[QUERIES];
    static long out[QUERIES];
    for (int i = 0; i < 255; i++)
        nodes[i].key = i ? below(999) : 250, nodes[i].one = below(FEATURES), nodes[i].other = below(FEATURES);
    for (int i = 0; i < 127; i++)
        nodes[i].left = nodes + 2 * i + 1, nodes[i].right = nodes + 2 * i + 2;
    for (int i = 0; i < QUERIES * FEATURES; i++)
        reals[i] = coordinate(), keys[i / FEATURES] = below(999);

    RUN("two_far_features", two_far_features(nodes, QUERIES, reals, out));
    SHOW(QUERIES, out[at]);
    RUN("filled_after_the_push", filled_after_the_push(nodes, QUERIES, keys, out));
    SHOW(QUERIES, out[at] % 1000);
    RUN("whole_distances", whole_distances(nodes, QUERIES, keys, out));
    SHOW(QUERIES, out[at]);
    return 0;
}
