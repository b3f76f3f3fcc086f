# Save as .github/workflows/sandbox.yml, with gate.sh and your snug project at the top of the repository.
name: sandbox
on:
  push:
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # catches upgrades of Docker and the kernel

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install snug # needs GCC 16; add CC=… to make if that is not the runner's cc
        env:
          SNUG_REPOSITORY: ${{ vars.SNUG_REPOSITORY }} # the git URL of your copy of snug
        run: |
          git clone --depth 1 "$SNUG_REPOSITORY" "$RUNNER_TEMP/snug"
          sudo make -C "$RUNNER_TEMP/snug" deps install
      - name: Verify the project
        run: snug verify
      - name: Verify the deployed command
        run: ./gate.sh "$(jq -r .image.reference snug.lock)" > sandbox.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: sandbox
          path: sandbox.xml
