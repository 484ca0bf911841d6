format: 1
name: slices
description: >-
  Rows are sorted by length, and each lane of a vector takes one, so that loops end when the processor expects it.
  In blocks, a lane takes up to four neighbouring rows with equal columns, and reads one index for all of them.
rank: 2
variants: {blocks-4: 4, blocks-3: 3, blocks-2: 2, slices: 1}
pack: |
  typedef struct { int shortest, longest; unsigned short row[LANES]; } $slice;
  typedef struct { long slices[2]; char *indices; } $sections; /* Of the blocks, and of the other rows. */

  static int $is_block(const $chunk *from, long row, int height)
  {
      const $entry *entry = from->entry + from->start[row];
      const long length = $length(from, row);
      long k;
      for (k = 1; k < height; k++)
          if (row + k >= from->rows || $length(from, row + k) != length) return 0;
      for (k = length; k < height * length && entry[k].column == entry[k - length].column;) k++;
      return k == height * length;
  }

  /* Longest first. The last row fills the spare lanes. Returns the steps that the slices take. */
  static long $sort(const $chunk *from, const unsigned short *rows, long count, $slice *slice)
  {
      long first[257] = {0}, k, steps = 0;
      for (k = 0; k < count; k++) first[$length(from, rows[k]) > 255 ? 1 : 256 - $length(from, rows[k])]++;
      for (k = 0; k < 256; k++) first[k + 1] += first[k];
      for (k = 0; k < count; k++) {
          const unsigned long at = (unsigned long)first[$length(from, rows[k]) > 255 ? 0 : 255 - $length(from, rows[k])]++;
          slice[at / LANES].row[at % LANES] = rows[k];
      }
      for (k = count; k % LANES; k++) slice[k / LANES].row[k % LANES] = slice[k / LANES].row[k % LANES - 1];
      for (; count > 0; count -= LANES, slice++) {
          for (slice->shortest = __INT_MAX__, slice->longest = 0, k = 0; k < LANES; k++) {
              const int length = (int)$length(from, slice->row[k]);
              if (slice->shortest > length) slice->shortest = length;
              if (slice->longest < length) slice->longest = length;
          }
          steps += slice->longest;
      }
      return steps;
  }

  /* A slice's indices follow its head. Each step past the shortest row also has a mask of the rows that go on. */
  static char *$pack_slices(const $chunk *from, int height, char *out, char *limit)
  {
      const long entries = from->start[from->rows], size = from->is_wide ? 4 : 2;
      $sections *head = ($sections *)(void *)out;
      $slice slices[2][CHUNK / LANES], *slice;
      unsigned short rows[2][CHUNK];
      real *value = (real *)(void *)(out + 64);
      long count[2] = {0, 0}, steps[2], single = 0, r = 0, k, s, h;
      char *index;
      if (entries > __INT_MAX__) return 0;
      while (r < from->rows) {
          s = height == 1 || !$is_block(from, r, height);
          if ($length(from, r)) rows[s][count[s]++] = (unsigned short)r;
          if (s && height > 1 && (single += $length(from, r)) > entries / 5) return 0;
          r += s ? 1 : height;
      }
      for (s = 0; s < 2; s++) {
          steps[s] = $sort(from, rows[s], count[s], slices[s]);
          head->slices[s] = (count[s] + LANES - 1) / LANES;
      }
      k = (height * steps[0] + steps[1]) * LANES;
      r = (steps[0] + steps[1]) * (LANES + 2) * size + (head->slices[0] + head->slices[1]) * (long)sizeof *slice;
      if (2 * k > 3 * entries || 64 + k * (long)sizeof(real) + r > limit - out) return 0;
      index = head->indices = (char *)(value + k);
      for (s = 0; s < 2; s++, height = 1) {
          for (slice = slices[s]; slice < slices[s] + head->slices[s]; slice++) {
              const $entry *entry[LANES];
              long length[LANES];
              __builtin_memcpy(index, slice, sizeof *slice);
              index += sizeof *slice;
              for (r = 0; r < LANES; r++) {
                  entry[r] = from->entry + from->start[slice->row[r]];
                  length[r] = $length(from, slice->row[r]);
              }
              for (k = 0; k < slice->longest; k++, value += height * LANES) {
                  long present = 0;
                  for (r = 0; r < LANES; r++) {
                      const $entry *own = entry[r] + (k < length[r] ? k : 0);
                      present |= (long)(k < length[r]) << r;
                      index = $put(index, own->column - from->low, from->is_wide);
                      for (h = 0; h < height; h++) value[h * LANES + r] = own[h * length[r]].value;
                  }
                  if (k >= slice->shortest) index = $put(index, present, 1);
              }
          }
      }
      return index;
  }
multiply: |
  INLINED void $section(const $task *task, long count, const vector **values, const char **indices, int height, int is_wide)
  {
      const vector *value = *values;
      const char *index = *indices;
      const real *x = task->x + task->base, scale = task->scale;
      const bits lanes = $lane_bits();
      real *y = task->y;
      __asm__("" : "+r"(x)); /* GCC would add the base to each index. */
      for (; count > 0; count--) {
          const $slice *slice = (const $slice *)(const void *)index;
          vector sum[4];
          int k, h;
          index += sizeof *slice;
          UNROLLED for (h = 0; h < height; h++) sum[h] = $gather(y + h, (const char *)slice->row, 0);
          for (k = 0; k < slice->shortest; k++, index += LANES * (is_wide ? 4 : 2)) {
              const vector source = $gather(x, index, is_wide) * scale;
              $ahead(index);
              UNROLLED for (h = 0; h < height; h++) {
                  $ahead(value);
                  sum[h] += *value++ * source;
              }
          }
          for (; k < slice->longest; k++, index += LANES * (is_wide ? 4 : 2) + 4) {
              const vector source = $gather(x, index, is_wide) * scale;
              const mask present = (lanes & (unsigned)$get(index + LANES * (is_wide ? 4 : 2), 0, 1)) != 0;
              UNROLLED for (h = 0; h < height; h++) {
                  $ahead(value);
                  sum[h] = $choose(present, sum[h] + *value++ * source, sum[h]);
              }
          }
          UNROLLED for (h = 0; h < height; h++) {
              real lane[LANES];
              *(vector *)lane = sum[h];
              UNROLLED for (k = 0; k < LANES; k++) y[slice->row[k] + h] = lane[k];
          }
      }
      *values = value;
      *indices = index;
  }

  static __attribute__((__noinline__)) void $singles(const $task *task, long count, const vector *value, const char *index)
  {
      if (task->is_wide) $section(task, count, &value, &index, 1, 1);
      else $section(task, count, &value, &index, 1, 0);
  }

  INLINED void $multiply_slices(const $task *task, int height)
  {
      const $sections *head = (const $sections *)(const void *)task->data;
      const vector *value = (const vector *)(const void *)(task->data + 64);
      const char *index = head->indices;
      if (height > 1 && task->is_wide) $section(task, head->slices[0], &value, &index, height, 1);
      if (height > 1 && !task->is_wide) $section(task, head->slices[0], &value, &index, height, 0);
      $singles(task, head->slices[1], value, index);
  }
