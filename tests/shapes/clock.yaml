format: 1
library: test-clock
functions:
  - {name: fake_clock, effects: clock}
  - {name: trace, effects: io}
