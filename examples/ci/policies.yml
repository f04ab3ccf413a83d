# A GitHub Actions workflow for a repository that keeps its policies in policies/, recent decisions
# in log/, and check-policies.sh at its top. Its requirements.txt names your copy of this project:
#
#   nova-admission[prove] @ git+URL-OF-THIS-REPOSITORY@COMMIT
name: Policies
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install -r requirements.txt
      - run: ./check-policies.sh "$BASE" policies log
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          CHECK_FORMAT: github
          # A reviewer adds this label to let a looser change in.
          FAIL_ON: ${{ !contains(github.event.pull_request.labels.*.name, 'may-loosen') && 'looser' || '' }}
