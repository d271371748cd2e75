# For .github/workflows/. It expects Weir as a submodule, in third_party/weir.
name: Benchmarks
on: pull_request
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
          fetch-depth: 0
      - id: weir
        uses: ./third_party/weir
        with:
          build: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --target bench -j4
          program: build/bench
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: comparison
          path: ${{ steps.weir.outputs.reports }}
