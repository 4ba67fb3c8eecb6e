name: nightly

on:
  schedule:
    - cron: 23 2 * * *
  workflow_dispatch:

permissions:
  contents: read

jobs:
  measure:
    if: github.event_name != 'schedule' || !github.event.repository.fork
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        shard: [1, 2, 3, 4]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # At the time limit the runner signals only its shell, which would leave the container running.
      - run: exec ci/in-image ros:humble ci/nightly --shard "$SHARD" results/nightly
        env:
          SHARD: ${{ matrix.shard }}/4
        timeout-minutes: 340 # leaves time to upload what is done
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: shard-${{ matrix.shard }}-on-${{ matrix.runner }}
          path: results/nightly
          overwrite: true

  # After a failed job too: the summary then names the shards that are missing.
  merge:
    needs: measure
    if: ${{ !cancelled() && needs.measure.result != 'skipped' }}
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*-on-${{ matrix.runner }}
          path: results/nightly
          merge-multiple: true
      - run: ci/nightly --merge results/nightly
      - if: ${{ !cancelled() }}
        run: cat results/nightly/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: nightly-${{ matrix.runner }}
          path: results/nightly
          overwrite: true
