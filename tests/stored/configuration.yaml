format: 1
build: build
baseline: baseline.json
fp: reassociate
threads: false
target: cuda
cublas: true
annotations: [annotations]
patterns: [patterns, schedule.yaml]
discovery: false
prefer_library: cblas
include: ["*.c"]
exclude: [rewritten/]
lock: lock.yaml
machine: 'node (family 25, model 1), 2 cores'
profile: profile.txt
hot: 2.5
disable: [missed-*]
