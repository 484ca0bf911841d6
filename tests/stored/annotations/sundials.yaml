# SUNDIALS' N_Vector. A generic operation calls through its vector's table, so its meaning covers only tables that hold
# the serial operation.
format: 1
library: sundials
headers: [nvector/nvector_serial.h]
link: [-lsundials_nvecserial]
tuned: false
families:
  - {Serial: "", table: "", R: annopt_sun_real}
  - {Serial: _Serial, table: "1 ||", R: annopt_sun_real}
prelude: |
  #include <math.h>
  /* Its name differs between versions. */
  typedef __typeof__(*((N_VectorContent_Serial)0)->data) annopt_sun_real;
  #define SUN_DATA(v) (((N_VectorContent_Serial)(v)->content)->data)
  #define SUN_LENGTH(v) (((N_VectorContent_Serial)(v)->content)->length)
  #define SUN_EACH(i, v) for (sunindextype i = 0, length = SUN_LENGTH(v); i < length; i++)
  #ifdef SUNDIALS_SINGLE_PRECISION
  #define SUN_ABS fabsf
  #define SUN_ROOT(x) ((x) <= 0 ? 0 : sqrtf(x))
  #else
  #define SUN_ABS fabs
  #define SUN_ROOT(x) ((x) <= 0 ? 0 : sqrt(x))
  #endif
  /* A build with the profiler times each generic operation. */
  #ifdef SUNDIALS_BUILD_WITH_PROFILING
  #define SUN_CALLS(v, operation, serial) 0
  #else
  #define SUN_CALLS(v, operation, serial) ((v)->ops->operation == serial)
  #endif
testing:
  prelude: |
    static SUNContext sun_context;
    static void sun_foreign_operation(void) { __builtin_abort(); }
  setup: SUNContext_Create(0, &sun_context);
  teardown: SUNContext_Free(&sun_context);
  objects:
    # Some vectors get a table of other operations, which `covers` must turn away.
    - type: N_Vector
      sizes: [n]
      options: {is_foreign: [0, 0, 0, 0, 0, 0, 0, 1]}
      create: |
        self = N_VMake_Serial(n, ANNOPT_ARRAY(annopt_sun_real, n), sun_context);
        for (unsigned at = 0; is_foreign && at < sizeof *self->ops / sizeof(void (*)(void)); at++)
          ((void (**)(void))self->ops)[at] = sun_foreign_operation;
      destroy: N_VDestroy_Serial(self);
functions:
  - name: N_VGetArrayPointer${Serial}
    covers: ["${table} SUN_CALLS(v, nvgetarraypointer, N_VGetArrayPointer_Serial)"]
    means: |
      ${R} *N_VGetArrayPointer${Serial}(N_Vector v) {
        return SUN_DATA(v);
      }

  - name: N_VGetLength${Serial}
    covers: ["${table} SUN_CALLS(v, nvgetlength, N_VGetLength_Serial)"]
    means: |
      sunindextype N_VGetLength${Serial}(N_Vector v) {
        return SUN_LENGTH(v);
      }

  - name: N_VConst${Serial}
    covers: ["${table} SUN_CALLS(z, nvconst, N_VConst_Serial)"]
    means: |
      void N_VConst${Serial}(${R} c, N_Vector z) {
        SUN_EACH(i, z) SUN_DATA(z)[i] = c;
      }

  # The library takes a common factor out, unless that is 1 or -1, and so rounds otherwise.
  - name: N_VLinearSum${Serial}
    covers:
      - ${table} SUN_CALLS(z, nvlinearsum, N_VLinearSum_Serial)
      - SUN_LENGTH(y) == SUN_LENGTH(x)
      - SUN_LENGTH(z) == SUN_LENGTH(x)
      - same_or_disjoint(SUN_DATA(x), SUN_DATA(z))
      - same_or_disjoint(SUN_DATA(y), SUN_DATA(z))
    means: |
      void N_VLinearSum${Serial}(${R} a, N_Vector x, ${R} b, N_Vector y, N_Vector z) {
        ${R} common = 1, p = a, q = b;
        if (a != 1 && a != -1 && b != 1 && b != -1 && (a == b || a == -b)) {
          common = a;
          p = 1;
          q = a == b ? 1 : -1;
        }
        SUN_EACH(i, x) SUN_DATA(z)[i] = common * (p * SUN_DATA(x)[i] + q * SUN_DATA(y)[i]);
      }

  - name: N_V${Verb}${Serial}
    variants: [{Verb: Prod, verb: prod, op: "*"}, {Verb: Div, verb: div, op: /}]
    covers:
      - ${table} SUN_CALLS(z, nv${verb}, N_V${Verb}_Serial)
      - SUN_LENGTH(y) == SUN_LENGTH(x)
      - SUN_LENGTH(z) == SUN_LENGTH(x)
      - same_or_disjoint(SUN_DATA(x), SUN_DATA(z))
      - same_or_disjoint(SUN_DATA(y), SUN_DATA(z))
    means: |
      void N_V${Verb}${Serial}(N_Vector x, N_Vector y, N_Vector z) {
        SUN_EACH(i, x) SUN_DATA(z)[i] = SUN_DATA(x)[i] ${op} SUN_DATA(y)[i];
      }

  - name: N_V${Verb}${Serial}
    variants:
      - {Verb: Scale, verb: scale, first: "${R} c, N_Vector x", value: c * each}
      - {Verb: Abs, verb: abs, first: N_Vector x, value: SUN_ABS(each)}
      - {Verb: Inv, verb: inv, first: N_Vector x, value: 1 / each}
      - {Verb: AddConst, verb: addconst, first: "N_Vector x, ${R} b", value: each + b}
      - {Verb: Compare, verb: compare, first: "${R} c, N_Vector x", value: "SUN_ABS(each) >= c ? 1 : 0"}
    covers:
      - ${table} SUN_CALLS(z, nv${verb}, N_V${Verb}_Serial)
      - SUN_LENGTH(z) == SUN_LENGTH(x)
      - same_or_disjoint(SUN_DATA(x), SUN_DATA(z))
    means: |
      void N_V${Verb}${Serial}(${first}, N_Vector z) {
        SUN_EACH(i, x) {
          ${R} each = SUN_DATA(x)[i];
          SUN_DATA(z)[i] = ${value};
        }
      }

  - name: N_VInvTest${Serial}
    covers:
      - ${table} SUN_CALLS(z, nvinvtest, N_VInvTest_Serial)
      - SUN_LENGTH(z) == SUN_LENGTH(x)
      - same_or_disjoint(SUN_DATA(x), SUN_DATA(z))
    means: |
      int N_VInvTest${Serial}(N_Vector x, N_Vector z) {
        long zeros = 0;
        SUN_EACH(i, x) {
          if (SUN_DATA(x)[i] == 0) zeros += 1;
          else SUN_DATA(z)[i] = 1 / SUN_DATA(x)[i];
        }
        return zeros == 0;
      }

  - name: N_VDotProd${Serial}
    summation: open
    covers: ["${table} SUN_CALLS(y, nvdotprod, N_VDotProd_Serial)", SUN_LENGTH(y) == SUN_LENGTH(x)]
    means: |
      ${R} N_VDotProd${Serial}(N_Vector x, N_Vector y) {
        ${R} sum = 0;
        SUN_EACH(i, x) sum += SUN_DATA(x)[i] * SUN_DATA(y)[i];
        return sum;
      }

  - name: N_V${Verb}${Serial}
    summation: open
    variants:
      - {Verb: WrmsNorm, verb: wrmsnorm, mean: sum / SUN_LENGTH(x)}
      - {Verb: WL2Norm, verb: wl2norm, mean: sum}
    covers: ["${table} SUN_CALLS(x, nv${verb}, N_V${Verb}_Serial)", SUN_LENGTH(w) == SUN_LENGTH(x)]
    means: |
      ${R} N_V${Verb}${Serial}(N_Vector x, N_Vector w) {
        ${R} sum = 0;
        SUN_EACH(i, x) {
          ${R} weighted = SUN_DATA(x)[i] * SUN_DATA(w)[i];
          sum += weighted * weighted;
        }
        return SUN_ROOT(${mean});
      }

  - name: N_VWrmsNormMask${Serial}
    summation: open
    covers:
      - ${table} SUN_CALLS(x, nvwrmsnormmask, N_VWrmsNormMask_Serial)
      - SUN_LENGTH(w) == SUN_LENGTH(x)
      - SUN_LENGTH(id) == SUN_LENGTH(x)
    means: |
      ${R} N_VWrmsNormMask${Serial}(N_Vector x, N_Vector w, N_Vector id) {
        const ${R} *values = SUN_DATA(x), *weights = SUN_DATA(w);
        ${R} sum = 0;
        SUN_EACH(i, x) {
          if (SUN_DATA(id)[i] > 0) {
            ${R} weighted = values[i] * weights[i];
            sum += weighted * weighted;
          }
        }
        return SUN_ROOT(sum / SUN_LENGTH(x));
      }

  - name: N_VL1Norm${Serial}
    summation: open
    covers: ["${table} SUN_CALLS(x, nvl1norm, N_VL1Norm_Serial)"]
    means: |
      ${R} N_VL1Norm${Serial}(N_Vector x) {
        ${R} sum = 0;
        SUN_EACH(i, x) sum += SUN_ABS(SUN_DATA(x)[i]);
        return sum;
      }

  - name: N_VMaxNorm${Serial}
    covers: ["${table} SUN_CALLS(x, nvmaxnorm, N_VMaxNorm_Serial)"]
    means: |
      ${R} N_VMaxNorm${Serial}(N_Vector x) {
        ${R} most = 0;
        SUN_EACH(i, x) if (SUN_ABS(SUN_DATA(x)[i]) > most) most = SUN_ABS(SUN_DATA(x)[i]);
        return most;
      }

  - name: N_VMin${Serial}
    covers: ["${table} SUN_CALLS(x, nvmin, N_VMin_Serial)", SUN_LENGTH(x) > 0]
    means: |
      ${R} N_VMin${Serial}(N_Vector x) {
        ${R} least = SUN_DATA(x)[0];
        SUN_EACH(i, x) if (SUN_DATA(x)[i] < least) least = SUN_DATA(x)[i];
        return least;
      }
