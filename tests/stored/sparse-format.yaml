format: 1
name: rows
description: Row after row, with 16-bit offsets where the columns lie close enough together. It fits every matrix.
rank: 3
variants: {rows: 0}
pack: |
  static char *$pack_rows(const $chunk *from, int variant, char *out, char *limit)
  {
      const long entries = from->start[from->rows];
      real *value = (real *)(void *)((long *)(void *)out + from->rows + 1);
      char *index = (char *)(value + entries);
      long k;
      (void)variant;
      (void)limit;
      __builtin_memcpy(out, from->start, (unsigned long)(from->rows + 1) * sizeof(long));
      for (k = 0; k < entries; k++) {
          value[k] = from->entry[k].value;
          index = $put(index, from->entry[k].column - from->low, from->is_wide);
      }
      return index;
  }
multiply: |
  INLINED void $each_row(const $task *task, int is_wide)
  {
      const long *start = (const long *)(const void *)task->data;
      const real *value = (const real *)(const void *)(start + task->rows + 1), scale = task->scale;
      const char *index = (const char *)(value + start[task->rows]);
      const real *x = task->x + task->base;
      long r, k = 0;
      __asm__("" : "+r"(x)); /* GCC would add the base to each index. */
      for (r = 0; r < task->rows; r++) {
          real sum = task->y[r];
          for (; k < start[r + 1]; k++) sum += value[k] * (x[$get(index, k, is_wide)] * scale);
          task->y[r] = sum;
      }
  }

  static __attribute__((__noinline__)) void $multiply_rows(const $task *task, int variant)
  {
      (void)variant;
      if (task->is_wide) $each_row(task, 1);
      else $each_row(task, 0);
  }
