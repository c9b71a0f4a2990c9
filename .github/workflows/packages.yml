name: Packages

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container: rust:1-bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: apt-get update -qq && apt-get install -y -qq python3-venv
      - run: rustup target add x86_64-pc-windows-gnu
      - run: deploy/package
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: target/packages
          if-no-files-found: error
