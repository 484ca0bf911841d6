# Copy to .github/workflows/annopt.yml. annopt is taken to be a submodule at tools/annopt.
name: annopt

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          submodules: true

      - run: cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON

      - id: annopt
        uses: ./tools/annopt
        with:
          build: build
          # Empty on a push, which checks every line.
          changed: ${{ github.event.pull_request.base.sha }}

      - if: ${{ !cancelled() && steps.annopt.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.annopt.outputs.sarif }}
          category: annopt
