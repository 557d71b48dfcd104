name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # Each is built where it runs, so that it can be tried. An older Ubuntu needs an older glibc.
        include:
          - { platform: linux-x64, runner: ubuntu-22.04, program: pairls }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm, program: pairls }
          - { platform: darwin-x64, runner: macos-15-intel, program: pairls }
          - { platform: darwin-arm64, runner: macos-15, program: pairls }
          - { platform: win32-x64, runner: windows-2022, program: pairls.exe }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the Rust version that Cargo.toml names
        run: |
          version=$(sed -n 's/^rust-version = "\([0-9.]*\)".*/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --no-self-update
          rustup default "$version"
      - run: cargo build --release --locked
      - name: Check that the binary runs, and has the tag's version
        run: test "$(target/release/${{ matrix.program }} --version)" = "pairls ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: target/release/${{ matrix.program }}
          if-no-files-found: error

  # On Linux for every platform, since a package that is made on Windows has no mode bits.
  package:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          path: target/binaries
      - name: Check that the extension has the tag's version
        run: test "$(node -p 'require("./editors/vscode/package.json").version')" = "${GITHUB_REF_NAME#v}"
      - name: Make an archive and a .vsix for each platform
        run: |
          assets=$PWD/target/assets
          mkdir "$assets"
          for binary in target/binaries/*/pairls*; do
            folder=${binary%/*}
            platform=${folder##*/}
            name=$assets/pairls-${GITHUB_REF_NAME#v}-$platform
            # Artifacts lose their mode bits.
            chmod +x "$binary"
            cp LICENSE "$folder"
            case $platform in
            win32-*) zip --junk-paths "$name.zip" "$binary" LICENSE ;;
            *) tar -czf "$name.tar.gz" -C "$folder" pairls LICENSE ;;
            esac
            PAIRLS_VSIX=$name.vsix editors/vscode/scripts/package "$binary" "$platform"
          done
          cd "$assets"
          sha256sum pairls-* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: assets
          path: target/assets
          if-no-files-found: error

  # Apart, so that no dependency's code runs with a token that can write.
  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: assets
      - name: Attach the files to the release, making it if there is none
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" --clobber pairls-* SHA256SUMS
          else
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes pairls-* SHA256SUMS
          fi
