# SuiteSparse:GraphBLAS 7: operations on vectors, and products of a matrix and a vector. docs/graphblas.md says what is kept.
format: 1
library: graphblas
headers: [GraphBLAS.h]
declared_in: [GraphBLAS.h]
link: [-lgraphblas]
summation: open
threaded: true
versions: {macros: [GxB_IMPLEMENTATION_MAJOR, GxB_IMPLEMENTATION_MINOR], at_least: "7.4", below: "8"}
configuration: [GxB_IMPLEMENTATION_MAJOR, GxB_IMPLEMENTATION_MINOR]
prelude: |
  /* The numbers that `constants` gives to types and operators. */
  enum { GRB_FP64 = 1, GRB_FP32, GRB_INT64, GRB_INT32, GRB_UINT64, GRB_UINT32, GRB_BOOL };
  enum {
    GRB_PLUS = 1, GRB_MIN, GRB_MAX, GRB_TIMES, GRB_MINUS, GRB_FIRST, GRB_SECOND, GRB_PAIR, GRB_DIV, GRB_RMINUS, GRB_RDIV,
    GRB_LOR, GRB_LAND, GRB_LXOR, GRB_ISEQ, GRB_ISNE, GRB_ISGT, GRB_ISLT, GRB_ISGE, GRB_ISLE,
    GRB_EQ, GRB_NE, GRB_GT, GRB_LT, GRB_GE, GRB_LE,
    GRB_AINV, GRB_ABS, GRB_LNOT, GRB_MINV, GRB_SQRT, GRB_EXP, GRB_LOG
  };
  /* Which operands are vectors, and whether an entry of one of two is enough. A scalar stands in for the others. */
  enum { GRB_LEFT = 1, GRB_RIGHT = 2, GRB_EITHER = 4 };

  #define GRB_SIZE GrB_Vector_size_of
  #define GRB_TYPE GrB_Vector_type
  #define GRB_FULL GrB_Vector_is_full
  #define GRB_DENSE GrB_Vector_is_dense
  #define GRB_COMPARES(code) ((code) >= GRB_EQ && (code) <= GRB_LE)
  #define GRB_RESULT(code, type) (GRB_COMPARES(code) ? GRB_BOOL : (type))
  /* The library's conversion of a real to an integer saturates. All others are C's. */
  #define GRB_CASTS(from, to) ((from) > GRB_FP32 || (to) <= GRB_FP32 || (to) == GRB_BOOL)

  #define GRB_VALUES(T, v) ((T *)GrB_Vector_array(v, 0))
  #define GRB_PRESENT(v) ((int8_t *)GrB_Vector_array(v, 1))
  #define GRB_HAS(v, i) (GRB_FULL(v) || GRB_PRESENT(v)[i])
  #define GRB_GET(T, v, i) (                                   \
      GRB_TYPE(v) == GRB_FP64 ? (T)GRB_VALUES(double, v)[i] :     \
      GRB_TYPE(v) == GRB_FP32 ? (T)GRB_VALUES(float, v)[i] :      \
      GRB_TYPE(v) == GRB_INT64 ? (T)GRB_VALUES(int64_t, v)[i] :   \
      GRB_TYPE(v) == GRB_INT32 ? (T)GRB_VALUES(int32_t, v)[i] :   \
      GRB_TYPE(v) == GRB_UINT64 ? (T)GRB_VALUES(uint64_t, v)[i] : \
      GRB_TYPE(v) == GRB_UINT32 ? (T)GRB_VALUES(uint32_t, v)[i] : (T)GRB_VALUES(bool, v)[i])
  #define GRB_EACH(i, v) for (long i = 0; i < GRB_SIZE(v); i++)

handles:
  - name: GrB_Type
    members: {type: int}
    constants:
      - name: GrB_${type}
        members:
          type: &types {FP64: 1, FP32: 2, INT64: 3, INT32: 4, UINT64: 5, UINT32: 6, BOOL: 7}

  - name: GrB_BinaryOp
    members: {code: int, type: int}
    constants:
      - name: GrB_${code}_${type}
        members:
          code: {PLUS: 1, MIN: 2, MAX: 3, TIMES: 4, MINUS: 5, FIRST: 6, SECOND: 7, ONEB: 8, EQ: 21, NE: 22, GT: 23, LT: 24, GE: 25, LE: 26}
          type: *types
      - name: GxB_${code}_${type}
        members:
          code: {PAIR: 8, RMINUS: 10, LOR: 12, LAND: 13, LXOR: 14, ISEQ: 15, ISNE: 16, ISGT: 17, ISLT: 18, ISGE: 19, ISLE: 20}
          type: *types
      - {name: "GrB_DIV_${type}", members: {code: 9, type: &reals {FP64: 1, FP32: 2}}}
      - {name: "GxB_RDIV_${type}", members: {code: 11, type: *reals}}
      - {name: "GrB_${code}", members: {code: {LOR: 12, LAND: 13, LXOR: 14, LXNOR: 15}, type: 7}}

  # The identity is the first of two operands, and a constant 1 their pair.
  - name: GrB_UnaryOp
    members: {code: int, type: int}
    constants:
      - {name: "GrB_${code}_${type}", members: {code: {IDENTITY: 6, AINV: 27, ABS: 28}, type: *types}}
      - {name: "GxB_${code}_${type}", members: {code: {ONE: 8, ABS: 28, LNOT: 29}, type: *types}}
      - {name: "GrB_MINV_${type}", members: {code: 30, type: *reals}}
      - {name: "GxB_${code}_${type}", members: {code: {SQRT: 31, EXP: 32, LOG: 33}, type: *reals}}
      - {name: GrB_LNOT, members: {code: 29, type: 7}}

  # Of truth values, `or` is the sum and `and` the least.
  - name: GrB_Monoid
    members: {code: int, type: int}
    constants:
      - name: GrB_${code}_MONOID_${type}
        members:
          code: &adds {PLUS: 1, MIN: 2, MAX: 3}
          type: &numbers {FP64: 1, FP32: 2, INT64: 3, INT32: 4, UINT64: 5, UINT32: 6}
      - {name: "GxB_${code}_${type}_MONOID", members: {code: *adds, type: *numbers}}
      - {name: "GrB_${code}_MONOID_BOOL", members: {code: &logic {LOR: 1, LAND: 2}, type: 7}}
      - {name: "GxB_${code}_BOOL_MONOID", members: {code: *logic, type: 7}}

  - name: GrB_Semiring
    members: {add: int, times: int, type: int}
    constants:
      - name: GxB_${add}_${times}_${type}
        members:
          add: *adds
          times: {PLUS: 1, MIN: 2, MAX: 3, TIMES: 4, MINUS: 5, FIRST: 6, SECOND: 7, PAIR: 8, RMINUS: 10}
          type: *numbers
      - {name: "GxB_${add}_${times}_${type}", members: {add: *adds, times: {DIV: 9, RDIV: 11}, type: *reals}}
      - {name: "GxB_${add}_${times}_BOOL", members: {add: *logic, times: {FIRST: 6, SECOND: 7, PAIR: 8, LOR: 12, LAND: 13}, type: 7}}
      - {name: "GrB_PLUS_${times}_SEMIRING_${type}", members: {add: 1, times: {MIN: 2, TIMES: 4}, type: *numbers}}
      - {name: "GrB_MIN_${times}_SEMIRING_${type}", members: {add: 2, times: {PLUS: 1, MAX: 3, TIMES: 4, FIRST: 6, SECOND: 7}, type: *numbers}}
      - {name: "GrB_MAX_${times}_SEMIRING_${type}", members: {add: 3, times: {PLUS: 1, MIN: 2, TIMES: 4, FIRST: 6, SECOND: 7}, type: *numbers}}
      - {name: GrB_LOR_LAND_SEMIRING_BOOL, members: {add: 1, times: 13, type: 7}}
      - {name: GrB_LAND_LOR_SEMIRING_BOOL, members: {add: 2, times: 12, type: 7}}

  - name: GrB_Indices
    type: const GrB_Index *
    members: {are_all: int}
    constants:
      - {name: GrB_ALL, members: {are_all: 1}}

  - name: GrB_Descriptor
    members: {replaces: int, is_structural: int, complements: int, flips_first: int, flips_second: int}
    in_place: true
    constants:
      - name: GrB_DESC_${replaces}${is_structural}${complements}${flips_first}${flips_second}
        except: [GrB_DESC_]
        members:
          replaces: {"": 0, R: 1}
          is_structural: {"": 0, S: 1}
          complements: {"": 0, C: 1}
          flips_first: {"": 0, T0: 1}
          flips_second: {"": 0, T1: 1}
    acquire: |
      int32_t output, mask, first, second;
      if (GxB_Desc_get_INT32(handle, GrB_OUTP, &output) || GxB_Desc_get_INT32(handle, GrB_MASK, &mask)) return 0;
      if (GxB_Desc_get_INT32(handle, GrB_INP0, &first) || GxB_Desc_get_INT32(handle, GrB_INP1, &second)) return 0;
      view->replaces = output == GrB_REPLACE;
      view->is_structural = mask == GrB_STRUCTURE || mask == GrB_STRUCTURE + GrB_COMP;
      view->complements = mask == GrB_COMP || mask == GrB_STRUCTURE + GrB_COMP;
      view->flips_first = first == GrB_TRAN;
      view->flips_second = second == GrB_TRAN;
      return 1;

  # A value and a flag for each position. An absent entry has some value too, which is never a trap.
  - name: GrB_Vector
    members:
      size_of: long
      type: int
      copy: GrB_Vector
      values: void *
      present: int8_t *
      value_bytes: GrB_Index
      present_bytes: GrB_Index
    guessed: {type: 7}
    hints: [is_full, is_dense]
    private: true
    repaid_by: 8
    acquire: |
      const GrB_Type known[] = {GrB_FP64, GrB_FP32, GrB_INT64, GrB_INT32, GrB_UINT64, GrB_UINT32, GrB_BOOL};
      GrB_Index size, entries;
      GrB_Type type;
      int at;
      if (GrB_Vector_size(&size, handle) || size > (GrB_Index)1 << 40) return 0;
      if (GxB_Vector_type(&type, handle) || GrB_Vector_nvals(&entries, handle)) return 0;
      for (at = 0; at < 7; at++) view->type = type == known[at] ? at + 1 : view->type;
      view->size_of = (long)size;
      view->is_full = entries == size;
      view->is_dense = 8 * entries >= size;
      return view->type != 0;
    queries:
      # The object stays as it is until the end. Its copy has the library's own memory, whatever the allocator.
      - name: array
        type: void *
        parameters: {of_flags: int}
        code: |
          struct GB_Iterator_opaque inside;
          GrB_Index entries;
          size_t width = view->type == 7 ? 1 : view->type % 2 ? 8 : 4;
          long at;
          if (!view->size_of) return view;
          if (!of_flags && !may_change && view->is_full) {
              if (GxB_Vector_Iterator_attach(&inside, handle, NULL)) return NULL;
              if (!inside.iso) return (void *)(size_t)inside.Ax;
          }
          if (!view->copy) {
              if (GrB_Vector_dup(&view->copy, handle)) return NULL;
              if (GxB_Vector_unpack_Bitmap(view->copy, &view->present, &view->values, &view->present_bytes,
                                           &view->value_bytes, NULL, &entries, NULL)) return NULL;
              if (!entries) __builtin_memset(view->values, 0, width * (size_t)view->size_of);
              for (at = 0; entries && entries < (GrB_Index)view->size_of && at < view->size_of; at++) {
                  if (!view->present[at]) __builtin_memset((char *)view->values + width * (size_t)at, 0, width);
              }
          }
          return of_flags ? (void *)view->present : view->values;
    # Packing forgets the vector's options. Setting them again also gives it the format that they ask for.
    release: |
      GrB_Index entries = 0;
      int32_t formats = GxB_AUTO_SPARSITY;
      double threshold = 0;
      long at;
      if (view->present) {
          GrB_Vector owner = changed ? handle : view->copy;
          for (at = 0; changed && at < view->size_of; at++) entries += (GrB_Index)view->present[at];
          (void)GxB_Vector_Option_get_INT32(owner, GxB_SPARSITY_CONTROL, &formats);
          (void)GxB_Vector_Option_get_FP64(owner, GxB_BITMAP_SWITCH, &threshold);
          (void)GxB_Vector_pack_Bitmap(owner, &view->present, &view->values, view->present_bytes, view->value_bytes, false,
                                       entries, NULL);
          if (changed) (void)GxB_Vector_Option_set_FP64(owner, GxB_BITMAP_SWITCH, threshold);
          if (changed) (void)GxB_Vector_Option_set_INT32(owner, GxB_SPARSITY_CONTROL, formats);
      }
      (void)GrB_Vector_free(&view->copy);

  # The owner of a vector that a region creates. All its iterations use the same one.
  - name: GrB_Store
    type: long
    members: {made: GrB_Vector}
    acquire: return 1;
    queries:
      - name: vector
        type: GrB_Vector
        parameters: {type: int, size: GrB_Index}
        code: |
          const GrB_Type known[] = {GrB_FP64, GrB_FP32, GrB_INT64, GrB_INT32, GrB_UINT64, GrB_UINT32, GrB_BOOL};
          return view->made || GrB_Vector_new(&view->made, known[type - 1], size) ? NULL : view->made;
    release: (void)GrB_Vector_free(&view->made);

  # It is only read, so that other threads may use it meanwhile.
  - name: GrB_Matrix
    members:
      rows: long
      columns: long
      is_worth_it: int
      plain: GrB_Matrix
      flipped: GrB_Matrix
      converted: void *
    hints: [is_iso]
    private: true
    acquire: |
      struct GB_Iterator_opaque inside;
      GrB_Index rows, columns, entries;
      GrB_Type type;
      int32_t threads = 1;
      if (GrB_Matrix_nrows(&rows, handle) || GrB_Matrix_ncols(&columns, handle)) return 0;
      if (GrB_Matrix_nvals(&entries, handle) || GxB_Matrix_type(&type, handle)) return 0;
      if (GxB_Matrix_Iterator_attach(&inside, handle, NULL) || (rows | columns) >> 40) return 0;
      #ifndef _OPENMP
      if (GxB_Global_Option_get_INT32(GxB_GLOBAL_NTHREADS, &threads)) return 0;
      #endif
      view->rows = (long)rows;
      view->columns = (long)columns;
      view->is_iso = inside.iso && entries;
      view->is_worth_it = inside.A_sparsity == GxB_SPARSE && 4 * entries >= rows + columns && (threads <= 1 || entries < 65536);
      return type == GrB_BOOL || type == GrB_FP64 || type == GrB_FP32 || type == GrB_INT64 || type == GrB_UINT64 ||
             type == GrB_INT32 || type == GrB_UINT32 || type == GrB_INT16 || type == GrB_UINT16 || type == GrB_INT8 ||
             type == GrB_UINT8;
    queries:
      # Of its rows, or with `flips` its columns: the offsets (part 0), the indices (1), or the values as `type` (2).
      - name: array
        type: const void *
        parameters: {flips: int, part: int, type: int}
        code: |
          const GrB_Type known[] = {GrB_FP64, GrB_FP32, GrB_INT64, GrB_INT32, GrB_UINT64, GrB_UINT32, GrB_BOOL};
          GrB_Matrix *made = flips ? &view->flipped : &view->plain, held = *made ? *made : handle;
          GrB_Index rows = (GrB_Index)(flips ? view->columns : view->rows), count;
          struct GB_Iterator_opaque inside;
          GrB_Type own;
          const void *values;
          if (GxB_Matrix_type(&own, handle) || GxB_Matrix_Iterator_attach(&inside, held, NULL)) return NULL;
          if (!*made && (inside.A_sparsity != GxB_SPARSE || inside.by_col != (flips != 0))) {
              if (GrB_Matrix_new(made, own, rows, (GrB_Index)(flips ? view->rows : view->columns))) return NULL;
              if (GxB_Matrix_Option_set_INT32(held = *made, GxB_FORMAT, GxB_BY_ROW)) return NULL;
              if (GrB_transpose(held, NULL, NULL, handle, flips ? NULL : GrB_DESC_T0)) return NULL;
              if (GxB_Matrix_Option_set_INT32(held, GxB_SPARSITY_CONTROL, GxB_SPARSE)) return NULL;
              if (GxB_Matrix_Iterator_attach(&inside, held, NULL)) return NULL;
          }
          if (inside.A_sparsity != GxB_SPARSE || (GrB_Index)inside.avdim != rows) return NULL;
          count = (GrB_Index)inside.Ap[rows];
          if (part == 0 || !count) return inside.Ap;
          if (part == 1) return inside.Ai;
          values = inside.Ax;
          if (inside.iso || own != known[type - 1]) {
              /* Each block starts with the address of the one before. */
              void **block = (void **)__builtin_malloc(16 + count * (type == 7 ? 1 : type % 2 ? 8 : 4)), *to;
              if (!block) return NULL;
              *block = view->converted;
              view->converted = block;
              values = to = block + 2;
              if (type == 1   ? GrB_Matrix_extractTuples_FP64(NULL, NULL, (double *)to, &count, held)
                  : type == 2 ? GrB_Matrix_extractTuples_FP32(NULL, NULL, (float *)to, &count, held)
                  : type == 3 ? GrB_Matrix_extractTuples_INT64(NULL, NULL, (int64_t *)to, &count, held)
                  : type == 4 ? GrB_Matrix_extractTuples_INT32(NULL, NULL, (int32_t *)to, &count, held)
                  : type == 5 ? GrB_Matrix_extractTuples_UINT64(NULL, NULL, (uint64_t *)to, &count, held)
                  : type == 6 ? GrB_Matrix_extractTuples_UINT32(NULL, NULL, (uint32_t *)to, &count, held)
                              : GrB_Matrix_extractTuples_BOOL(NULL, NULL, (bool *)to, &count, held)) return NULL;
          }
          return values;
      # One of its values, as `type`.
      - name: sample
        type: const void *
        parameters: {type: int}
        code: |
          struct GB_Iterator_opaque inside;
          GrB_Index i, j;
          void **block, *to;
          if (GxB_Matrix_Iterator_attach(&inside, handle, NULL) || GxB_Matrix_Iterator_seek(&inside, 0)) return NULL;
          GxB_Matrix_Iterator_getIndex(&inside, &i, &j);
          if (!(block = (void **)__builtin_malloc(24))) return NULL;
          *block = view->converted;
          view->converted = block;
          to = block + 2;
          return (type == 1   ? GrB_Matrix_extractElement_FP64((double *)to, handle, i, j)
                  : type == 2 ? GrB_Matrix_extractElement_FP32((float *)to, handle, i, j)
                  : type == 3 ? GrB_Matrix_extractElement_INT64((int64_t *)to, handle, i, j)
                  : type == 4 ? GrB_Matrix_extractElement_INT32((int32_t *)to, handle, i, j)
                  : type == 5 ? GrB_Matrix_extractElement_UINT64((uint64_t *)to, handle, i, j)
                  : type == 6 ? GrB_Matrix_extractElement_UINT32((uint32_t *)to, handle, i, j)
                              : GrB_Matrix_extractElement_BOOL((bool *)to, handle, i, j)) ? NULL : to;
    release: |
      while (view->converted) {
          void *block = view->converted;
          view->converted = *(void **)block;
          __builtin_free(block);
      }
      (void)GrB_Matrix_free(&view->plain);
      (void)GrB_Matrix_free(&view->flipped);

testing:
  setup: GrB_init(GrB_NONBLOCKING); GxB_Global_Option_set_INT32(GxB_GLOBAL_NTHREADS, 1);
  teardown: GrB_finalize();
  prelude: |
    #define GRB_SHORT(n) ((n) < 100 ? (n) : 100)
    #define GRB_DRAW(Kind) do self = Kind##_constant(ANNOPT_BELOW(1 << 20)); while (Kind##_type(self) != type)
    static GrB_Type grb_type(long type) {
      return (GrB_Type[]){GrB_FP64, GrB_FP32, GrB_INT64, GrB_INT32, GrB_UINT64, GrB_UINT32, GrB_BOOL}[type - 1];
    }
    /* Of 8 positions, `density` have an entry. */
    static void grb_draw_entries(GrB_Matrix a, long rows, long columns, long type, long density, long is_iso) {
      long count = rows * columns, is_odd = type <= GRB_FP32 && !is_iso && !ANNOPT_BELOW(4);
      double *reals = type == GRB_FP64 ? ANNOPT_ARRAY(double, count) : 0;
      float *singles = type == GRB_FP32 ? ANNOPT_ARRAY(float, count) : 0;
      for (long at = 0; at < count; at++) {
        long whole = is_iso ? 3 : ANNOPT_BELOW(50) ? ANNOPT_BELOW(7) - 2 : (long)((ANNOPT_BELOW(4) + 0UL) << (type % 2 ? 62 : 30)) - 1UL;
        if (ANNOPT_BELOW(8) >= density) continue;
        if (is_odd && ANNOPT_BELOW(3)) GrB_Matrix_setElement_FP64(a, (double[]){NAN, NAN, INFINITY, -INFINITY, 0}[ANNOPT_BELOW(5)], at / columns, at % columns);
        else if (reals) GrB_Matrix_setElement_FP64(a, reals[is_iso ? 0 : at], at / columns, at % columns);
        else if (singles) GrB_Matrix_setElement_FP32(a, singles[is_iso ? 0 : at], at / columns, at % columns);
        else GrB_Matrix_setElement_INT64(a, whole, at / columns, at % columns);
      }
    }
  objects:
    - type: GrB_Vector
      sizes: [n]
      options: {type: &all [1, 2, 3, 4, 5, 6, 7], density: [8, 6, 1, 0], is_iso: [0, 1], formats: [15, 2, 4]}
      create: &vector |
        if (formats) {
          GrB_Vector_new(&self, grb_type(type), GRB_SHORT(n));
          GxB_Vector_Option_set_INT32(self, GxB_SPARSITY_CONTROL, formats);
          grb_draw_entries((GrB_Matrix)self, GRB_SHORT(n), 1, type, density, is_iso);
        }
      view: &entries |
        GrB_Index size = 0;
        GrB_Type type;
        if (self) GrB_Vector_size(&size, self), GxB_Vector_type(&type, self);
        for (GrB_Index i = 0; i < size; i++) {
          double real = 0;
          uint64_t whole = 0;
          ANNOPT_OBSERVE(GrB_Vector_extractElement_FP64(&real, self, i));
          if (type == GrB_FP64 || type == GrB_FP32) ANNOPT_OBSERVE(real);
          else GrB_Vector_extractElement_UINT64(&whole, self, i), ANNOPT_OBSERVE(whole % 251);
        }
      destroy: GrB_Vector_free(&self);
    - type: GrB_Vector
      name: mask
      sizes: [n]
      options: {type: *all, density: [8, 4, 0], is_iso: [0, 1], formats: [0, 0, 15, 2]}
      create: *vector
      view: *entries
      destroy: GrB_Vector_free(&self);
    - type: GrB_Matrix
      sizes: [m, n]
      options: {type: *all, density: [1, 3, 8], is_iso: [0, 1], formats: [2, 1, 15], by_columns: [0, 1]}
      create: |
        GrB_Matrix_new(&self, grb_type(type), GRB_SHORT(m), GRB_SHORT(n));
        GxB_Matrix_Option_set_INT32(self, GxB_SPARSITY_CONTROL, formats);
        GxB_Matrix_Option_set_INT32(self, GxB_FORMAT, by_columns ? GxB_BY_COL : GxB_BY_ROW);
        grb_draw_entries(self, GRB_SHORT(m), GRB_SHORT(n), type, density, is_iso);
      destroy: GrB_Matrix_free(&self);
    - {type: GrB_UnaryOp, options: {type: *all}, create: GRB_DRAW(GrB_UnaryOp);}
    - {type: GrB_BinaryOp, options: {type: *all}, create: GRB_DRAW(GrB_BinaryOp);}
    - {type: GrB_BinaryOp, name: accum, options: {type: *all, is_given: [0, 1]}, create: if (is_given) GRB_DRAW(GrB_BinaryOp);}
    - {type: GrB_Monoid, options: {type: *all}, create: GRB_DRAW(GrB_Monoid);}
    - {type: GrB_Semiring, options: {type: *all}, create: GRB_DRAW(GrB_Semiring);}
    - {type: GrB_Index *, name: all, create: self = (GrB_Index *)GrB_ALL;}
    - type: GrB_Descriptor
      options: {kind: [0, 1, 2]}
      create: |
        if (kind == 1) self = GrB_Descriptor_constant(ANNOPT_BELOW(31));
        if (kind == 2) GrB_Descriptor_new(&self);
        if (kind == 2 && ANNOPT_BELOW(2)) GrB_Descriptor_set(self, GrB_OUTP, GrB_REPLACE);
        if (kind == 2 && ANNOPT_BELOW(2)) GrB_Descriptor_set(self, GrB_MASK, GrB_COMP);
        if (kind == 2 && ANNOPT_BELOW(2)) GrB_Descriptor_set(self, GrB_MASK, GrB_STRUCTURE);
        if (kind == 2 && ANNOPT_BELOW(2)) GrB_Descriptor_set(self, GrB_INP0, GrB_TRAN);
        if (kind == 2 && ANNOPT_BELOW(2)) GrB_Descriptor_set(self, GrB_INP1, GrB_TRAN);
      destroy: GrB_Descriptor_free(&self);

functions:
  - {name: GrB_Vector_new, effects: computes, threaded: false, lifetime: creates}
  - {name: GrB_Vector_dup, effects: computes, threaded: false, lifetime: creates}
  - {name: GrB_Vector_free, effects: computes, threaded: false, lifetime: destroys}

  - name: GrB_Vector_new_in_region
    internal: true
    requires: [v != 0, GrB_Type_type(type) != 0]
    means: |
      GrB_Info GrB_Vector_new_in_region(GrB_Vector *v, GrB_Type type, GrB_Index size) {
        *v = GrB_Store_vector(0, GrB_Type_type(type), size);
        grb_typed(*v, GrB_Type_type(type));
        return GrB_Vector_clear(*v);
      }

  - name: grb_typed
    internal: true
    covers: [GRB_TYPE(v) == type]
    means: |
      void grb_typed(GrB_Vector v, int type) {
        return;
      }

  - name: GrB_Vector_dup_in_region
    internal: true
    requires: [v != 0]
    means: |
      GrB_Info GrB_Vector_dup_in_region(GrB_Vector *v, const GrB_Vector u) {
        GrB_Vector copy = GrB_Store_vector(0, GRB_TYPE(u), GRB_SIZE(u));
        GrB_Vector_assign(copy, 0, 0, u, GrB_ALL, GRB_SIZE(u), 0);
        *v = copy;
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_free_in_region
    internal: true
    requires: [v != 0]
    means: |
      GrB_Info GrB_Vector_free_in_region(GrB_Vector *v) {
        free(*v);
        *v = 0;
        return GrB_SUCCESS;
      }

  # The variables whose addresses they get stay plain ones.
  - names:
      - GrB_Matrix_new
      - GrB_Matrix_dup
      - GrB_Matrix_free
      - GrB_Matrix_nvals
      - GrB_Descriptor_new
      - GrB_Descriptor_free
    effects: computes
    threaded: false

  # `U` is the type in which sums and products wrap.
  - name: grb_operate_${N}
    internal: true
    variants: &each_type
      - {N: FP64, T: double, U: double, f: "", least: -INFINITY, most: INFINITY, scalar: real, whole: "0", nan: NAN}
      - {N: FP32, T: float, U: float, f: f, least: -INFINITY, most: INFINITY, scalar: single, whole: "0", nan: NAN}
      - {N: INT64, T: int64_t, U: uint64_t, f: "", least: INT64_MIN, most: INT64_MAX, scalar: whole, whole: x, nan: "0"}
      - {N: INT32, T: int32_t, U: uint32_t, f: "", least: INT32_MIN, most: INT32_MAX, scalar: whole, whole: x, nan: "0"}
      - {N: UINT64, T: uint64_t, U: uint64_t, f: "", least: "0", most: UINT64_MAX, scalar: whole, whole: x, nan: "0"}
      - {N: UINT32, T: uint32_t, U: uint32_t, f: "", least: "0", most: UINT32_MAX, scalar: whole, whole: x, nan: "0"}
      - {N: BOOL, T: bool, U: uint64_t, f: "", least: "0", most: "1", scalar: real, whole: x, nan: "0"}
    means: |
      ${T} grb_operate_${N}(int code, ${T} x, ${T} y) {
        return code == GRB_FIRST ? x
          : code == GRB_SECOND ? y
          : code == GRB_PAIR ? (${T})1
          : code == GRB_PLUS ? (${T})((${U})x + (${U})y)
          : code == GRB_TIMES ? (${T})((${U})x * (${U})y)
          : code == GRB_MINUS ? (${T})((${U})x - (${U})y)
          : code == GRB_RMINUS ? (${T})((${U})y - (${U})x)
          : code == GRB_MIN ? (${T})(x != x ? y : y < x ? y : x)
          : code == GRB_MAX ? (${T})(x != x ? y : y > x ? y : x)
          : code == GRB_DIV ? (${T})(x / y)
          : code == GRB_RDIV ? (${T})(y / x)
          : code == GRB_LOR ? (${T})((x != 0) | (y != 0))
          : code == GRB_LAND ? (${T})((x != 0) & (y != 0))
          : code == GRB_LXOR ? (${T})((x != 0) != (y != 0))
          : code == GRB_EQ || code == GRB_ISEQ ? (${T})(x == y)
          : code == GRB_NE || code == GRB_ISNE ? (${T})(x != y)
          : code == GRB_GT || code == GRB_ISGT ? (${T})(x > y)
          : code == GRB_LT || code == GRB_ISLT ? (${T})(x < y)
          : code == GRB_GE || code == GRB_ISGE ? (${T})(x >= y)
          : code == GRB_LE || code == GRB_ISLE ? (${T})(x <= y)
          : code == GRB_AINV ? (${T})-(${U})x
          : code == GRB_ABS ? (${T})(GRB_${N} <= GRB_FP32 ? (${T})fabs${f}(x) : x < 0 ? (${T})-(${U})x : x)
          : code == GRB_LNOT ? (${T})(x == 0)
          : code == GRB_MINV ? (${T})(1 / x)
          : code == GRB_SQRT ? (${T})__builtin_sqrt${f}(x)
          : code == GRB_EXP ? (${T})__builtin_exp${f}(x)
          : (${T})__builtin_log${f}(x);
      }

  - name: grb_allows
    internal: true
    usually: [GrB_Descriptor_replaces(how) == 0]
    means: |
      int grb_allows(GrB_Vector mask, GrB_Descriptor how, long i) {
        int is_set = GrB_Descriptor_is_structural(how) ? GRB_PRESENT(mask)[i] : GRB_HAS(mask, i) & GRB_GET(bool, mask, i);
        return GrB_Descriptor_complements(how) ? !is_set : is_set;
      }

  # One position of `w<mask> = accum(w, result)`. If `fills`, `grb_finish` sets the flags.
  - name: grb_put_${N}
    internal: true
    variants: *each_type
    means: |
      void grb_put_${N}(GrB_Vector w, long i, int is_masked, int is_allowed, int replaces, int accum, int fills,
                        int has, ${T} result) {
        ${T} value = result;
        int is_there = has;
        if (accum || is_masked) {
          ${T} old = GRB_VALUES(${T}, w)[i];
          int had = GRB_HAS(w, i);
          if (accum) {
            ${T} both = grb_operate_${N}(accum, old, result);
            value = has ? (${T})(had ? both : result) : old;
            is_there = had | has;
          }
          if (is_masked) {
            value = is_allowed ? value : old;
            is_there = is_allowed ? is_there : replaces ? 0 : had;
          }
        }
        GRB_VALUES(${T}, w)[i] = value;
        if (!fills) GRB_PRESENT(w)[i] = is_there;
      }

  # Whether `w` will be full, if the result is or is not.
  - name: grb_fills
    internal: true
    covers:
      - mask != 0 || !GrB_Descriptor_complements(how)
      - GrB_BinaryOp_code(accum) == 0 || GrB_BinaryOp_type(accum) == type
      - "!GRB_COMPARES(GrB_BinaryOp_code(accum))"
      - GRB_TYPE(w) == type
    requires: [mask == 0 || GRB_SIZE(mask) == GRB_SIZE(w)]
    means: |
      int grb_fills(GrB_Vector w, GrB_Vector mask, GrB_BinaryOp accum, GrB_Descriptor how, int type, int is_full) {
        return (is_full || (GrB_BinaryOp_code(accum) && GRB_FULL(w))) &&
               (mask == 0 || (!GrB_Descriptor_replaces(how) && GRB_FULL(w)));
      }

  - name: grb_finish
    internal: true
    means: |
      void grb_finish(GrB_Vector w, GrB_Vector mask, GrB_BinaryOp accum, GrB_Descriptor how, int fills, int is_dense) {
        if (fills && !GRB_FULL(w)) GRB_EACH(i, w) GRB_PRESENT(w)[i] = 1;
        GRB_FULL(w) = fills;
        GRB_DENSE(w) = (is_dense || (GrB_BinaryOp_code(accum) && GRB_DENSE(w))) &&
                       (mask == 0 || (!GrB_Descriptor_replaces(how) && GRB_DENSE(w)) ||
                        (GrB_Descriptor_is_structural(how) && !GrB_Descriptor_complements(how) && GRB_DENSE(mask)));
      }

  - name: grb_map_${N}
    internal: true
    variants: *each_type
    usually: [mask != 0]
    covers:
      - "!(form & GRB_LEFT) || GRB_CASTS(GRB_TYPE(u), GRB_${N})"
      - "!(form & GRB_RIGHT) || GRB_CASTS(GRB_TYPE(v), GRB_${N})"
      - "!(form & GRB_EITHER) || !GRB_COMPARES(code) || (GRB_TYPE(u) == GRB_${N} && GRB_TYPE(v) == GRB_${N})"
    means: |
      void grb_map_${N}(GrB_Vector w, GrB_Vector mask, GrB_BinaryOp accum, GrB_Descriptor how, int form, int code,
                        GrB_Vector u, GrB_Vector v, ${T} scalar) {
        int is_full = form & GRB_EITHER ? GRB_FULL(u) || GRB_FULL(v)
                                        : (!(form & GRB_LEFT) || GRB_FULL(u)) && (!(form & GRB_RIGHT) || GRB_FULL(v));
        int is_dense = form & GRB_EITHER ? GRB_DENSE(u) || GRB_DENSE(v)
                                         : (!(form & GRB_LEFT) || GRB_DENSE(u)) && (!(form & GRB_RIGHT) || GRB_DENSE(v));
        int fills = grb_fills(w, mask, accum, how, GRB_RESULT(code, GRB_${N}), is_full);
        GRB_EACH(i, w) {
          int has_x = !(form & GRB_LEFT) || GRB_HAS(u, i), has_y = !(form & GRB_RIGHT) || GRB_HAS(v, i), is_allowed = 1;
          ${T} x = form & GRB_LEFT ? GRB_GET(${T}, u, i) : scalar;
          ${T} y = form & GRB_RIGHT ? GRB_GET(${T}, v, i) : scalar;
          ${T} z = grb_operate_${N}(code, x, y);
          if (form & GRB_EITHER) z = has_x ? (${T})(has_y ? z : x) : y;
          int has = form & GRB_EITHER ? has_x | has_y : has_x & has_y;
          if (mask != 0) is_allowed = grb_allows(mask, how, i);
          if (GRB_COMPARES(code))
            grb_put_BOOL(w, i, mask != 0, is_allowed, GrB_Descriptor_replaces(how), GrB_BinaryOp_code(accum), fills, has, z);
          else
            grb_put_${N}(w, i, mask != 0, is_allowed, GrB_Descriptor_replaces(how), GrB_BinaryOp_code(accum), fills, has, z);
        }
        grb_finish(w, mask, accum, how, fills, is_dense);
      }

  # A scalar comes in three forms, so that each domain gets it by one conversion.
  - name: grb_map
    internal: true
    covers: [GrB_BinaryOp_code(accum) == 0 || GRB_TYPE(w) == GrB_BinaryOp_type(accum)]
    requires:
      - "!(form & GRB_LEFT) || GRB_SIZE(u) == GRB_SIZE(w)"
      - "!(form & GRB_RIGHT) || GRB_SIZE(v) == GRB_SIZE(w)"
      - code != 0
    means: |
      GrB_Info grb_map(GrB_Vector w, GrB_Vector mask, GrB_BinaryOp accum, GrB_Descriptor how, int form, int code, int type,
                       GrB_Vector u, GrB_Vector v, double real, float single, int64_t whole) {
        if (type == GRB_FP64) grb_map_FP64(w, mask, accum, how, form, code, u, v, real);
        else if (type == GRB_FP32) grb_map_FP32(w, mask, accum, how, form, code, u, v, single);
        else if (type == GRB_INT64) grb_map_INT64(w, mask, accum, how, form, code, u, v, whole);
        else if (type == GRB_INT32) grb_map_INT32(w, mask, accum, how, form, code, u, v, whole);
        else if (type == GRB_UINT64) grb_map_UINT64(w, mask, accum, how, form, code, u, v, whole);
        else if (type == GRB_UINT32) grb_map_UINT32(w, mask, accum, how, form, code, u, v, whole);
        else grb_map_BOOL(w, mask, accum, how, form, code, u, v, real);
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_eWise${Verb}_${Kind}
    variants:
      - {Verb: Mult, Kind: BinaryOp, code: code, either: "0"}
      - {Verb: Mult, Kind: Monoid, code: code, either: "0"}
      - {Verb: Mult, Kind: Semiring, code: times, either: "0"}
      - {Verb: Add, Kind: BinaryOp, code: code, either: GRB_EITHER}
      - {Verb: Add, Kind: Monoid, code: code, either: GRB_EITHER}
      - {Verb: Add, Kind: Semiring, code: add, either: GRB_EITHER}
    usually:
      - GRB_TYPE(u) == GrB_${Kind}_type(op)
      - GRB_TYPE(v) == GrB_${Kind}_type(op)
    testing: &optional
      arguments: {mask: {object: mask}, accum: {object: accum}, where: {object: all}, count: {role: size}}
    means: |
      GrB_Info GrB_Vector_eWise${Verb}_${Kind}(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum,
          const GrB_${Kind} op, const GrB_Vector u, const GrB_Vector v, const GrB_Descriptor how) {
        return grb_map(w, mask, accum, how, GRB_LEFT | GRB_RIGHT | ${either}, GrB_${Kind}_${code}(op),
                       GrB_${Kind}_type(op), u, v, 0, 0, 0);
      }

  - name: GrB_Vector_apply
    testing: {arguments: {mask: {object: mask}, accum: {object: accum}}}
    usually: [GRB_TYPE(u) == GrB_UnaryOp_type(op)]
    means: |
      GrB_Info GrB_Vector_apply(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum, const GrB_UnaryOp op,
          const GrB_Vector u, const GrB_Descriptor how) {
        return grb_map(w, mask, accum, how, GRB_LEFT, GrB_UnaryOp_code(op), GrB_UnaryOp_type(op), u, u, 0, 0, 0);
      }

  - name: GrB_Vector_apply_BinaryOp1st_${N}
    testing: *optional
    variants: *each_type
    covers: &bound ["GRB_CASTS(GRB_${N}, GrB_BinaryOp_type(op))"]
    usually: &in_domain [GRB_TYPE(u) == GrB_BinaryOp_type(op)]
    means: |
      GrB_Info GrB_Vector_apply_BinaryOp1st_${N}(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum,
          const GrB_BinaryOp op, ${T} x, const GrB_Vector u, const GrB_Descriptor how) {
        return grb_map(w, mask, accum, how, GRB_RIGHT, GrB_BinaryOp_code(op), GrB_BinaryOp_type(op), u, u, x, x, ${whole});
      }

  - name: GrB_Vector_apply_BinaryOp2nd_${N}
    testing: *optional
    variants: *each_type
    covers: *bound
    usually: *in_domain
    means: |
      GrB_Info GrB_Vector_apply_BinaryOp2nd_${N}(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum,
          const GrB_BinaryOp op, const GrB_Vector u, ${T} x, const GrB_Descriptor how) {
        return grb_map(w, mask, accum, how, GRB_LEFT, GrB_BinaryOp_code(op), GrB_BinaryOp_type(op), u, u, x, x, ${whole});
      }

  - name: GrB_Vector_${verb}
    testing: *optional
    variants: [{verb: assign}, {verb: extract}]
    covers: [GrB_Indices_are_all(where)]
    usually: [GRB_TYPE(u) == GRB_TYPE(w)]
    means: |
      GrB_Info GrB_Vector_${verb}(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum, const GrB_Vector u,
          const GrB_Index *where, GrB_Index count, const GrB_Descriptor how) {
        return grb_map(w, mask, accum, how, GRB_LEFT, GRB_FIRST, GRB_TYPE(w), u, u, 0, 0, 0);
      }

  - name: GrB_Vector_assign_${N}
    testing: *optional
    variants: *each_type
    # With a count of 1 the library takes `where` for one index, whatever it is.
    covers: [GrB_Indices_are_all(where), count != 1, "GRB_CASTS(GRB_${N}, GRB_TYPE(w))"]
    usually: &as_scalar ["GRB_TYPE(w) == GRB_${N}"]
    means: |
      GrB_Info GrB_Vector_assign_${N}(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum, ${T} x,
          const GrB_Index *where, GrB_Index count, const GrB_Descriptor how) {
        return grb_map(w, mask, accum, how, 0, GRB_FIRST, GRB_TYPE(w), w, w, x, x, ${whole});
      }

  # The product of an entry of the matrix and one of the vector, which is the second operand or else the first.
  - name: grb_term_${N}
    internal: true
    variants: *each_type
    means: |
      ${T} grb_term_${N}(int times, int is_second, ${T} of_matrix, ${T} of_vector) {
        if (is_second) return grb_operate_${N}(times, of_matrix, of_vector);
        return grb_operate_${N}(times, of_vector, of_matrix);
      }

  # Each row gathers its terms. If they depend on `u` alone, they are worked out beforehand. Where the identity can stand in
  # for an absent entry of `u`, the loop tests nothing. Only a row that comes to the identity, or to NaN as 0 times infinity
  # does, is done again with the flags. That also finds a row whose terms are all NaN, unless the accumulator ignores it.
  - name: grb_multiply_${N}
    internal: true
    variants: *each_type
    usually: [mask != 0]
    covers: ["GRB_CASTS(GRB_TYPE(u), GRB_${N})"]
    means: |
      void grb_multiply_${N}(GrB_Vector w, GrB_Vector mask, GrB_BinaryOp accum, GrB_Descriptor how, int add, int times,
                             int is_second, GrB_Matrix a, int flips, GrB_Vector u) {
        #define GRB_IGNORES_A (times == GRB_PAIR || times == (is_second ? GRB_SECOND : GRB_FIRST))
        #define GRB_IS_EARLY (GRB_IGNORES_A || GrB_Matrix_is_iso(a))
        #define GRB_ENTRY(T, N) ((const T *)GrB_Matrix_array(a, flips, 2, N))[k]
        const ${T} identity = add == GRB_PLUS ? (${T})0 : add == GRB_MIN ? (${T})${most} : (${T})${least};
        int fills = grb_fills(w, mask, accum, how, GRB_${N}, 0), is_full = GRB_FULL(u);
        int is_blind = is_full || GRB_IS_EARLY ||
                       (add == GRB_PLUS ? times == GRB_TIMES : times == GRB_PLUS && GRB_${N} <= GRB_FP32);
        const int64_t *offsets = (const int64_t *)GrB_Matrix_array(a, flips, 0, 0);
        const int64_t *indices = (const int64_t *)GrB_Matrix_array(a, flips, 1, 0);
        ${T} iso = !GRB_IGNORES_A && GrB_Matrix_is_iso(a) ? *(const ${T} *)GrB_Matrix_sample(a, GRB_${N}) : (${T})0;
        ${T} *source = malloc(GRB_SIZE(u) * sizeof(${T}));
        int8_t *is_there = malloc(GRB_SIZE(u));
        GRB_EACH(j, u) {
          int has = GRB_HAS(u, j);
          ${T} value = GRB_GET(${T}, u, j);
          if (GRB_IS_EARLY) value = grb_term_${N}(times, is_second, iso, value);
          source[j] = has ? value : identity;
          is_there[j] = has;
        }
        GRB_EACH(i, w) {
          ${U} sum = 0;
          ${T} best = identity;
          int is_allowed = 1, has = 0;
          if (mask != 0) is_allowed = grb_allows(mask, how, i);
          if (is_allowed && is_blind) {
            for (long k = offsets[i]; k < offsets[i + 1]; k++) {
              ${T} term = source[indices[k]];
              if (!GRB_IS_EARLY) term = grb_term_${N}(times, is_second, GRB_ENTRY(${T}, GRB_${N}), term);
              if (add == GRB_PLUS) sum += term;
              else if (add == GRB_MIN) best = term < best ? term : best;
              else best = term > best ? term : best;
              /* The least of labels from 0 on is soon known. */
              if (add == GRB_MIN && ${least} == 0 && best == 0) break;
            }
            if (add == GRB_PLUS) best = sum;
            has = is_full ? offsets[i + 1] > offsets[i] : best != identity && best == best;
          }
          int is_open = is_full ? GRB_${N} <= GRB_FP32 && add != GRB_PLUS && best == identity : !has;
          if (GRB_${N} <= GRB_FP32 && add != GRB_PLUS && GrB_BinaryOp_code(accum) == add)
            is_open &= !GRB_HAS(w, i) | (GRB_VALUES(${T}, w)[i] != GRB_VALUES(${T}, w)[i]);
          if (is_allowed && (is_open || !is_blind)) {
            ${U} total = 0;
            int has_number = 0;
            best = identity;
            for (long k = offsets[i]; k < offsets[i + 1]; k++) {
              ${T} term = source[indices[k]];
              if (!GRB_IS_EARLY) term = grb_term_${N}(times, is_second, GRB_ENTRY(${T}, GRB_${N}), term);
              int is_term = is_full || is_there[indices[k]];
              term = is_term ? term : identity;
              has |= is_term;
              has_number |= is_term & (term == term);
              if (add == GRB_PLUS) total += term;
              else if (add == GRB_MIN) best = term < best ? term : best;
              else best = term > best ? term : best;
            }
            if (add == GRB_PLUS) best = total;
            else if (GRB_${N} <= GRB_FP32 && has && !has_number) best = ${nan};
          }
          grb_put_${N}(w, i, mask != 0, is_allowed, GrB_Descriptor_replaces(how), GrB_BinaryOp_code(accum), fills, has, best);
        }
        free(source);
        free(is_there);
        grb_finish(w, mask, accum, how, fills, 1);
      }

  # The library's time follows the entries of `u`, or of the mask. This meaning's follows those of the matrix.
  - name: GrB_${verb}
    testing: *optional
    variants:
      - {verb: mxv, operands: "const GrB_Matrix a, const GrB_Vector u", is_second: "1", flips: GrB_Descriptor_flips_first(how)}
      - {verb: vxm, operands: "const GrB_Vector u, const GrB_Matrix a", is_second: "0", flips: "!GrB_Descriptor_flips_second(how)"}
    requires:
      - GrB_Semiring_add(ring) != 0
      - GrB_Matrix_rows(a) >= 0
      - "GRB_SIZE(w) == (${flips} ? GrB_Matrix_columns(a) : GrB_Matrix_rows(a))"
      - "GRB_SIZE(u) == (${flips} ? GrB_Matrix_rows(a) : GrB_Matrix_columns(a))"
    usually: [GRB_TYPE(u) == GrB_Semiring_type(ring), mask != 0]
    pays:
      - GrB_Matrix_is_worth_it(a)
      - GRB_DENSE(u)
      # With these it mostly leaves a row at its first entry, or only counts.
      - GrB_Semiring_type(ring) != GRB_BOOL && GrB_Semiring_times(ring) != GRB_PAIR
      - mask == 0 || GRB_DENSE(mask) || GrB_Descriptor_complements(how)
    means: |
      GrB_Info GrB_${verb}(GrB_Vector w, const GrB_Vector mask, const GrB_BinaryOp accum, const GrB_Semiring ring,
          ${operands}, const GrB_Descriptor how) {
        #define GRB_OPERANDS w, mask, accum, how, GrB_Semiring_add(ring), GrB_Semiring_times(ring), ${is_second}, a, ${flips}, u
        if (GrB_Semiring_type(ring) == GRB_FP64) grb_multiply_FP64(GRB_OPERANDS);
        else if (GrB_Semiring_type(ring) == GRB_FP32) grb_multiply_FP32(GRB_OPERANDS);
        else if (GrB_Semiring_type(ring) == GRB_INT64) grb_multiply_INT64(GRB_OPERANDS);
        else if (GrB_Semiring_type(ring) == GRB_INT32) grb_multiply_INT32(GRB_OPERANDS);
        else if (GrB_Semiring_type(ring) == GRB_UINT64) grb_multiply_UINT64(GRB_OPERANDS);
        else if (GrB_Semiring_type(ring) == GRB_UINT32) grb_multiply_UINT32(GRB_OPERANDS);
        else grb_multiply_BOOL(GRB_OPERANDS);
        #undef GRB_OPERANDS
        return GrB_SUCCESS;
      }

  - name: grb_reduce_${N}
    internal: true
    variants: *each_type
    covers: ["GRB_CASTS(GRB_TYPE(u), GRB_${N})"]
    means: |
      ${T} grb_reduce_${N}(int add, GrB_Vector u) {
        const ${T} identity = add == GRB_PLUS ? (${T})0 : add == GRB_MIN ? (${T})${most} : (${T})${least};
        ${U} sum = 0;
        ${T} best = identity, numbers = 0, others = 0;
        GRB_EACH(i, u) {
          ${T} value = GRB_GET(${T}, u, i), term = GRB_HAS(u, i) ? value : identity;
          if (add == GRB_PLUS) sum += term;
          else if (add == GRB_MIN) best = term < best ? term : best;
          else best = term > best ? term : best;
          if (GRB_${N} <= GRB_FP32 && add != GRB_PLUS) {
            numbers += GRB_HAS(u, i) && value == value ? (${T})1 : (${T})0;
            others += term != term ? (${T})1 : (${T})0;
          }
        }
        if (GRB_${N} <= GRB_FP32 && add != GRB_PLUS && others != 0 && numbers == 0) best = ${nan};
        return add == GRB_PLUS ? (${T})sum : best;
      }

  - name: GrB_Vector_reduce_${N}
    testing: *optional
    variants: *each_type
    requires: [c != 0, GrB_Monoid_code(op) != 0]
    covers:
      - GRB_CASTS(GrB_Monoid_type(op), GRB_${N})
      - GrB_BinaryOp_code(accum) == 0 || GrB_BinaryOp_type(accum) == GRB_${N}
    usually: [GRB_TYPE(u) == GrB_Monoid_type(op)]
    means: |
      GrB_Info GrB_Vector_reduce_${N}(${T} *c, const GrB_BinaryOp accum, const GrB_Monoid op, const GrB_Vector u,
          const GrB_Descriptor how) {
        ${T} total;
        if (GrB_Monoid_type(op) == GRB_FP64) total = grb_reduce_FP64(GrB_Monoid_code(op), u);
        else if (GrB_Monoid_type(op) == GRB_FP32) total = grb_reduce_FP32(GrB_Monoid_code(op), u);
        else if (GrB_Monoid_type(op) == GRB_INT64) total = grb_reduce_INT64(GrB_Monoid_code(op), u);
        else if (GrB_Monoid_type(op) == GRB_INT32) total = grb_reduce_INT32(GrB_Monoid_code(op), u);
        else if (GrB_Monoid_type(op) == GRB_UINT64) total = grb_reduce_UINT64(GrB_Monoid_code(op), u);
        else if (GrB_Monoid_type(op) == GRB_UINT32) total = grb_reduce_UINT32(GrB_Monoid_code(op), u);
        else total = grb_reduce_BOOL(GrB_Monoid_code(op), u);
        if (GrB_BinaryOp_code(accum)) total = grb_operate_${N}(GrB_BinaryOp_code(accum), *c, total);
        *c = total;
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_setElement_${N}
    variants: *each_type
    covers: *as_scalar
    requires: [i < GRB_SIZE(w)]
    means: |
      GrB_Info GrB_Vector_setElement_${N}(GrB_Vector w, ${T} x, GrB_Index i) {
        GRB_VALUES(${T}, w)[i] = x;
        if (!GRB_FULL(w)) GRB_PRESENT(w)[i] = 1;
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_extractElement_${N}
    variants: *each_type
    covers: ["GRB_CASTS(GRB_TYPE(w), GRB_${N})"]
    requires: [x != 0, i < GRB_SIZE(w)]
    usually: *as_scalar
    means: |
      GrB_Info GrB_Vector_extractElement_${N}(${T} *x, const GrB_Vector w, GrB_Index i) {
        if (!GRB_HAS(w, i)) return GrB_NO_VALUE;
        *x = GRB_GET(${T}, w, i);
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_clear
    means: |
      GrB_Info GrB_Vector_clear(GrB_Vector w) {
        GRB_EACH(i, w) GRB_PRESENT(w)[i] = 0;
        GRB_FULL(w) = GRB_DENSE(w) = 0;
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_nvals
    requires: [count != 0]
    means: |
      GrB_Info GrB_Vector_nvals(GrB_Index *count, const GrB_Vector u) {
        long found = 0;
        if (GRB_FULL(u)) found = GRB_SIZE(u);
        else GRB_EACH(i, u) found += GRB_PRESENT(u)[i];
        *count = found;
        return GrB_SUCCESS;
      }

  - name: GrB_${Kind}_${name}
    variants:
      - {Kind: Vector, name: size, member: size_of}
      - {Kind: Matrix, name: nrows, member: rows}
      - {Kind: Matrix, name: ncols, member: columns}
    requires: [count != 0]
    means: |
      GrB_Info GrB_${Kind}_${name}(GrB_Index *count, const GrB_${Kind} object) {
        *count = GrB_${Kind}_${member}(object);
        return GrB_SUCCESS;
      }

  - name: GrB_Vector_wait
    requires: [GRB_SIZE(w) >= 0, mode == GrB_COMPLETE || mode == GrB_MATERIALIZE]
    means: |
      GrB_Info GrB_Vector_wait(GrB_Vector w, GrB_WaitMode mode) {
        return GrB_SUCCESS;
      }
