# The papers' own sizes, settings and public models. It needs a GPU, days, and tens of GB of
# downloads; `--dry-run` lists them. The papers' corpora are private, so Open-i stands in for
# the thesis's reports, and MTSamples with PubMed abstracts for MIMIC-III.
name: paper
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

tasks:
  binary:
    labels: [granuloma]
    threshold: 0.5
  multilabel:
    labels: [granuloma, pneumothorax]
    threshold: 0.5

texts:
  reports:
    sources: [reports]
  clinical:
    sources: [mtsamples, ncbi_disease_train, bc5cdr_train]
    held_out: 0.2
  notes:
    sources: [mtsamples]
  abstracts:
    sources: [ncbi_disease_train, bc5cdr_train]

embeddings:
  # Khan 2021, 3.1.3.
  word2vec: &thesis
    method: word2vec
    architecture: skipgram
    dimensions: 200
    learning_rate: 0.025
    window: 5
    min_count: 5
    sample: 0.001
    negatives: 5
    epochs: 10
    models: [logistic, evidence, bilstm]
  fasttext: {<<: *thesis, method: fasttext}
  jose: {<<: *thesis, method: jose}
  biowordvec:
    title: BioWordVec
    models: [logistic, evidence, bilstm]
    method: vectors
    origin: clinical
    url: https://ftp.ncbi.nlm.nih.gov/pub/lu/Suppl/BioSentVec/BioWordVec_PubMed_MIMICIII_d200.bin
  word2vec_wikipedia:
    # The skip-gram model of the English Wikipedia of February 2017. Several are offered.
    title: word2vec (Wikipedia)
    models: [logistic, evidence, bilstm]
    method: vectors
    homepage: http://vectors.nlpl.eu/repository/
  jose_wikipedia:
    title: JoSE (Wikipedia)
    models: [logistic, evidence, bilstm]
    method: vectors
    homepage: https://github.com/yumeng5/Spherical-Text-Embedding

  # Khan 2021, 3.1.4. It gives no schedule for RadBERT; this one is BERT's own.
  bert_base:
    title: BERT-base
    models: [bert, longformer]
    method: encoder
    hub: google-bert/bert-base-uncased
  bluebert:
    title: BlueBERT
    models: [bert, longformer]
    method: encoder
    origin: clinical
    hub: bionlp/bluebert_pubmed_mimic_uncased_L-12_H-768_A-12
  radbert:
    title: RadBERT
    models: [bert, longformer]
    method: radbert
    vocabulary: 30522
    layers: 12
    hidden: 768
    heads: 12
    epochs: 40
    batch_size: 32
    accumulation: 8
    learning_rate: 1.0e-4
    gradient_checkpointing: true

  # Si et al. 2019, 4.2.2 and table 2. The thesis's classifiers do not use these.
  glove_clinical:
    {method: glove, text: clinical, dimensions: 300, window: 15, epochs: 15, min_count: 5, models: [tagger]}
  fasttext_clinical:
    method: fasttext
    text: clinical
    dimensions: 300
    window: 15
    epochs: 15
    min_count: 5
    learning_rate: 0.05
    models: [tagger]
  # Its word2vec joins vectors from MIMIC-III, MEDLINE and WebMD. These are the two open kinds.
  word2vec_notes: {method: word2vec, text: notes, models: []}
  word2vec_abstracts: {method: word2vec, text: abstracts, models: []}
  word2vec_joined: {method: joined, parts: [word2vec_notes, word2vec_abstracts], models: [tagger]}
  glove_6b:
    title: GloVe 6B
    family: glove
    method: vectors
    url: https://nlp.stanford.edu/data/glove.6B.zip
    member: glove.6B.300d.txt
    models: [tagger]
  fasttext_wiki_news:
    title: fastText wiki-news
    family: fasttext
    method: vectors
    url: https://dl.fbaipublicfiles.com/fasttext/vectors-english/wiki-news-300d-1M.vec.zip
    models: [tagger]
  elmo_5_5b:
    title: ELMo 5.5B
    method: elmo_files
    options: https://s3-us-west-2.amazonaws.com/allennlp/models/elmo/2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_options.json
    weights: https://s3-us-west-2.amazonaws.com/allennlp/models/elmo/2x4096_512_2048cnn_2xhighway_5.5B/elmo_2x4096_512_2048cnn_2xhighway_5.5B_weights.hdf5
  elmo_clinical:
    method: elmo
    text: clinical
    character_dimensions: 16
    filters: [32, 32, 64, 128, 256, 512, 512]
    hidden: 4096
    projection: 512
    epochs: 10
    batch_size: 128
    checkpoint_every: 200
  bert_base_cased:
    {title: BERT-base cased, method: encoder, hub: google-bert/bert-base-cased, models: [tagger]}
  bert_large_cased:
    {title: BERT-large cased, method: encoder, hub: google-bert/bert-large-cased, models: [tagger]}
  biobert:
    title: BioBERT
    method: encoder
    origin: clinical
    hub: dmis-lab/biobert-base-cased-v1.1
    models: [tagger]
  bert_base_clinical: &further
    method: further
    base: bert_base_cased
    text: clinical
    steps: 600000
    checkpoint_every: 20000
    learning_rate: 2.0e-5
    gradient_checkpointing: true
    models: [tagger]
  bert_large_clinical: {<<: *further, base: bert_large_cased}

  # In neither paper: a frozen encoder of sentences.
  minilm:
    title: MiniLM
    method: encoder
    hub: sentence-transformers/all-MiniLM-L6-v2
    models: [logistic, evidence]

few_labels: {}
memorisation: {embeddings: [word2vec]}

models:
  rules: {}
  tfidf: {}
  logistic:
    strengths: [1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1, 10, 100, 1000, 10000]
    unpenalised: true
  evidence: {}
  bilstm:
    max_length: 4096
    layers: 2
    hidden: 128
    dropout: 0.3
    schedule: one_cycle
    learning_rate: 0.001
    epochs: 30
    batch_size: 256
    overrides:
      - {embeddings: [jose_wikipedia], set: {learning_rate: 0.01}}
      - {embeddings: [jose], tasks: [multilabel], set: {learning_rate: 0.01}}
  bert: &fine_tuning
    max_length: 512
    schedule: linear
    learning_rate: 2.0e-5
    weight_decay: 0.01
    epochs: 10
    batch_size: 32
    gradient_checkpointing: true
    overrides:
      - {tasks: [multilabel], set: {batch_size: 16}}
  longformer:
    <<: *fine_tuning
    max_length: 4096
    window: 512
    batch_size: 8
    overrides:
      - {tasks: [multilabel], set: {batch_size: 4, accumulation: 2}}

concepts:
  corpora:
    # To run one of these four, give its files under train and test.
    i2b2_2010: {title: i2b2 2010, restricted: the n2c2 data portal}
    i2b2_2012: {title: i2b2 2012, restricted: the n2c2 data portal}
    semeval_2014: {title: SemEval 2014 task 7, restricted: the ShARe corpus, schemes: [biohd]}
    semeval_2015: {title: SemEval 2015 task 14, restricted: the ShARe corpus, schemes: [biohd]}
    ncbi_disease:
      source: ncbi_disease
      types:
        {SpecificDisease: disease, DiseaseClass: disease, Modifier: disease, CompositeMention: disease}
    bc5cdr:
      source: bc5cdr
    maccrobat:
      source: maccrobat
      types:
        Sign_symptom: problem
        Disease_disorder: problem
        Diagnostic_procedure: test
        Medication: treatment
        Therapeutic_procedure: treatment
    chia:
      source: chia
      types: {Condition: condition, Drug: drug, Procedure: procedure, Measurement: measurement}
      schemes: [biohd, bio]
  taggers:
    dictionary: {}
    static: &tagger {hidden: 512, dropout: 0.5, learning_rate: 0.001, decay: 0.9, patience: 5}
    elmo: *tagger
    bert: {<<: *tagger, gradient_checkpointing: true}
  checkpoints:
    corpus: ncbi_disease
    embeddings: [elmo_clinical, bert_base_clinical, bert_large_clinical]
    points: 30

similarity:
  benchmarks:
    radiology: {source: radiology}
    umnsrs_similarity: {source: umnsrs_similarity}
    umnsrs_relatedness: {source: umnsrs_relatedness}
    umnsrs_similarity_modified: {source: umnsrs_similarity_modified}
    umnsrs_relatedness_modified: {source: umnsrs_relatedness_modified}
