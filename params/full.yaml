# The published study: all of Open-i, five folds, compact models, on two cores.
# docs/params.md describes every key. A key that is left out has the papers' value.
name: full
seed: 42

corpus:
  source: openi

labels:
  granuloma:
    title: granulomatous disease
    codes: [Calcified Granuloma, Granuloma, Granulomatous Disease]
    keywords: ["granulom*"]
  pneumothorax:
    codes: [Pneumothorax, Hydropneumothorax, Hemopneumothorax]
    keywords: ["*pneumothora*"]
  cardiopulmonary:
    title: cardiovascular and pulmonary
    codes: [Cardiovascular / Pulmonary]
    keywords: [coronary, "echocardiogra*", "atrial", "bronch*"]
  orthopedic:
    codes: [Orthopedic]
    keywords: ["fracture*", "arthro*", "tendon*", "vertebra*"]
  gastroenterology:
    codes: [Gastroenterology]
    keywords: ["colon*", "gastr*", "gallbladder", "append*"]

tasks:
  binary:
    labels: [granuloma]
  multilabel:
    labels: [granuloma, pneumothorax]
    threshold: validation
  long_documents:
    source: mtsamples
    labels: [cardiopulmonary, orthopedic, gastroenterology]
    sample: 500
    embeddings: [bert_tiny]

texts:
  reports:
    sources: [reports]
  clinical:
    sources: [mtsamples, ncbi_disease_train, bc5cdr_train]
    held_out: 0.03

embeddings:
  # Static vectors from the study's own reports.
  word2vec: {method: word2vec, models: [logistic, bilstm]}
  fasttext: {method: fasttext, buckets: 200000, models: [logistic, bilstm]}
  jose: {method: jose, models: [logistic, bilstm]}
  glove: {method: glove, dimensions: 300, window: 15, epochs: 15, models: [logistic]}
  ppmi_svd: {method: ppmi_svd, models: [logistic]}

  # Static vectors from other clinical text.
  word2vec_clinical: {method: word2vec, text: clinical}
  fasttext_clinical: {method: fasttext, text: clinical, buckets: 200000}
  jose_clinical: {method: jose, text: clinical, models: [logistic]}
  glove_clinical:
    {method: glove, text: clinical, dimensions: 300, window: 15, epochs: 15, models: [logistic, tagger]}
  word2vec_joined:
    {title: word2vec (joined), method: joined, parts: [word2vec, word2vec_clinical], models: [logistic]}

  # Static vectors from general text.
  bert_tiny_table: {method: wordpiece_table, base: bert_tiny, models: [logistic, bilstm]}
  bert_base_table: {method: wordpiece_table, base: bert_base, models: [logistic]}

  # Encoders.
  bert_tiny:
    title: BERT-tiny
    method: encoder
    hub: google/bert_uncased_L-2_H-128_A-2
  bert_base:
    title: BERT-base
    method: encoder
    hub: google-bert/bert-base-uncased
    models: []
  bert_tiny_clinical:
    method: further
    base: bert_tiny
    text: clinical
    max_length: 128
    steps: 800
    learning_rate: 1.0e-3
    checkpoint_every: 100
    models: [tagger]
  bert_tiny_reports:
    method: further
    base: bert_tiny
    max_length: 128
    steps: 1000
    learning_rate: 1.0e-3
    checkpoint_every: 125
    models: [bert, longformer]
  radbert:
    title: RadBERT-tiny
    method: radbert
    layers: 2
    hidden: 128
    heads: 2
    steps: 4000
    learning_rate: 2.0e-3
    checkpoint_every: 400
    models: [bert, longformer]
  elmo_clinical:
    method: elmo
    text: clinical
    filters: [16, 16, 32, 32, 64]
    highways: 1
    hidden: 256
    projection: 64
    clip: null
    epochs: 1
    batch_size: 64
    learning_rate: 5.0e-3
    checkpoint_every: 250

models:
  rules: {}
  tfidf:
    class_weights: true
  logistic:
    standardise: true
    overrides:
      - {tasks: [multilabel], set: {class_weights: true}}
  bilstm:
    standardise: true
    hidden: 64
    epochs: 8
    batch_size: 32
    learning_rate: 5.0e-3
    overrides:
      - {tasks: [multilabel], set: {loss: weighted, select: average_precision}}
  bert: &fine_tuning
    epochs: 4
    batch_size: 32
    learning_rate: 5.0e-4
    warmup: 0.1
    overrides:
      - {tasks: [multilabel], set: {oversample: 0.1}}
      - {tasks: [long_documents], set: {batch_size: 8, learning_rate: 3.0e-4}}
  longformer:
    <<: *fine_tuning
    window: 64

concepts:
  corpora:
    ncbi_disease:
      source: ncbi_disease
      types:
        {SpecificDisease: disease, DiseaseClass: disease, Modifier: disease, CompositeMention: disease}
    bc5cdr:
      source: bc5cdr
      embeddings: [fasttext_clinical, bert_tiny_clinical]
    maccrobat:
      source: maccrobat
      types:
        Sign_symptom: problem
        Disease_disorder: problem
        Diagnostic_procedure: test
        Medication: treatment
        Therapeutic_procedure: treatment
      embeddings: [fasttext_clinical, bert_tiny_clinical]
    chia:
      source: chia
      types: {Condition: condition, Drug: drug, Procedure: procedure, Measurement: measurement}
      schemes: [biohd, bio]
      embeddings: [fasttext_clinical, bert_tiny_clinical]
  taggers:
    dictionary: {}
    elmo: &tagger
      hidden: 128
      dropout: 0.1
      epochs: 10
      patience: null
      learning_rate: 5.0e-3
      schedule: linear
      warmup: 0.05
      decay: 1
    static: {<<: *tagger, dropout: 0.4, standardise: true}
    bert: {<<: *tagger, dropout: 0.3, epochs: 4, learning_rate: 3.0e-3, encoder_learning_rate: 5.0e-4}
  checkpoints: {corpus: ncbi_disease, embeddings: [elmo_clinical, bert_tiny_clinical], points: 3}

similarity:
  benchmarks:
    radiology: {source: radiology}
    umnsrs_similarity: {source: umnsrs_similarity}
    umnsrs_relatedness: {source: umnsrs_relatedness}
    umnsrs_similarity_modified: {source: umnsrs_similarity_modified}
    umnsrs_relatedness_modified: {source: umnsrs_relatedness_modified}
    mayosrs: {source: mayosrs}
    minimayosrs: {source: minimayosrs}
    ehr_rel: {source: ehr_rel}
