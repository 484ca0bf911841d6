#include "../check.h"
#include "nodes.h"

/* Its leaves have links that lead nowhere. With `shared`, both children of a node are one. */
static struct node *tree(int depth, int shared) {
  const int count = (2 << depth) - 1;
  struct node *nodes = (struct node *)allocate(count, sizeof *nodes);
  int i;
  for (i = 0; i < count; i++) {
    nodes[i].key = (below(16) - 7.5) / 8, nodes[i].weight = below(9), nodes[i].id = i;
    nodes[i].is_leaf = 2 * i + 1 >= count;
    nodes[i].left = nodes[i].is_leaf ? (struct node *)64 : nodes + 2 * i + 1;
    nodes[i].right = nodes[i].is_leaf ? (struct node *)128 : nodes + 2 * i + 2 - shared;
  }
  return nodes;
}

static void walk(const struct node *root, int n, const double *q, const double *scale, double *out, int stride, int fuel) {
  NUMBER(weigh_all(root, n, q, scale, out, stride, &fuel));
  INTEGER(fuel);
}

static void run(int n) {
  struct node *plain = tree(11, 0), *cycle = tree(1, 0);
  double *q, *out;
  n = n > 4000 ? 4000 : n;
  q = doubles(n + 1), out = doubles(n);
  walk(plain, n, q, 0, out, 1, 99);
  SHOW(out, n);
  walk(tree(9, 1), n, q, q, out, 1, 99);
  SHOW(out, n);
  walk(0, n, n ? q + n : q, 0, out, 1, 99);
  SHOW(out, n);
  cycle->key = 9, cycle->left = cycle;
  walk(cycle, n > 64 ? 64 : n, q, 0, out, 1, 9000);
  SHOW(out, n);
  walk(plain, n, q, out + n / 2, out, 1, 99);
  SHOW(out, n);
  walk(plain, n, q, 0, q + 1, 1, 99);
  SHOW(q, n + 1);
  walk(plain, n, out, 0, &plain->weight, sizeof *plain / sizeof *out, 99);
}

int main(void) { return check_sizes(run, 0); }
