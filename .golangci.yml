version: "2"

run:
  # Checks of two checkouts may run at once; by default the second would fail.
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell # with no locale, so UK spelling passes
    - nolintlint
    - revive
    - unconvert
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
  exclusions:
    presets:
      # A failed print or deferred Close leaves nothing to do. Output files go
      # through atomicfile.Commit, whose error is checked.
      - std-error-handling

issues:
  # Zero shows every finding, so that one run is enough.
  max-issues-per-linter: 0
  max-same-issues: 0
