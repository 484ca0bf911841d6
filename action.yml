name: annopt check
description: Report missed optimizations, stale fast paths and misused routines in C and C++.

inputs:
  build:
    description: The folder of compile_commands.json. By default, the `build` of .annopt.yaml.
    default: ""
  files:
    description: The sources to check, one a line. By default, all of the database.
    default: ""
  changed:
    description: Keep to the lines that this git revision or range changed. Stale regions are always reported.
    default: ""
  baseline:
    description: Leave out the findings that this file lists.
    default: ""
  arguments:
    description: More arguments for `annopt check`, one a line.
    default: ""
  sarif:
    description: Where to write the findings as SARIF.
    default: annopt.sarif
  exit-zero:
    description: "`true` passes despite findings, but not despite errors."
    default: "false"
  working-directory:
    description: The folder that the paths start from.
    default: .

outputs:
  sarif:
    description: The absolute path of the SARIF file, or empty if none was written.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install annopt
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/annopt"
        "$RUNNER_TEMP/annopt/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # The inputs reach the shell only as variables, so none of their text is ever run.
    - id: check
      name: Run annopt check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BUILD: ${{ inputs.build }}
        FILES: ${{ inputs.files }}
        CHANGED: ${{ inputs.changed }}
        BASELINE: ${{ inputs.baseline }}
        ARGUMENTS: ${{ inputs.arguments }}
        SARIF: ${{ inputs.sarif }}
        EXIT_ZERO: ${{ inputs.exit-zero }}
      run: |
        refuse() { echo "annopt: error: $1" >&2; exit 2; }
        [[ -n $SARIF && $SARIF != *[$'\r\n']* ]] || refuse "the input 'sarif' must be one path"
        [[ $SARIF == /* ]] || SARIF=$PWD/$SARIF
        words=(check --format=sarif "--output=$SARIF")
        case $EXIT_ZERO in
          [Tt]rue | TRUE) words+=(--exit-zero) ;;
          [Ff]alse | FALSE | "") ;;
          *) refuse "the input 'exit-zero' must be true or false" ;;
        esac
        [[ -z $BUILD ]] || words+=(-p "$BUILD")
        [[ -z $CHANGED ]] || words+=("--changed=$CHANGED")
        [[ -z $BASELINE ]] || words+=("--baseline=$BASELINE")
        while read -r file; do
          [[ $file != -* ]] || file=$PWD/$file
          [[ -z $file ]] || words+=("$file")
        done <<<"${FILES//$'\r'/}"
        while read -r word; do
          [[ -z $word ]] || words+=("$word")
        done <<<"${ARGUMENTS//$'\r'/}"

        # The findings quote source lines, which the runner must not take for its own commands.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        "$RUNNER_TEMP/annopt/bin/annopt" "${words[@]}" 2>&1 || status=$?
        echo "::$token::"
        [[ ! -f $SARIF ]] || echo "sarif=$SARIF" >>"$GITHUB_OUTPUT"
        exit "$status"
