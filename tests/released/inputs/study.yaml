# The posts are synthetic: invented words in two invented dialects.
name: released-study
seed: 1
posts: {path: posts.jsonl, author: author}
tasks:
  related: {label: related, positive: yes, negative: no}
  sick: {label: sick, positive: yes, negative: no, within: related}
groups: {tagger: ../outputs/tagger, reference: Velm}
models:
  svm: {kind: svm, C: [0.1, 1]}
design: {splits: 2, seeds: 1, conditions: [natural], mitigations: [none, reweigh, thresholds]}
deploy:
  tasks:
    sick: {model: svm, mitigation: thresholds}
