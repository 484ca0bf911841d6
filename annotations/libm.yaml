# The maths functions whose result depends on their arguments alone. lgamma is missing because it sets `signgam`.
format: 1
library: libm
link: [-lm]
testing: {headers: [math.h]}
families: [{f: ""}, {f: f}]
functions:
  - name: fabs${f}
    effects: pure
    builtin: true
    cost: 1
    operation: abs
    derivatives: ["x > 0 ? 1.0${f} : x < 0 ? -1.0${f} : 0"]

  - name: sqrt${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 15
    operation: sqrt
    derivatives: ["0.5${f} / sqrt${f}(x)"]

  - name: fmin${f}
    effects: pure
    builtin: true
    cost: 3
    operation: min
    derivatives: ["x <= y || y != y ? 1.0${f} : 0", "x <= y || y != y ? 0 : 1.0${f}"]

  - name: fmax${f}
    effects: pure
    builtin: true
    cost: 3
    operation: max
    derivatives: ["x >= y || y != y ? 1.0${f} : 0", "x >= y || y != y ? 0 : 1.0${f}"]

  - name: copysign${f}
    effects: pure
    builtin: true
    cost: 3
    derivatives: ["copysign${f}(1, x) * copysign${f}(1, y)", "0"]

  - names: ["floor${f}", "ceil${f}", "trunc${f}", "rint${f}", "nearbyint${f}"]
    effects: pure
    builtin: true
    cost: 3
    derivatives: ["0"]

  - name: round${f}
    effects: pure
    builtin: true
    cost: 8
    derivatives: ["0"]

  - names: ["lround${f}", "lrint${f}", "llround${f}", "llrint${f}", "ilogb${f}", "logb${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 10
    derivatives: ["0"]

  - name: fma${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 10
    derivatives: ["y", "x", "1"]

  - name: ${routine}${f}
    variants:
      - {routine: fdim, by_x: "x > y ? 1.0${f} : 0", by_y: "x > y ? -1.0${f} : 0"}
      - {routine: ldexp, by_x: "ldexp${f}(1, y)", by_y: "0"}
      - {routine: scalbn, by_x: "scalbn${f}(1, y)", by_y: "0"}
      - {routine: nextafter, by_x: "1", by_y: "0"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 10
    derivatives: ["${by_x}", "${by_y}"]

  - name: ${routine}${f}
    variants:
      - {routine: exp, by_x: "exp${f}(x)"}
      - {routine: log, by_x: "1 / x"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 25
    libmvec: "2.22"
    derivatives: ["${by_x}"]

  - name: ${routine}${f}
    variants:
      - {routine: exp2, by_x: "0.6931471805599453${f} * exp2${f}(x)"}
      - {routine: log2, by_x: "1.4426950408889634${f} / x"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 25
    libmvec: "2.35"
    derivatives: ["${by_x}"]

  - name: hypot${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 25
    libmvec: "2.35"
    derivatives: ["x / hypot${f}(x, y)", "y / hypot${f}(x, y)"]

  - name: ${routine}${f}
    variants:
      - {routine: sin, by_x: "cos${f}(x)"}
      - {routine: cos, by_x: "-sin${f}(x)"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 45
    libmvec: "2.22"
    derivatives: ["${by_x}"]

  - name: ${routine}${f}
    variants:
      - {routine: expm1, by_x: "exp${f}(x)"}
      - {routine: log10, by_x: "0.4342944819032518${f} / x"}
      - {routine: log1p, by_x: "1 / (1 + x)"}
      - {routine: cbrt, by_x: "1 / (3 * cbrt${f}(x) * cbrt${f}(x))"}
      - {routine: asin, by_x: "1 / sqrt${f}((1 - x) * (1 + x))"}
      - {routine: acos, by_x: "-1 / sqrt${f}((1 - x) * (1 + x))"}
      - {routine: atan, by_x: "1 / (1 + x * x)"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 45
    libmvec: "2.35"
    derivatives: ["${by_x}"]

  - name: ${routine}${f}
    variants:
      - {routine: fmod, by_x: "1", by_y: "rint${f}((fmod${f}(x, y) - x) / y)"}
      - {routine: remainder, by_x: "1", by_y: "rint${f}((remainder${f}(x, y) - x) / y)"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 45
    derivatives: ["${by_x}", "${by_y}"]

  - name: pow${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 70
    libmvec: "2.22"
    derivatives: ["y == 0 ? 0 : y * pow${f}(x, y - 1)", "x == 0 && y > 0 ? 0 : pow${f}(x, y) * log${f}(x)"]

  - name: ${routine}${f}
    variants:
      - {routine: tan, by_x: "1 + tan${f}(x) * tan${f}(x)"}
      - {routine: sinh, by_x: "cosh${f}(x)"}
      - {routine: cosh, by_x: "sinh${f}(x)"}
      - {routine: tanh, by_x: "1 - tanh${f}(x) * tanh${f}(x)"}
      - {routine: asinh, by_x: "1 / hypot${f}(x, 1)"}
      - {routine: acosh, by_x: "1 / sqrt${f}((x - 1) * (x + 1))"}
      - {routine: atanh, by_x: "1 / ((1 - x) * (1 + x))"}
      - {routine: erf, by_x: "1.1283791670955126${f} * exp${f}(-x * x)"}
      - {routine: erfc, by_x: "-1.1283791670955126${f} * exp${f}(-x * x)"}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 70
    libmvec: "2.35"
    derivatives: ["${by_x}"]

  - name: atan2${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 70
    libmvec: "2.35"
    derivatives: ["y / (x * x + y * y)", "-x / (x * x + y * y)"]

  # Its derivative needs the digamma function, which libm lacks.
  - name: tgamma${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 200

  # The classification macros of <math.h> expand to the builtins of these names.
  - names: [isnan, isinf, isinf_sign, isfinite, isnormal, signbit]
    effects: pure
    builtin: true
    cost: 2
