name: rosbench gate
description: Builds and measures a change and its base on one runner, and fails unless it passes.

inputs:
  suite:
    description: A suite's file or folder in the repository, or a built-in suite's name.
    default: ""
  build:
    description: A line for bash that builds a copy of the repository, with ROS sourced.
    default: ""
  image:
    description: The Debian or Ubuntu image to run in. Empty or `none` runs on the runner.
    default: ros:humble
  on-inconclusive:
    description: What a result that is too noisy to call does to the job. One of fail, warn, pass.
    default: fail
  accept-label:
    description: Adding this label accepts the regression of the commit that is there. Empty allows none.
    default: accept-regression
  budget:
    description: The seconds that measuring may take.
    default: ""
  only:
    description: Only these variants, with commas between them.
    default: ""
  base:
    description: A branch, tag or commit to compare with, in place of the event's base.
    default: ""
  path:
    description: Where the repository is checked out, under the workspace.
    default: .
  token:
    description: Fetches the base. The build and the nodes never get it.
    default: ${{ github.token }}

outputs:
  verdict:
    description: One of pass, regression, inconclusive, error.
    value: ${{ steps.measure.outputs.verdict || steps.prepare.outputs.verdict }}
  accepted:
    description: Whether the label accepted the verdict, as true or false.
    value: ${{ steps.measure.outputs.accepted || steps.prepare.outputs.accepted }}
  results:
    description: The folder with the artifact's files.
    value: ${{ steps.prepare.outputs.results }}

runs:
  using: composite
  steps:
    - id: prepare
      name: Find the base
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        GATE_SUITE: ${{ inputs.suite }}
        GATE_BUILD: ${{ inputs.build }}
        GATE_IMAGE: ${{ inputs.image }}
        GATE_ON_INCONCLUSIVE: ${{ inputs.on-inconclusive }}
        GATE_BUDGET: ${{ inputs.budget }}
        GATE_ONLY: ${{ inputs.only }}
        GATE_BASE: ${{ inputs.base }}
        GITHUB_TOKEN: ${{ inputs.token }}
      run: exec "$GITHUB_ACTION_PATH/../../../ci/gate" prepare

    - id: restore
      name: Restore the builds
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-paths }}
        key: ${{ steps.prepare.outputs.cache-key }}
        restore-keys: ${{ steps.prepare.outputs.cache-prefix }}

    - id: measure
      name: Build and measure
      shell: bash
      working-directory: ${{ inputs.path }}
      env:
        GATE_SUITE: ${{ inputs.suite }}
        GATE_BUILD: ${{ inputs.build }}
        GATE_IMAGE: ${{ inputs.image }}
        GATE_ON_INCONCLUSIVE: ${{ inputs.on-inconclusive }}
        GATE_BUDGET: ${{ inputs.budget }}
        GATE_ONLY: ${{ inputs.only }}
        GATE_ACCEPT_LABEL: ${{ inputs.accept-label }}
        GATE_COMMIT: ${{ steps.prepare.outputs.base }}
      run: exec "$GITHUB_ACTION_PATH/../../../ci/gate" measure

    - name: Upload the results
      if: ${{ !cancelled() && steps.prepare.outputs.results }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ steps.prepare.outputs.results }}
        overwrite: true

    # After a regression too, which is when the next push is soonest. Never after a failed build.
    - name: Save the builds
      if: >-
        ${{ !cancelled() && steps.measure.outputs.verdict
        && steps.measure.outputs.verdict != 'error' && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.cache-paths }}
        key: ${{ steps.prepare.outputs.cache-key }}
