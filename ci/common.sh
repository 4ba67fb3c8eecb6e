# shellcheck shell=bash
# What the scripts in ci/ share. Source it from the repository's root.

step() { printf '\n== %s (%d s)\n' "$1" "$SECONDS"; }

# Tracked and new files alike, so that a file is checked before it is first committed.
files() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    if [[ -f $file ]]; then echo "$file"; fi
  done
}

# Puts the pinned development environment first on the PATH, and sets `tools` to its folder.
use_python_tools() {
  local python
  python=$(setup/python-env ci/requirements.txt)
  tools=$(dirname "$python")
  export PATH=$tools:$PATH PYTHONDONTWRITEBYTECODE=1
}
