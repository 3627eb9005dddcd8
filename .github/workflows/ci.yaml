name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  REPOSITORY: ${{ vars.IMAGE_REPOSITORY || 'localhost/podprof' }}

concurrency:
  group: ${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/cache
          key: podprof-${{ github.sha }}
          restore-keys: podprof-
      # The scripts need Debian 12, and the tests need the machine's own BPF and cgroups.
      - name: Test, and write a release
        run: |
          docker run --rm --privileged --pid=host --cgroupns=host \
            --volume "$PWD:/podprof" --workdir /podprof \
            --volume "$RUNNER_TEMP/cache:/root/.cache" \
            --volume "$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro" \
            debian:12 sh -c '.ci/run && scripts/release --arm64 --repository "$1" --url "$2"' - \
            "$REPOSITORY" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          sudo chown -R "$USER" "$RUNNER_TEMP/cache"
      - uses: actions/upload-artifact@v4
        with: {name: release, path: build/release}
      - if: failure()
        uses: actions/upload-artifact@v4
        with: {name: cluster-logs, path: build/cluster-logs, if-no-files-found: ignore}

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
      REGISTRY_USER: ${{ vars.REGISTRY_USER }}
      REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
    steps:
      - uses: actions/download-artifact@v4
        with: {name: release}
      - name: Push the image and publish the files
        run: |
          version=${GITHUB_REF_NAME#v}
          [ -e "podprof-$version.tgz" ] || { echo "the tag is not the version of CMakeLists.txt" >&2 && exit 1; }
          docker login "${REPOSITORY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          for architecture in amd64 arm64; do
            docker load --input "podprof-$version-image-$architecture.tar.gz"
            docker tag "$REPOSITORY:$version" "$REPOSITORY:$version-$architecture"
            docker push "$REPOSITORY:$version-$architecture"
          done
          docker manifest create "$REPOSITORY:$version" "$REPOSITORY:$version"-{amd64,arm64}
          docker manifest push "$REPOSITORY:$version"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes podprof* SHA256SUMS
