# Four workers drain the queue each night, or when you ask. Copy this to .github/workflows/ddx.yml,
# and see docs/fleet.md for the variable and the secrets.
name: git-ddx

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      max-cost:
        description: Dollars that each worker may spend
        default: "20"

permissions:
  contents: write
  pull-requests: write # the repository's settings must allow it too
  issues: write # for an agent's question
  statuses: read # these three, for a request's failed checks
  checks: read
  actions: read
  packages: read

concurrency: git-ddx

jobs:
  work:
    runs-on: ubuntu-latest
    # A hosted job lasts at most six hours. The last one is for finishing what --for has let start.
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix:
        worker: [1, 2, 3, 4]
    env:
      IMAGE: ${{ vars.DDX_IMAGE }}
    steps:
      - name: Log in, if the image is a package of this repository's owner
        if: vars.DDX_REGISTRY != ''
        env:
          REGISTRY: ${{ vars.DDX_REGISTRY }}
          TOKEN: ${{ github.token }}
        run: docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"

      - name: Work
        env:
          DDX_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}.git
          DDX_BRANCH: ${{ github.ref_name }}
          # What is pushed with the job's own token starts no workflow.
          DDX_GIT_TOKEN: ${{ secrets.DDX_GIT_TOKEN || github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          MAX_COST: ${{ inputs.max-cost || '20' }}
          WORKER: actions-${{ github.run_id }}-${{ matrix.worker }}
        run: |
          exec docker run --name worker --hostname "$WORKER" --user "$(id -u):$(id -g)" \
            --env DDX_REPOSITORY --env DDX_BRANCH --env DDX_FORGE=github --env DDX_GIT_TOKEN --env ANTHROPIC_API_KEY \
            --env GITHUB_STEP_SUMMARY=/summary.md --volume "$GITHUB_STEP_SUMMARY:/summary.md" \
            "${IMAGE:?set the repository variable DDX_IMAGE}" --jobs=2 --for=5h "--max-cost=$MAX_COST"

      # A cancelled step is killed after ten seconds, but its container lives on.
      - name: Let a cancelled worker hand over
        if: cancelled()
        run: docker stop --time 30 worker
