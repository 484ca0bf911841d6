format: 1
name: diagonals
description: >-
  Each band of up to 32 rows is a list of runs along diagonals, which read the vector with no index for each entry.
  A mask marks the rows that a run lacks. A run whose values are all equal stores one vector, shared with its likes.
rank: 1
variants: {diagonals: 0}
pack: |
  #define $vectors (LANES > 8 ? 2 : 4)
  #define $band ($vectors * LANES)
  typedef struct { int column; unsigned present, value; } $run; /* The low bit of `value` is set if its values differ. */

  /* Merges the rows of each band, so that every row keeps its order. Runs are listed backwards from `limit`. */
  static char *$pack_diagonals(const $chunk *from, int variant, char *out, char *limit)
  {
      vector *first = (vector *)(void *)out, *value = first + 1;
      $run *top = ($run *)(void *)limit, *run = top;
      unsigned equals[8] = {0};
      long band, r, next[$band], stop[$band], head[$band], known = 0, none = __LONG_MAX__;
      (void)variant;
      if (from->low < -0x40000000L || from->start[from->rows] > 0x4000000L) return 0;
      for (band = 0; band < from->rows; band += $band) {
          long least = none, most_runs;
          for (r = 0; r < $band; r++) {
              next[r] = from->start[band + r < from->rows ? band + r : from->rows];
              stop[r] = from->start[band + r < from->rows ? band + r + 1 : from->rows];
              head[r] = next[r] < stop[r] ? from->entry[next[r]].column - r : none;
              least = head[r] < least ? head[r] : least;
          }
          most_runs = (5 * stop[$band - 1] + from->start[from->rows] / 8) / (2 * $band) + band / $band + 1;
          for (;;) {
              const long column = least;
              real *own = (real *)(void *)value, sample = 0;
              unsigned present = 0, differs = 0;
              if (top - run > most_runs || (char *)(value + $vectors) > (char *)(run - 1)) return 0;
              (--run)->present = 0;
              if (column == none) break;
              for (least = none, r = 0; r < $band; r++) {
                  own[r] = 0;
                  if (head[r] == column) {
                      own[r] = from->entry[next[r]++].value;
                      if (!present) sample = own[r];
                      differs |= (unsigned)(__builtin_memcmp(own + r, &sample, sizeof sample) != 0);
                      present |= 1U << r;
                      head[r] = next[r] < stop[r] ? from->entry[next[r]].column - r : none;
                  }
                  least = head[r] < least ? head[r] : least;
              }
              run->column = (int)column;
              run->present = present;
              run->value = 2 * (unsigned)(value - first) + differs;
              if (differs) {
                  value += $vectors;
                  continue;
              }
              for (r = 0; r < 8 && r < known && __builtin_memcmp(first + equals[r] / 2, &sample, sizeof sample);) r++;
              if (r < 8 && r < known) {
                  run->value = equals[r];
              } else {
                  equals[known++ % 8] = run->value;
                  for (r = 0; r < LANES; r++) own[r] = sample;
                  value++;
              }
          }
      }
      __builtin_memmove(value, run, (unsigned long)(top - run) * sizeof *run);
      top = ($run *)(void *)value + (top - run);
      *($run **)(void *)out = top;
      return (char *)top;
  }
multiply: |
  static void $multiply_diagonals(const $task *task, int variant)
  {
      const vector *first = (const vector *)(const void *)task->data;
      const $run *run = *(const $run *const *)(const void *)task->data;
      const real *x = task->x, scale = task->scale;
      const long low = task->low, high = task->high - ($band - 1);
      const bits lanes = $lane_bits();
      real *y = task->y, *end = y + task->rows, edge[$band];
      int v;
      (void)variant;
      for (; y < end; y += $band) {
          vector sum[$vectors];
          UNROLLED for (v = 0; v < $vectors; v++) sum[v] = ((vector *)y)[v];
          while ((--run)->present) {
              const vector *value = first + run->value / 2, *source = (const vector *)edge;
              const long stride = run->value % 2;
              if (__builtin_expect(run->column >= low && run->column <= high, 1))
                  source = (const vector *)(x + run->column);
              else
                  for (v = 0; v < $band; v++) edge[v] = run->present >> v & 1 ? x[(long)run->column + v] : 0;
              UNROLLED for (v = 0; v < $vectors; v++) {
                  const vector next = sum[v] + value[v * stride] * (source[v] * scale);
                  sum[v] = $choose(((lanes << v * LANES) & run->present) != 0, next, sum[v]);
              }
          }
          UNROLLED for (v = 0; v < $vectors; v++) ((vector *)y)[v] = sum[v];
      }
  }
