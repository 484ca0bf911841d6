format: 1
name: runs
description: >-
  Runs of rows that are shifted copies of each other share one list of columns. The values stay where the program has
  them, so it is for a matrix so large that a copy would cost more than it saves.
rank: 0
variants: {runs: 0}
pack: |
  typedef struct { int rows, length, shape; } $shifted; /* `shape` tells where its columns, less its row, are listed. */

  static int $has_shape(const $chunk *from, long row, const int *offset, long length)
  {
      const $entry *entry = from->entry + from->start[row];
      long k, differs = 0;
      if ($length(from, row) != length) return 0;
      for (k = 0; k < length; k++) differs |= entry[k].column - row - offset[k];
      return !differs;
  }

  static char *$pack_runs(const $chunk *from, int variant, char *out, char *limit)
  {
      const long entries = from->start[from->rows], most = from->rows / 8;
      $shifted *first = ($shifted *)(void *)(out + 8), *run = first, *known;
      int *shapes = (int *)(void *)(first + most), used = 0;
      long r = 0, k, repeated = 0;
      (void)variant;
      (void)limit;
      if (!from->values || from->low < -0x40000000L || entries > __INT_MAX__) return 0;
      for (; r < from->rows; r += run++->rows) {
          const $entry *entry = from->entry + from->start[r];
          if (run == first + most) return 0;
          for (known = run; known > first && !$has_shape(from, r, shapes + known[-1].shape, known[-1].length);) known--;
          run->length = (int)$length(from, r);
          run->shape = known > first ? known[-1].shape : used;
          for (k = 0; known == first && k < run->length; k++) shapes[used++] = (int)(entry[k].column - r);
          for (run->rows = 1; r + run->rows < from->rows && $has_shape(from, r + run->rows, shapes + run->shape, run->length);)
              run->rows++;
          for (k = 0; run->rows > 1 && k < run->length; k++)
              repeated += entry[k].value == entry[k + run->length].value ? run->rows : 0;
      }
      if (2 * repeated > entries) return 0; /* Diagonals would store such values once. */
      __builtin_memcpy(out, &from->values, 8);
      return (char *)(shapes + used);
  }
multiply: |
  static __attribute__((__noinline__)) void $multiply_runs(const $task *task, int variant)
  {
      typedef real four __attribute__((__vector_size__(4 * sizeof(real)), __aligned__(sizeof(real))));
      const $shifted *run = (const $shifted *)(const void *)(task->data + 8);
      const int *shapes = (const int *)(const void *)(run + task->rows / 8);
      const real *x = task->x, *value, scale = task->scale;
      real *y = task->y;
      long r = 0, k;
      (void)variant;
      __builtin_memcpy(&value, task->data, 8);
      for (; r < task->rows; run++) {
          const int *offset = shapes + run->shape;
          const long end = r + run->rows, n = run->length;
          for (; r + 4 <= end; r += 4, value += 4 * n) {
              four sum = *(four *)(y + r);
              for (k = 0; k < n; k++) {
                  const four own = __extension__ (four){value[k], value[n + k], value[2 * n + k], value[3 * n + k]};
                  $ahead(value + 4 * k);
                  sum += own * (*(const four *)(x + (r + offset[k])) * scale);
              }
              *(four *)(y + r) = sum;
          }
          for (; r < end; r++, value += n) {
              real sum = y[r];
              for (k = 0; k < n; k++) {
                  $ahead(value + k);
                  sum += value[k] * (x[r + offset[k]] * scale);
              }
              y[r] = sum;
          }
      }
  }
