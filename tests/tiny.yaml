# Every chapter and model family, as small as will run. Its scores mean nothing.
extends: quick
title: "A <script>window.ran = true</script> study"
corpus: {sample: 120}
labels:
  granuloma: {title: "=1+1 <script>window.ran = true</script> $x$"}
embeddings:
  word2vec: {dimensions: 8, epochs: 1}
  fasttext: {dimensions: 8, epochs: 1, buckets: 500}
  jose: {dimensions: 8, epochs: 1}
  glove: {dimensions: 8, epochs: 2, window: 2}
  ppmi_svd: {dimensions: 8}
  bert_tiny_reports: {steps: 2, models: [tagger]}
  radbert: {steps: 4, checkpoint_every: 2, layers: 1, hidden: 16, models: [bert, longformer]}
  elmo: {steps: 2, hidden: 16, projection: 8}
  bert_tiny: {models: [bert, logistic, hybrid, evidence]}
  minilm: null
  file: {method: vectors, path: tiny.vec, models: []}
  both: {method: joined, parts: [word2vec, file], models: [logistic]}
  absent: {method: encoder, hub: nobody/nothing}
models:
  logistic: {strengths: [1]}
  tfidf: {strengths: [1], l1_strengths: [1], characters: false}
  hybrid: {strengths: [1]}
  evidence: {strengths: []}
  bilstm: {epochs: 1, min_steps: 1, hidden: 4}
  bert: {epochs: 1, min_steps: 1, max_length: 32}
  longformer: {epochs: 1, min_steps: 1, window: 8}
few_labels:
  {labels: [granuloma, openi_effusion], embeddings: [bert_tiny], sizes: [10], tasks: {mts_section: null}}
memorisation: {embeddings: [word2vec], steps: 2}
statistics: {folds: 3, resamples: 100}
concepts:
  corpora:
    openi: {sample: 60}
  taggers:
    static: {epochs: 1, hidden: 4}
    elmo: {epochs: 1, hidden: 4}
    bert: {epochs: 1, hidden: 4}
