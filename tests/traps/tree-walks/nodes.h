struct node {
  double key, weight;
  int is_leaf, id;
  struct node *left, *right; /* Meaningless in a leaf. */
};

double weigh_all(const struct node *root, int n, const double *q, const double *scale, double *out, int stride, int *last);
