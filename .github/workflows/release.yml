# Builds the release on Linux, then tries each platform's executable and wheel on that platform.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
      - run: make release
      - run: make check-release
      - uses: actions/upload-artifact@v7
        with:
          name: release
          path: release/
          if-no-files-found: error

  smoke:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, executable: stemkit-linux-x64 }
          - { runner: ubuntu-24.04-arm, executable: stemkit-linux-arm64 }
          - { runner: macos-15, executable: stemkit-darwin-arm64 }
          - { runner: macos-15-intel, executable: stemkit-darwin-x64 }
          - { runner: windows-2022, executable: stemkit-windows-x64.exe }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    env:
      EXECUTABLE: release/${{ matrix.executable }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: release
      - name: Have Apple's own tool check the signature
        if: runner.os == 'macOS'
        run: codesign --verify --strict --verbose "$EXECUTABLE"
      - name: Use the executable with nothing installed
        run: |
          chmod +x "$EXECUTABLE"
          BUN_BE_BUN=1 "$EXECUTABLE" scripts/release/smoke.ts "$EXECUTABLE"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Screen from the wheel
        run: |
          python -m pip install numpy
          python -m pip install --no-index --find-links release stemkit
          python -c "import stemkit; assert stemkit.screen('fixtures/demo_master.h5')['bf'].shape == (40, 56)"

  publish:
    if: github.ref_type == 'tag'
    needs: smoke
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: release
          path: release
      - name: Attach the files to a draft
        run: gh release create "$GITHUB_REF_NAME" release/* --draft --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
