# A first look: every chapter and every model family, at small sizes, on a sample of Open-i.
# docs/params.md describes every key. A key that is left out has the papers' value.
name: quick
seed: 42

corpus:
  source: openi
  sample: 1000

labels:
  granuloma:
    title: granulomatous disease
    codes: [Calcified Granuloma, Granuloma, Granulomatous Disease]
    keywords: ["granulom*"]
  pneumothorax:
    codes: [Pneumothorax, Hydropneumothorax, Hemopneumothorax]
    keywords: ["*pneumothora*"]
  openi_cardiomegaly: {title: cardiomegaly, codes: [Cardiomegaly], keywords: [cardiomegaly]}
  openi_effusion: {title: pleural effusion, codes: [Pleural Effusion], keywords: ["effusion*"]}
  mts_section:  # the headings that have 50 sections
    title: note headings in MTS-Dialog
    classes: [ALLERGY, CC, FAM/SOCHX, GENHX, MEDICATIONS, PASTMEDICALHX, PASTSURGICAL, ROS]

tasks:
  binary:
    labels: [granuloma]
  multilabel:
    labels: [granuloma, pneumothorax]

texts:
  reports:
    sources: [reports]

embeddings:
  word2vec: {method: word2vec, dimensions: 100}
  fasttext: {method: fasttext, dimensions: 100, buckets: 200000, models: [logistic]}
  jose: {method: jose, dimensions: 100, models: [logistic]}
  glove: {method: glove, dimensions: 100, window: 15, epochs: 15, models: [logistic]}
  ppmi_svd: {method: ppmi_svd, dimensions: 100, models: [logistic]}
  bert_tiny_table:
    {method: wordpiece_table, base: bert_tiny, models: [logistic], tasks: [binary]}
  bert_tiny:
    title: BERT-tiny
    method: encoder
    hub: google/bert_uncased_L-2_H-128_A-2
    models: [bert, longformer, tagger]
  minilm:
    title: MiniLM
    method: encoder
    hub: sentence-transformers/all-MiniLM-L6-v2
    models: [logistic, evidence, hybrid]
  bert_tiny_reports:
    method: further
    base: bert_tiny
    max_length: 128
    steps: 100
    batch_size: 16
    learning_rate: 1.0e-3
    precision: mixed
    checkpoint_every: 50
    models: [bert, tagger]
    tasks: [binary]
  radbert:
    title: RadBERT-micro
    method: radbert
    layers: 2
    hidden: 64
    heads: 2
    dropout: 0.0
    steps: 900
    batch_size: 16
    learning_rate: 2.0e-3
    checkpoint_every: 150
    models: []  # too briefly trained to classify
  elmo:
    method: elmo
    filters: [8, 8, 16, 32]
    highways: 1
    hidden: 64
    projection: 32
    clip: null
    epochs: 1
    batch_size: 64
    learning_rate: 1.0e-2
    checkpoint_every: 100

models:
  rules: {}
  tfidf:
    strengths: [0.1, 100]
    l1_strengths: [1, 10]
    class_weights: true
  logistic:
    standardise: true
    strengths: [0.001, 0.03, 1]
    unpenalised: false
    overrides:
      - {tasks: [multilabel, few_labels], set: {class_weights: true}}
  hybrid: {strengths: [1, 30]}
  evidence: {}
  bilstm:
    standardise: true
    hidden: 32
    epochs: 6
    min_steps: 100
    batch_size: 16
    learning_rate: 1.0e-2
    oversample: 0.3
    overrides: &rare [{tasks: [multilabel], set: {oversample: 0.15}}]
  bert: &fine_tuning
    epochs: 2
    min_steps: 75
    batch_size: 16
    learning_rate: 4.0e-4
    warmup: 0.1
    oversample: 0.3
    precision: mixed
    overrides: *rare
  longformer:
    <<: *fine_tuning
    window: 64

few_labels:
  labels: [granuloma, openi_cardiomegaly, openi_effusion]
  embeddings: [minilm]
  sizes: [50, 200]
  draws: 1
  tasks:
    mts_section: {source: mts_dialog, sample: 500}

memorisation:
  embeddings: [word2vec, bert_tiny_reports]
  reports: 300
  steps: 60

concepts:
  corpora:
    openi: {source: openi, sample: 600}
  taggers:
    dictionary: {}
    elmo: &tagger
      hidden: 32
      dropout: 0.2
      epochs: 8
      patience: null
      learning_rate: 1.0e-2
      schedule: linear
      decay: 1
    static: {<<: *tagger, epochs: 3, learning_rate: 2.0e-2, characters: 8, standardise: true}
    bert: {<<: *tagger, epochs: 2, encoder_learning_rate: 1.0e-3}
  checkpoints: {corpus: openi, embeddings: [elmo, bert_tiny_reports], points: 2}

similarity:
  benchmarks:
    radiology: {source: radiology}
    umnsrs_similarity_modified: {source: umnsrs_similarity_modified}
