name: nodesmith check
description: Annotates a pull request with the reasons why a node would not join its cluster.
inputs:
  paths:
    description: The files and folders to check, one on each line.
    default: .
  arguments:
    description: Further arguments of `nodesmith check`, one on each line.
    default: ""
runs:
  using: composite
  steps:
    - name: Install nodesmith
      shell: bash
      run: command -v nodesmith || cargo install --locked --path "$GITHUB_ACTION_PATH/crates/nodesmith"
    - name: Check
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        mapfile -t paths < <(grep . <<<"$PATHS")
        mapfile -t arguments < <(grep . <<<"$ARGUMENTS")
        nodesmith check --output github "${arguments[@]}" -- "${paths[@]}"
