format: 1
name: tiles
description: >-
  The edges between a block of rows and a block of columns lie together, in the order in which the program comes to
  them, each as two offsets in one word. Where sorting by columns would change the order of a row, a tile has all the
  columns, and so fewer rows.
types: |
  /* A tile is read in four streams, which share no row. If it is not sorted by rows, they take turns. */
  typedef struct { long row, column; int at[4], end[4], rounds, step; } $tile;
  typedef struct { unsigned *cursor; long *first, across, down; $tile *tile; int row_bits, column_bits, is_by_rows; } $layout;
pack: |
  INLINED void $release($layout *layout)
  {
      __builtin_free(layout->cursor);
      __builtin_free(layout->first);
      __builtin_free(layout->tile);
  }

  /* Before the edges are counted. Returns 0 if the format does not fit. */
  static __attribute__((__unused__)) int $lay_out(const $graph *self, $layout *layout, $tally *tally, int keeps_order)
  {
      const long rows = (long)tally->rows;
      layout->column_bits = keeps_order ? $bits_for(self->columns) : self->column_bits;
      layout->row_bits = self->row_bits < 32 - layout->column_bits ? self->row_bits : 32 - layout->column_bits;
      if (layout->row_bits < 6) return 0;
      layout->down = ((rows - 1) >> layout->row_bits) + 1;
      while (layout->down * (self->columns >> layout->column_bits) > rows / 16 && layout->row_bits + layout->column_bits < 32)
          layout->column_bits++;
      layout->across = ((self->columns - 1) >> layout->column_bits) + 1;
      __builtin_free(layout->cursor);
      layout->cursor = layout->down * layout->across > rows + self->columns ? 0 :
          (unsigned *)__builtin_calloc((unsigned long)(layout->down * layout->across) + 32, sizeof(unsigned));
      tally->layout = *layout;
      return layout->cursor != 0;
  }

  INLINED unsigned *$cursor(const $tally *tally, long row, long column)
  {
      return tally->layout.cursor + (column >> tally->layout.column_bits) * tally->layout.down + (row >> tally->layout.row_bits);
  }

  INLINED void $count($tally *tally, long row, long column, int order)
  {
      $note(tally, &row, &column, order);
      ++*$cursor(tally, row, column);
  }

  /* After they are counted. Only tiles with edges are listed. Returns 0 if memory runs out. */
  static __attribute__((__unused__)) int $sum_up(const $graph *self, $layout *layout, const $tally *tally, int order)
  {
      const int shift = self->row_bits - layout->row_bits;
      long r, c, tiles = 0;
      int at = 0;
      for (r = 0; r < layout->down * layout->across; r++) tiles += layout->cursor[r] > 0;
      layout->is_by_rows = order != 2 && !tally->row_falls;
      layout->first = (long *)__builtin_calloc((unsigned long)(layout->down >> shift) + 2, sizeof(long));
      layout->tile = ($tile *)__builtin_calloc((unsigned long)tiles + 1, sizeof($tile));
      if (!layout->first || !layout->tile) return 0;
      for (tiles = r = 0; r < layout->down; r++) {
          for (c = 0; c < layout->across; c++) {
              unsigned *cursor = layout->cursor + c * layout->down + r;
              $tile *tile = layout->tile + tiles;
              if (!*cursor) continue;
              tile->row = tally->top + (r << layout->row_bits);
              tile->column = tally->left + (c << layout->column_bits);
              tile->at[0] = at;
              tile->end[3] = at += (int)*cursor;
              *cursor = (unsigned)tile->at[0];
              tiles++;
          }
          layout->first[(r >> shift) + 1] = tiles;
      }
      return layout->tile != 0;
  }

  /* Returns where the edge's values go. */
  INLINED unsigned *$place($tally *tally, long row, long column, long words)
  {
      unsigned *word = tally->word + (*$cursor(tally, row, column))++ * words;
      const int bits = tally->layout.row_bits;
      *word = (unsigned)((column & ((1L << tally->layout.column_bits) - 1)) << bits | (row & ((1L << bits) - 1)));
      return word + 1;
  }

  /* After they are placed. */
  static __attribute__((__unused__)) void $finish(const $graph *self, const $slab *slab)
  {
      const unsigned mask = (1U << slab->layout.row_bits) - 1;
      $tile *tile;
      int k;
      for (tile = slab->layout.tile; tile->end[3]; tile++) {
          const int first = tile->at[0], end = tile->end[3];
          tile->step = slab->layout.is_by_rows ? 1 : 4;
          tile->rounds = (end - first) / 4;
          for (k = 1; k < 4; k++) {
              int at = tile->step == 4 ? first + k : first + (end - first) / 4 * k;
              while (tile->step == 1 && at > first && at < end && !((slab->word[at * self->words] ^ slab->word[(at - 1) * self->words]) & mask)) at++;
              tile->end[k - 1] = tile->at[k] = at;
          }
          for (k = 0; k < 4; k++) {
              if (tile->step == 4) tile->end[k] = k ? 0 : end;
              else if (tile->rounds > tile->end[k] - tile->at[k]) tile->rounds = tile->end[k] - tile->at[k];
          }
      }
  }

  INLINED const $tile *$tiles(const $graph *self, const $slab *slab, long block, long side)
  {
      return slab->layout.tile + slab->layout.first[(self->is_by_rows ? 0 : block) + side];
  }
variables: [slab, tile, bits, mask, step, length, stream, word, k, lane]
visit: |
  const $slab *slab;
  const $tile *tile;
  for (slab = $first_slab(GRAPH, BLOCK); slab < $last_slab(GRAPH, BLOCK); slab++) {
      for (tile = $tiles(GRAPH, slab, BLOCK, 0); tile < $tiles(GRAPH, slab, BLOCK, 1); tile++) {
          const int bits = slab->layout.row_bits;
          const long step = tile->step * WORDS, length = tile->rounds * step;
          const unsigned mask = (1U << bits) - 1, *stream[4], *word;
          long k, lane;
          CORNER(tile->row, tile->column)
          UNROLLED for (lane = 0; lane < 4; lane++) stream[lane] = slab->word + tile->at[lane] * WORDS;
          for (k = 0; k < length; k += step) {
              __builtin_prefetch((const void *)((unsigned long)(stream[0] + k) + 2048));
              UNROLLED for (lane = 0; lane < 4; lane++) {
                  word = stream[lane] + k;
                  EDGE(*word & mask, *word >> bits, word + 1)
              }
          }
          for (lane = 0; lane < 4; lane++) {
              for (k = tile->at[lane] * WORDS + length; k < tile->end[lane] * WORDS; k += WORDS) {
                  word = slab->word + k;
                  EDGE(*word & mask, *word >> bits, word + 1)
              }
          }
      }
  }
