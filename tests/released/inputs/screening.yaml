# The people are synthetic.
name: released-screening
seed: 1
posts: {path: people.csv, features: all}
tasks:
  ill: {label: ill, positive: yes, negative: no}
groups: {column: sex, reference: female}
models:
  logistic: {kind: logistic}
  forest: {kind: forest, trees: 5, max_depth: 3}
design: {folds: 3, seeds: 1, conditions: [natural, per-group]}
explain: {top: 2, survey: {path: survey.csv}}
triage: {budget: 400, cost: 10}
