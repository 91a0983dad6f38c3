# The FluTrack half of Lwowski and Rios, "The risk of racial bias while tracking influenza-related content on
# social media using machine learning". README.md beside this file lists the files that it needs.
name: flutrack-paper
seed: 1
posts:
  path: data/flutrack/tweets.tsv
tasks:
  related:
    labels: {path: data/flutrack/labels/RelatedVsNotRelated*.txt, columns: [id, label]}
    label: label
    positive: 1
    negative: 0
  awareness:
    labels: {path: data/flutrack/labels/AwarenessVsInfection*.txt, columns: [id, label]}
    label: label
    positive: 1
    negative: 0
    within: related
  self:
    labels: {path: data/flutrack/labels/SelfVsOthers*.txt, columns: [id, label]}
    label: label
    positive: 1
    negative: 0
    within: related
groups:
  tagger: twitteraae
  reference: SAE
models:
  svm: {kind: svm}
  cnn-glove-300: {kind: cnn, embeddings: vectors/glove.6B.zip/glove.6B.300d.txt}
  cnn-twitter-50: {kind: cnn, embeddings: vectors/glove.twitter.27B.zip/glove.twitter.27B.50d.txt}
  cnn-twitter-100: {kind: cnn, embeddings: vectors/glove.twitter.27B.zip/glove.twitter.27B.100d.txt}
  cnn-twitter-200: {kind: cnn, embeddings: vectors/glove.twitter.27B.zip/glove.twitter.27B.200d.txt}
  cnn-word2vec-300: {kind: cnn, embeddings: vectors/GoogleNews-vectors-negative300.bin.gz}
  bilstm-glove-300: {kind: bilstm, embeddings: vectors/glove.6B.zip/glove.6B.300d.txt}
  bilstm-twitter-50: {kind: bilstm, embeddings: vectors/glove.twitter.27B.zip/glove.twitter.27B.50d.txt}
  bilstm-twitter-100: {kind: bilstm, embeddings: vectors/glove.twitter.27B.zip/glove.twitter.27B.100d.txt}
  bilstm-twitter-200: {kind: bilstm, embeddings: vectors/glove.twitter.27B.zip/glove.twitter.27B.200d.txt}
  bilstm-word2vec-300: {kind: bilstm, embeddings: vectors/GoogleNews-vectors-negative300.bin.gz}
design:
  splits: 10
  seeds: 10
  conditions: [unseen, share-0, share-20, share-40, share-60, share-80, share-100, balanced]
  # As in the paper. Leave it out for a stricter test.
  keep_together: false
