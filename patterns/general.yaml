format: 1
name: general
description: Any nest that no other pattern describes.
recipe:
  - privatize
  - parallelize
  - vectorize
