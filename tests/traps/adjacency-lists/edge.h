struct edge {
  int to;
  double weight;
  struct edge *next;
};

void smooth(int n, struct edge **heads, int rounds, const double *x, double *y);
void tallied(int n, struct edge **heads, int rounds, const double *x, double *total);
void pruned(int n, struct edge **heads, int rounds, const double *x, double *y);
void decayed(int n, struct edge **heads, int rounds, const double *x, double *y);
void until_marked(int n, struct edge **heads, int rounds, const double *x, double *y);
void first_rows(int n, struct edge **heads, int rounds, const double *x, double *y);
int last_visited(int n, struct edge **heads, int rounds, const double *x, double *y);
