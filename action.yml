name: Weir
description: Fails a change that makes a benchmark slower, and says which function did it
inputs:
  build:
    description: The shell line that builds the benchmark, at the top of a fresh checkout
    required: true
  program:
    description: The benchmark that it makes, as a path from there
    required: true
  base:
    description: The commit to compare with
    default: ${{ github.event.pull_request.base.sha || github.event.before }}
  options:
    description: More options of weir compare, such as --threshold 1%
    default: ""
outputs:
  reports:
    description: The folder with compare.md, compare.html and compare.json
    value: ${{ runner.temp }}/weir-reports
runs:
  using: composite
  steps:
    - name: Install what Weir needs
      id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        source scripts/packages.sh
        install_missing "${base_packages[@]}"
        hash=$({
          dpkg-query -W "${base_packages[@]}"
          find CMakeLists.txt cmake include src -type f -print0 | sort -z | xargs -0 cat
        } | sha256sum)
        echo "hash=${hash%% *}" >>"$GITHUB_OUTPUT"
    - name: Look for a built Weir
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/weir
        key: weir-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Build Weir
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cmake -S "$GITHUB_ACTION_PATH" -B "$RUNNER_TEMP/weir-build" -G Ninja -DCMAKE_BUILD_TYPE=Release
        cmake --build "$RUNNER_TEMP/weir-build"
        cmake --install "$RUNNER_TEMP/weir-build" --prefix "$RUNNER_TEMP/weir"
    - name: Keep it, whatever the verdict
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/weir
        key: weir-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - name: Compare
      shell: bash
      env:
        GATE_BASE: ${{ inputs.base }}
        GATE_BUILD: ${{ inputs.build }}
        GATE_PROGRAM: ${{ inputs.program }}
        GATE_OPTIONS: ${{ inputs.options }}
        GATE_REPORTS: ${{ runner.temp }}/weir-reports
      run: PATH=$RUNNER_TEMP/weir/bin:$PATH "$GITHUB_ACTION_PATH/scripts/gate"
