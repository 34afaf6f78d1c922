name: CI
on:
  push: {branches: [main]}
  pull_request:
permissions: {contents: read}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-java@v4
      with: {distribution: temurin, java-version: "25", cache: maven}
    - run: sudo modprobe -a br_netfilter nf_conntrack_netlink
    - run: .ci/run

  dist:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
    - uses: actions/checkout@v4
    - uses: actions/setup-java@v4
      with: {distribution: temurin, java-version: "25", cache: maven}
    - run: make dist
    - uses: actions/upload-artifact@v4
      with: {name: "dist-${{ runner.arch }}", path: target/dist}
