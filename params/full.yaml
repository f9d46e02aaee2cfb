# The published study: all of Open-i and three other corpora, with compact models, on two cores.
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
    keywords: &pneumothorax ["*pneumothora*"]
  openi_atelectasis:
    {title: atelectasis, codes: [Pulmonary Atelectasis], keywords: &atelectasis ["atelecta*"]}
  openi_cardiomegaly:
    {title: cardiomegaly, codes: [Cardiomegaly], keywords: &cardiomegaly [cardiomegaly]}
  openi_effusion:
    {title: pleural effusion, codes: [Pleural Effusion], keywords: &effusion ["effusion*"]}
  openi_infiltrate: {title: infiltrate, codes: [Infiltrate], keywords: &infiltrate ["infiltrat*"]}
  openi_nodule: {title: nodule, codes: [Nodule], keywords: &nodule ["nodule*"]}
  openi_pneumonia: {title: pneumonia, codes: [Pneumonia], keywords: &pneumonia ["pneumonia*"]}
  openi_consolidation:
    {title: consolidation, codes: [Consolidation], keywords: &consolidation ["consolidat*"]}
  openi_edema: {title: pulmonary edema, codes: [Pulmonary Edema], keywords: &edema [edema]}
  openi_emphysema:
    {title: emphysema, codes: [Emphysema, Pulmonary Emphysema], keywords: &emphysema ["emphysem*"]}
  openi_pleural_thickening:
    {title: pleural thickening, codes: [Thickening], keywords: &thickening [pleural thickening]}
  tcga_stage:
    title: T stage in TCGA
    classes:
      T1: ['/\b[yr]?p?T1/']
      T2: ['/\b[yr]?p?T2/']
      T3: ['/\b[yr]?p?T3/']
      T4: ['/\b[yr]?p?T4/']
  tcga_type:
    title: cancer type in TCGA
    classes: [
      ACC, BLCA, BRCA, CESC, CHOL, COAD, ESCA, HNSC, KICH, KIRC, KIRP, LIHC, LUAD, LUSC, MESO, PAAD,
      PRAD, READ, SKCM, STAD, TGCT, THCA, UVM,
    ]
  mts_section:  # the headings that have 20 sections
    title: note headings in MTS-Dialog
    classes: [ALLERGY, ASSESSMENT, CC, EXAM, FAM/SOCHX, GENHX, MEDICATIONS, PASTMEDICALHX, PASTSURGICAL, ROS]
  abstract_topic:
    title: diseases in abstracts
    classes: [neoplasms, digestive, nervous, cardiovascular, general]

tasks:
  binary:
    labels: [granuloma]
  multilabel:
    labels: [granuloma, pneumothorax]
    embeddings: [word2vec, word2vec_clinical, bert_base_table, minilm, bert_tiny, radbert]
  long_documents:
    source: tcga
    labels: [tcga_stage]
    embeddings: [bert_tiny]

texts:
  reports:
    sources: [reports]
  clinical:
    sources: [mtsamples, ncbi_disease_train, bc5cdr_train]
    held_out: 0.03

embeddings:
  # Static vectors from the study's own reports.
  word2vec: {method: word2vec, models: [logistic, evidence, bilstm]}
  fasttext: {method: fasttext, buckets: 200000, models: [logistic, bilstm]}
  jose: {method: jose, models: [logistic, bilstm]}
  glove: {method: glove, dimensions: 300, window: 15, epochs: 15, models: [logistic]}
  ppmi_svd: {method: ppmi_svd, models: [logistic]}

  # Static vectors from other clinical text.
  word2vec_clinical: {method: word2vec, text: clinical, models: [logistic, tagger]}
  fasttext_clinical: {method: fasttext, text: clinical, buckets: 200000, models: [logistic, bilstm, tagger]}
  jose_clinical: {method: jose, text: clinical, models: [logistic]}
  glove_clinical:
    {method: glove, text: clinical, dimensions: 300, window: 15, epochs: 15, models: [logistic, tagger]}
  word2vec_joined:
    {title: word2vec (joined), method: joined, parts: [word2vec, word2vec_clinical], models: [logistic]}

  # Static vectors from general text.
  bert_tiny_table: {method: wordpiece_table, base: bert_tiny, models: [logistic]}
  bert_base_table: {method: wordpiece_table, base: bert_base, models: [logistic]}

  # Encoders.
  bert_tiny:
    title: BERT-tiny
    method: encoder
    hub: google/bert_uncased_L-2_H-128_A-2
    models: [bert, longformer, windows, tagger]
  minilm:
    title: MiniLM
    method: encoder
    hub: sentence-transformers/all-MiniLM-L6-v2
    models: [logistic, hybrid, evidence]
  e5:
    title: e5-small
    method: encoder
    hub: intfloat/e5-small-v2
    prompt: "query: "
    models: [logistic]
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
    precision: mixed
    checkpoint_every: 100
    models: [tagger]
  bert_tiny_reports:
    method: further
    base: bert_tiny
    max_length: 128
    steps: 1000
    learning_rate: 1.0e-3
    precision: mixed
    checkpoint_every: 125
    models: [bert]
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
    strengths: [0.1, 10, 1000]
    l1_strengths: [1, 10]
    class_weights: true
  logistic:
    standardise: true
    overrides:
      - {tasks: [multilabel], set: {class_weights: true}}
      - tasks: [few_labels]
        set: {class_weights: true, strengths: [0.0003, 0.003, 0.03, 0.3], unpenalised: false}
  hybrid: {}
  evidence: {}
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
    precision: mixed
    overrides:
      - {tasks: [multilabel], set: {oversample: 0.1}}
      - {tasks: [long_documents], set: {batch_size: 8, loss: weighted, select: average_precision}}
      - tasks: [few_labels]
        set:
          max_length: 128
          pooling: mean
          head_learning_rate: 0.01
          loss: weighted
          select: average_precision
          batch_size: 16
          min_steps: 100
      - tasks: [few_labels]
        embeddings: [minilm]
        set: {learning_rate: 1.0e-4, batch_size: 8, epochs: 3, min_steps: 30}
  longformer:
    <<: *fine_tuning
    window: 64
  windows:
    <<: *fine_tuning
    window: 128
    pooling: mean
    learning_rate: 1.0e-3
    head_learning_rate: 0.01

few_labels:
  labels:
    [granuloma, pneumothorax, openi_atelectasis, openi_cardiomegaly, openi_effusion, openi_infiltrate,
     openi_nodule, openi_pneumonia, openi_consolidation, openi_edema, openi_emphysema,
     openi_pleural_thickening]
  tasks:
    tcga_stage: {source: tcga, embeddings: &on_tcga [word2vec_clinical, minilm, bert_tiny]}
    tcga_type: {source: tcga, embeddings: *on_tcga}
    # The clinical text holds these sections under their headings, which are the labels.
    mts_section: {source: mts_dialog, embeddings: [minilm, e5, bert_tiny]}
    abstract_topic: {source: medical_abstracts, sample: 1200}
  models: [rules, tfidf, logistic, hybrid, evidence, bert]
  embeddings: [word2vec_clinical, minilm, e5, bert_tiny]
  few_only: {bert: [minilm]}
  sizes: [50, 200]
  draws: 1
  negbio:  # Hernia has no positive
    Atelectasis: *atelectasis
    Cardiomegaly: *cardiomegaly
    Effusion: *effusion
    Infiltration: *infiltrate
    Mass: [mass, masses]
    Nodule: *nodule
    Pneumonia: *pneumonia
    Pneumothorax: *pneumothorax
    Consolidation: *consolidation
    Edema: *edema
    Emphysema: *emphysema
    Fibrosis: [fibrosis, fibrotic]
    Pleural_Thickening: *thickening

memorisation:
  embeddings: [word2vec, bert_tiny_reports]
  steps: 300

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
      embeddings: [fasttext_clinical]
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
  checkpoints: {corpus: ncbi_disease, embeddings: [elmo_clinical, bert_tiny_clinical], points: 2}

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
