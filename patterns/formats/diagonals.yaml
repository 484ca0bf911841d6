format: 1
name: diagonals
description: >-
  Each band of up to 32 rows is a list of runs along diagonals, which read the vector with no index for each entry.
  A mask marks the rows that a run lacks. A run whose values are all equal stores one vector, shared with its likes.
  Where the order of the sums is open, entries that lie apart are listed one by one.
rank: 1
variants: {diagonals: 0}
pack: |
  #define $vectors (LANES > 8 ? 2 : 4)
  #define $band ($vectors * LANES)
  typedef struct { int column; unsigned present, value; } $run; /* The low bit of `value` is set if its values differ. */
  typedef struct { real value; int row, column; } $stray;
  typedef struct { $run *runs; $stray *strays, *end; } $lists;

  /* Merges the rows of each band, so that every row keeps its order. Runs are listed backwards from `limit`. */
  static char *$pack_diagonals(const $chunk *from, int variant, char *out, char *limit)
  {
      vector *first = (vector *)(void *)out, *value = first + 64 / sizeof(vector);
      $run *top = ($run *)(void *)limit, *run = top;
      $lists *lists = ($lists *)(void *)out;
      $stray strays[CHUNK], *stray = strays;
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
              if (from->is_open && 8 * __builtin_popcount(present) <= $band && stray + 4 <= strays + CHUNK) {
                  if (stray - strays > stop[$band - 1] / 8 + $band) return 0;
                  for (run++; present; present &= present - 1, stray++) {
                      r = __builtin_ctz(present);
                      stray->value = own[r];
                      stray->row = (int)(band + r);
                      stray->column = (int)(column + r);
                  }
                  continue;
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
      if ((char *)run - (char *)value < (stray - strays + 1) * (long)sizeof *stray) return 0;
      lists->strays = ($stray *)__builtin_memcpy(value, strays, (unsigned long)(stray - strays) * sizeof *stray);
      lists->end = lists->strays + (stray - strays);
      __builtin_memmove(lists->end, run, (unsigned long)(top - run) * sizeof *run);
      lists->runs = ($run *)(void *)lists->end + (top - run);
      return (char *)lists->runs;
  }
multiply: |
  static __attribute__((__noinline__)) void $multiply_diagonals(const $task *task, int variant)
  {
      const vector *first = (const vector *)(const void *)task->data;
      const $lists *lists = (const $lists *)(const void *)task->data;
      const $run *run = lists->runs;
      const $stray *stray = lists->strays;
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
              __builtin_prefetch((const void *)((unsigned long)run - 384));
              if (__builtin_expect(run->column >= low && run->column <= high, 1))
                  source = (const vector *)(x + run->column);
              else
                  for (v = 0; v < $band; v++) edge[v] = run->present >> v & 1 ? x[(long)run->column + v] : 0;
              UNROLLED for (v = 0; v < $vectors; v++) {
                  const vector next = sum[v] + value[v * stride] * (source[v] * scale);
                  $ahead(value + v * stride);
                  __builtin_prefetch((const void *)((unsigned long)(source + v) + 1024));
                  sum[v] = $choose(((lanes << v * LANES) & run->present) != 0, next, sum[v]);
              }
          }
          UNROLLED for (v = 0; v < $vectors; v++) ((vector *)y)[v] = sum[v];
      }
      for (y = task->y; stray < lists->end; stray++) y[stray->row] += stray->value * (x[stray->column] * scale);
  }
