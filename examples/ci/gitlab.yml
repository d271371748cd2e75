# For .gitlab-ci.yml. The job's image needs weir, git and your compiler.
compare:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  script:
    - >
      weir compare --git "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
      --build 'cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --target bench -j4'
      --program build/bench --out compare.md --out compare.html
  artifacts:
    when: always
    expose_as: Comparison
    paths: [compare.html, compare.md]
