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

  - name: sqrt${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 15
    operation: sqrt

  - name: fmin${f}
    effects: pure
    builtin: true
    cost: 3
    operation: min

  - name: fmax${f}
    effects: pure
    builtin: true
    cost: 3
    operation: max

  - names: ["copysign${f}", "floor${f}", "ceil${f}", "trunc${f}", "rint${f}", "nearbyint${f}"]
    effects: pure
    builtin: true
    cost: 3

  - name: round${f}
    effects: pure
    builtin: true
    cost: 8

  - names: ["fdim${f}", "fma${f}", "lround${f}", "lrint${f}", "llround${f}", "llrint${f}", "ldexp${f}", "scalbn${f}",
            "ilogb${f}", "logb${f}", "nextafter${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 10

  - names: ["exp${f}", "log${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 25
    libmvec: "2.22"

  - names: ["exp2${f}", "log2${f}", "hypot${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 25
    libmvec: "2.35"

  - names: ["sin${f}", "cos${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 45
    libmvec: "2.22"

  - names: ["expm1${f}", "log10${f}", "log1p${f}", "cbrt${f}", "asin${f}", "acos${f}", "atan${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 45
    libmvec: "2.35"

  - names: ["fmod${f}", "remainder${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 45

  - name: pow${f}
    effects: pure
    builtin: true
    sets_errno: true
    cost: 70
    libmvec: "2.22"

  - names: ["tan${f}", "atan2${f}", "sinh${f}", "cosh${f}", "tanh${f}", "asinh${f}", "acosh${f}", "atanh${f}",
            "erf${f}", "erfc${f}"]
    effects: pure
    builtin: true
    sets_errno: true
    cost: 70
    libmvec: "2.35"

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
